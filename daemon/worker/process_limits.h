/* process_limits.h - the limits and scheduling that a worker gives its test processes. */
#pragma once

#include "proto/order.h"

/*
 * Replaces the submitter's description in `env` (see common/inherited.h) with what applies on this host and device.
 * Returns the number of cores that the tests can use.
 */
int process_limits_apply(const struct setup *setup, struct strv *env);
