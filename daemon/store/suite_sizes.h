/* suite_sizes.h - how many tests each suite of a campaign has, whether or not a run selects them. */
#pragma once

#include "daemon/store/store.h"

void store_each_suite_size(struct store *store, long campaign,
			   void (*visit)(void *context, const char *path, long tests), void *context);
