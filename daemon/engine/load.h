/* load.h - reading a run's work from the store, off the loop, and recovering what an earlier daemon left of it. */
#pragma once

#include "daemon/engine/run.h"

/* run->work is set when that is done. */
void load_work(struct run *run, const char *boot_id);

/* Whether its work lacks tests whose exclusion was taken back. It then has to give up its devices, to be loaded anew.
 */
static inline bool load_is_outdated(const struct run *run)
{
	return run->record.readmits && run->work;
}

/* In each cycle. It makes those tests pending as soon as it can, which leaves the run frozen and ready for load_work.
 */
void load_readmit(struct run *run);
