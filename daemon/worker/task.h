/* task.h - runs a command, such as a check, a probe or a hook, under a keeper and with a deadline. */
#pragma once

#include "daemon/worker/tree.h"

struct task;

struct task_spec {
	const struct strv *argv, *env;
	const char *cwd, *input; /* either may be NULL */
	double timeout;
	const struct strv *secrets; /* masked in what it prints; may be NULL */
	bool answers_in_one_line; /* Call `done` at its first line, since a blocked thread may keep it from exiting. */
	bool has_our_limits;      /* Ignore the submitter's limits in `env`, which could make a check fail. */
};

struct task_result {
	bool ok; /* It exited with 0, and in time. */
	bool timed_out, cancelled;
	int status;
	struct process stuck;
	const char *out, *errors;
	const char *problem; /* one line on why it is not ok */
	double seconds;
};

typedef void task_done(void *owner, const struct task_result *result);

/* `done` is called once, from the loop, when the whole tree is gone. The task then frees itself. */
struct task *task_start(uv_loop_t *loop, const struct task_spec *spec, task_done *done, void *owner);
void task_cancel(struct task *task);
void task_cancel_all(void);

/* Fills an argv for a user's command, or for this binary in a role. */
void argv_for_shell(struct strv *argv, const char *command);
void argv_for_role(struct strv *argv, const char *role, const char *argument);
