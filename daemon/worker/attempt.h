/* attempt.h - folds what pytest reports of one execution of a node, and what the worker sees, into an outcome. */
#pragma once

#include "common/json.h"
#include "proto/outcome.h"

struct attempt {
	long key;
	double started;       /* wall clock */
	enum outcome outcome; /* pending until something is known */
	char *cause, *message;
	struct buf traceback;
	cJSON *reruns; /* the executions that pytest itself repeated */
};

void attempt_begin(struct attempt *attempt, long key, double started);

/* A `phase` event of the plugin. */
void attempt_add_phase(struct attempt *attempt, const cJSON *phase, const struct strv *secrets);

/* pytest has finished with the node. `proven` is whether it reported a call, or a reason not to make one. */
void attempt_complete(struct attempt *attempt, bool proven);

/* The process ended inside the node. `stacks` is Python's own dump, and may be empty. */
void attempt_cut(struct attempt *attempt, enum outcome outcome, const char *cause, const char *message,
		 const char *stacks);

/* Moves the attempt into a message for the daemon. */
void attempt_write(struct attempt *attempt, cJSON *message, const struct strv *secrets);
