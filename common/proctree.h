/* proctree.h - what /proc says about processes. A zombie counts as gone, unless one of its threads still lives. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Every process that we start has this variable. Its value is a path: a parent's tag, then the child's number. */
#define TAG_VARIABLE "CAMPAIGN_TAG"

struct process {
	pid_t pid, parent;
	long cpu_ticks;   /* its own and those of the children it has reaped */
	long start_ticks; /* with the pid, identifies the process */
	char name[17];
};

struct process_list {
	struct process *items;
	size_t count;
};

void process_list_drop(struct process_list *list);

/* Returns false if the process is gone. */
bool process_read(pid_t pid, struct process *out);

/* Returns the state letter that ps shows, or 0 if the thread is gone. */
char thread_state(pid_t thread);

/* Whether one of its threads is in uninterruptible sleep (state D). */
bool process_blocked(pid_t pid);

void proctree_descendants(pid_t root, struct process_list *out);

/* Whether this user owns the process, and one of its variables begins with `prefix` but not with `but_not`. */
bool process_has_variable(pid_t pid, const char *prefix, const char *but_not);

/* Lists all such processes, except the caller. */
void proctree_tagged(const char *prefix, const char *but_not, struct process_list *out);

void proctree_signal(const struct process_list *list, int signal_number);
long proctree_cpu_ticks(const struct process_list *list);
