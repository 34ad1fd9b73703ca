/* foreign_procs.h - tells a run's log of those who come onto its GPUs, and leave them, while it holds them. */
#pragma once

#include "daemon/device/device.h"

/* In each cycle. */
void foreign_procs_log(const struct pool *pool);
