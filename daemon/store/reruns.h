/* reruns.h - sets the verdicts of a rerun beside those that stood before it. */
#pragma once

#include "daemon/store/store.h"

/*
 * Returns the `node` of each test to which the run gave a new outcome or another failure, and as `before` the run that
 * had given it its verdict until then. That is null if no run had.
 */
cJSON *store_tests_changed_by(struct store *store, struct scope run);
