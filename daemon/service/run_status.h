/* run_status.h - the object that `status` prints: the store's facts, and for a live run what only memory knows. */
#pragma once

#include "daemon/store/store.h"

/* For any campaign or run. NULL if there is none. */
cJSON *status_of(struct scope scope);
