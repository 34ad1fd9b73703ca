/* execution.h - combines pytest's reports on one execution of a test, and what the worker saw, into one outcome. */
#pragma once

#include "proto/message.h"

struct attempt {
	struct message *report; /* its outcome is pending until something is known */
	struct buf traceback;
};

void attempt_begin(struct attempt *attempt, int key, double started);

/* Adds a `phase` event of the plugin: a setup, call or teardown that was not a plain pass. */
void attempt_add_phase(struct attempt *attempt, const cJSON *phase, const struct strv *secrets);

/* pytest has finished the test. `proven` is whether it reported a call, or a reason to make none. */
void attempt_complete(struct attempt *attempt, bool proven);

/* Sets the outcome of a test that pytest could not finish. `stacks` may be NULL or empty. */
void attempt_cut(struct attempt *attempt, enum outcome outcome, enum cause cause, const char *message,
		 const char *stacks);

/* Turns the attempt into an interrupted one, because the test is not to blame for its outcome. */
void attempt_discount(struct attempt *attempt, enum cause cause, const char *reason);

/* Ends the attempt. The caller frees the message. */
struct message *attempt_take(struct attempt *attempt, const struct strv *secrets);
