/* load.h - reading a run's work from the store, off the loop, and recovering what an earlier daemon left of it. */
#pragma once

#include "daemon/engine/run.h"

/* run->work is set when that is done. */
void load_work(struct run *run, const char *boot_id);
