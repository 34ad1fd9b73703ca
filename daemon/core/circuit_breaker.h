/* circuit_breaker.h - notices a streak of aborts or timeouts in one slot that is too long to be the tests' fault. */
#pragma once

#include "daemon/core/ledger.h"

struct breaker_limits {
	int aborts, timeouts; /* 0 turns a rule off */
	bool halt_on_trip;
};

struct streak {
	int aborts, timeouts;
};

/* What earlier runs of the campaign saw of a test. A test that is known to abort does not lengthen a streak. */
struct precedent {
	bool aborted, timed_out;
};

/* Only an attempt of a valid run may be noted. */
void precedent_note(struct precedent *precedent, struct judged attempt);

enum trip { TRIP_NONE, TRIP_ABORTS, TRIP_TIMEOUTS, TRIP_PATTERN };

/* Call it once for each test. `matched` is whether one of its failures printed a stop pattern. */
enum trip breaker_step(struct streak *streak, const struct breaker_limits *limits, const struct ledger *node,
		       struct precedent before, bool matched);

/* `trips` counts those since the last passing test, this one included. */
bool breaker_halts(const struct breaker_limits *limits, int trips);
