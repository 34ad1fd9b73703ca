/* circuit_breaker.h - the rules that notice a run of failures too uniform to be the tests' fault. One streak per slot.
 */
#pragma once

#include "daemon/core/ledger.h"

enum { TRIPS_BEFORE_HALT = 5 };

struct breaker_limits {
	int aborts, timeouts; /* 0 turns a rule off */
	bool halt_on_trip;
};

struct streak {
	int aborts, timeouts;
};

/* What an earlier run of the campaign saw of the node. */
struct precedent {
	bool aborted, timed_out;
};

/* Only an attempt of a valid run may be noted. */
void precedent_note(struct precedent *precedent, struct judged attempt);

enum trip { TRIP_NONE, TRIP_ABORTS, TRIP_TIMEOUTS, TRIP_PATTERN };

/* At each verdict. `matched` is whether one of the node's attempts that did not pass printed a stop pattern. */
enum trip safety_judge(struct streak *streak, const struct breaker_limits *limits, const struct ledger *node,
		       struct precedent before, bool matched);

/* `trips` counts those since the last passing node, this one included. */
bool safety_halts(const struct breaker_limits *limits, int trips);
