/* outcome.h - the names of outcomes and run states, as they are stored and sent. */
#pragma once

#include <stdbool.h>

enum outcome {
	/* Verdicts, in the order that reports list them. */
	OUTCOME_PASSED,
	OUTCOME_SKIPPED,
	OUTCOME_XFAILED,
	OUTCOME_FAILED,
	OUTCOME_ERROR,
	OUTCOME_TIMEDOUT,
	OUTCOME_MISSED,
	/* A test without a verdict. */
	OUTCOME_PENDING,
	OUTCOME_EXCLUDED,
	OUTCOME_NOT_RUN, /* The run reached its --time-limit first. */
	/* An attempt that does not count. */
	OUTCOME_INTERRUPTED,
	OUTCOME_VOID,
	OUTCOME_UNKNOWN,
};
enum { VERDICT_COUNT = OUTCOME_MISSED + 1 };

extern const char *const OUTCOME_NAMES[OUTCOME_UNKNOWN + 1];
const char *outcome_name(enum outcome outcome);
enum outcome outcome_parse(const char *name);

static inline bool outcome_is_verdict(enum outcome outcome)
{
	return outcome <= OUTCOME_MISSED;
}

/* The test ran and did not pass. */
static inline bool outcome_is_failure(enum outcome outcome)
{
	return outcome >= OUTCOME_FAILED && outcome <= OUTCOME_TIMEDOUT;
}

static inline bool outcome_is_unresolved(enum outcome outcome)
{
	return outcome >= OUTCOME_FAILED && outcome <= OUTCOME_MISSED;
}

enum run_state {
	RUN_QUEUED,
	RUN_DISCOVERING,
	RUN_RUNNING,
	RUN_PAUSED,
	RUN_WAITING,
	RUN_HALTED,
	RUN_COMPLETED,
	RUN_CANCELLED,
};

const char *run_state_name(enum run_state state);

/* An unknown name reads as queued. */
enum run_state run_state_parse(const char *name);

static inline bool run_state_is_live(enum run_state state)
{
	return state < RUN_COMPLETED;
}

/* Whether `wait` returns. */
static inline bool run_state_ends_waiting(enum run_state state)
{
	return state >= RUN_HALTED;
}
