/* child.h - a program that the driver or the probe runs, and what it prints. */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "common/json.h"

struct program {
	struct strv argv, env;
	char *cwd;
};
void program_copy(struct program *to, const struct program *from);
void program_drop(struct program *program);

/* Preloads the job's crash catcher. `variable` is one of those in crash.h. */
void program_add_catcher(struct program *program, const cJSON *job, const char *variable);

struct child {
	bool is_heard;   /* its output goes to the worker too */
	size_t keep;     /* at least this much of its latest output stays in `output` */
	int stdout_file; /* if above 0, its stdout goes there instead */
	pid_t pid;       /* 0 once it has ended */
	int status, pipe;
	struct buf output;
	struct child *next;
};

/* The first three fields are the caller's to set. */
void child_start(struct child *child, const struct program *program);
void child_take_output(struct child *child);

/*
 * Once it has started a child, the driver survives a SIGINT to its process group, which the child gets as from a
 * terminal. These are for channel_is_interrupted(), which the waits here call when the signal comes.
 */
int child_sigint_fd(void);
bool child_take_sigint(void);

/* Returns once it has printed or ended, one of `others` is ready, a SIGINT has come, or the time is over. */
void child_wait(struct child *child, struct pollfd *others, size_t count, double seconds);
void child_run(struct child *child, const struct program *program);

/* With its descendants. */
void child_kill(struct child *child);
void child_drop(struct child *child);

/* Its last line and how it ended. The caller frees it. */
char *child_last_words(const struct child *child);

/* Whether a process that a child started is still there. */
bool children_have_left_any(void);

/* The worker takes the driver's end for the test's. */
_Noreturn void die_like(const struct child *child);
