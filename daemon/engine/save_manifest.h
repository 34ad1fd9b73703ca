/* save_manifest.h - stores the list of tests that discovery has found, a part in each cycle so as not to block the
 * loop. */
#pragma once

#include "daemon/core/discovery.h"
#include "daemon/engine/run.h"

/* Takes over the contents of `discovery`. The run's phase moves on when the manifest is stored, or cannot be. */
void save_manifest_begin(struct run *run, struct discovery *discovery);

/* Makes all excluded tests pending. One whose verdict discovery has proved gets that, unless it is to stay excluded. */
void save_manifest_readmit(struct run *run);
