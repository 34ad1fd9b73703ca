#include "daemon/core/circuit_breaker.h"

enum { TRIPS_BEFORE_HALT = 5 };

static void extend(int *length, bool happened, bool happened_before)
{
	if (!happened)
		*length = 0;
	else if (!happened_before)
		++*length;
}

void precedent_note(struct precedent *precedent, struct judged attempt)
{
	precedent->aborted |= attempt.outcome == OUTCOME_FAILED && attempt.cause == CAUSE_SIGABRT;
	precedent->timed_out |= attempt.outcome == OUTCOME_TIMEDOUT;
}

enum trip breaker_step(struct streak *streak, const struct breaker_limits *limits, const struct ledger *node,
		       struct precedent before, bool matched)
{
	enum trip trip = TRIP_NONE;

	extend(&streak->aborts, node->aborted, before.aborted);
	extend(&streak->timeouts, node->timed_out, before.timed_out);
	if (matched)
		trip = TRIP_PATTERN;
	else if (limits->aborts && streak->aborts >= limits->aborts)
		trip = TRIP_ABORTS;
	else if (limits->timeouts && streak->timeouts >= limits->timeouts)
		trip = TRIP_TIMEOUTS;
	if (trip != TRIP_NONE)
		*streak = (struct streak){ 0 };
	return trip;
}

bool breaker_halts(const struct breaker_limits *limits, int trips)
{
	return limits->halt_on_trip || trips >= TRIPS_BEFORE_HALT;
}
