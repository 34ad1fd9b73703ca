/* trip.h - applying the safety rules. */
#pragma once

#include "daemon/engine/place.h"

/* The node has run there, and has its verdict. */
void trip_consider(struct place *place, int node, enum outcome outcome);
