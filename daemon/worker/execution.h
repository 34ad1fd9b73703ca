/* execution.h - folds what pytest reports of one execution of a node, and what the worker sees, into an outcome. */
#pragma once

#include "proto/message.h"

struct attempt {
	struct message *report; /* its outcome is pending until something is known */
	struct buf traceback;
};

void attempt_begin(struct attempt *attempt, int key, double started);

/* A `phase` event of the plugin. */
void attempt_add_phase(struct attempt *attempt, const cJSON *phase, const struct strv *secrets);

/* pytest has finished with the node. `proven` is whether it reported a call, or a reason not to make one. */
void attempt_complete(struct attempt *attempt, bool proven);

/* The process ended inside the node. `stacks` is Python's own dump, and may be empty. */
void attempt_cut(struct attempt *attempt, enum outcome outcome, enum cause cause, const char *message,
		 const char *stacks);

/* Whatever was seen of it is not the node's doing. */
void attempt_excuse(struct attempt *attempt, enum cause cause, const char *reason);

/* Ends the attempt. The caller frees the message. */
struct message *attempt_take(struct attempt *attempt, const struct strv *secrets);
