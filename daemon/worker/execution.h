/* execution.h - combines pytest's reports on one execution of a test, and what the worker saw, into one outcome. */
#pragma once

#include "daemon/worker/rank_watch.h"
#include "proto/message.h"

struct execution {
	struct message *report; /* its outcome is pending until something is known */
	struct buf traceback;
	struct rank_watch ranks;
	bool spoils_process; /* The plugin has found that no further test can run in this process. */
};

void execution_begin(struct execution *execution, int key, double started);

/* Adds a `phase` event of the plugin: a setup, call or teardown that was not a plain pass. */
void execution_add_phase(struct execution *execution, const cJSON *phase, const struct strv *secrets);

/* pytest has finished the test. `proven` is whether it reported a call, or a reason to make none. */
void execution_complete(struct execution *execution, bool proven);

/* Sets the outcome of a test that pytest could not finish. `stacks` may be NULL or empty. */
void execution_cut(struct execution *execution, enum outcome outcome, enum cause cause, const char *message,
		   const char *stacks);

/* The test has failed because its ranks hung, so it has timed out. */
void execution_blame_hang(struct execution *execution, const char *message, const char *stacks);

/* Once the outcome is known, this accounts for any ranks that have crashed. It may turn a failure into a crash. */
void execution_add_crashed_ranks(struct execution *execution);

/* Turns the attempt into an interrupted one, because the test is not to blame for its outcome. */
void execution_discount(struct execution *execution, enum cause cause, const char *reason);

/* Ends the attempt. The caller frees the message. */
struct message *execution_take(struct execution *execution, const struct strv *secrets);
