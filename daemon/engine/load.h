/* load.h - reading a run's work from the store, off the loop, and recovering what an earlier daemon left of it. */
#pragma once

#include "daemon/engine/run.h"

/*
 * Call it in each cycle. Once the manifest is stored, it starts to read, and sets the run's work in a later cycle. It
 * does so again when an exclusion has been taken back, as soon as the run has given up its devices.
 */
void load_advance(struct run *run, bool may_begin, const char *boot_id);
