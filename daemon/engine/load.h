/* load.h - reading a run's work from the store, off the loop, and recovering what an earlier daemon left of it. */
#pragma once

#include "daemon/engine/run.h"

/* Starts to read. run->work is set in a later cycle. */
void load_work(struct run *run, const char *boot_id);

/* Whether the work lacks tests whose exclusion was taken back. The run then gives up its devices and loads again. */
static inline bool load_is_outdated(const struct run *run)
{
	return run->record.readmits && run->work;
}

/* Call it in each cycle. It makes those tests pending as soon as it can, and leaves the run ready for load_work. */
void load_readmit(struct run *run);
