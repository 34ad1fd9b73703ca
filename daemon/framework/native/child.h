/* child.h - starting a program from the driver or the probe, reading its output, and waiting for it. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "common/json.h"

struct program {
	struct strv argv, env;
	char *cwd; /* NULL for our own */
};
struct program program_copy(const struct program *from);
void program_drop(struct program *program);

/* Returns the absolute path that `name` means to the program. The caller frees it. */
char *program_path(const struct program *program, const char *name);

/* Makes the program preload the job's crash catcher. `variable` is one of those in crash.h. */
void program_add_catcher(struct program *program, const char *variable);

struct child {
	size_t keep; /* the caller may set how much of the latest output stays in `output`, at least */
	pid_t pid;   /* 0 once it has ended */
	int status, pipe;
	struct buf output; /* stdout and stderr together */
	struct child *next;
};

void child_start(struct child *child, const struct program *program);
void child_read_output(struct child *child);

/* Waits until the child prints or ends, one of `others` is ready, a SIGINT comes, or the time is over. */
void child_wait(struct child *child, struct pollfd *others, size_t count, double seconds);

/* Kills the child and its descendants, and waits for it. Dropping a child does so too. */
void child_kill(struct child *child);
void child_drop(struct child *child);

/* Describes the end of a process by its last line of output and its wait status. The caller frees the text. */
char *describe_exit(const char *output, int status);
