#include "proto/outcome.h"

#include "common/text.h"

const char *const OUTCOME_NAMES[] = { "passed",  "skipped",  "xfailed", "failed",      "error", "timedout", "missed",
				      "pending", "excluded", "not_run", "interrupted", "void",  "unknown" };
static const char *const states[] = { "queued",  "discovering", "running",   "paused",
				      "waiting", "halted",      "completed", "cancelled" };

const char *outcome_name(enum outcome outcome)
{
	return OUTCOME_NAMES[outcome];
}

enum outcome outcome_parse(const char *name)
{
	int index = str_index(OUTCOME_NAMES, ARRAY_LEN(OUTCOME_NAMES), name);

	return index < 0 ? OUTCOME_UNKNOWN : (enum outcome)index;
}

const char *run_state_name(enum run_state state)
{
	return states[state];
}

enum run_state run_state_parse(const char *name)
{
	int index = str_index(states, ARRAY_LEN(states), name);

	return index < 0 ? RUN_QUEUED : (enum run_state)index;
}
