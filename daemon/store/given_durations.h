/* given_durations.h - a run's --durations, which are read when it is submitted, and kept with it. */
#pragma once

#include "daemon/model/durations.h"
#include "daemon/store/store.h"

/* `encoded` is what durations_encode gave. */
void store_put_given_durations(struct store *store, struct scope run, const cJSON *encoded);

/* They are empty if the run has no --durations. They may be large, so this must not be called on the loop. */
struct durations store_given_durations(struct store *store, struct scope run);
