/* maintenance.h - what the store needs besides runs: views brought up to date, old nights thinned, and digests. */
#pragma once

#include "daemon/store/store.h"

/* Makes the latest view take in that run, or all runs anew. A small campaign's is done at once. */
void maintenance_update_view(struct scope scope);

/* A staged run that nobody claims is deleted. */
void maintenance_claim_staged_run(struct scope run);
void maintenance_release_staged_run(long campaign);

/* After each commit: begins what there is to do. */
void maintenance_check(void);
void maintenance_stop(void);
