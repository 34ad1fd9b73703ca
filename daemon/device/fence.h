/* fence.h - takes this host's faulty GPUs out of use. A fenced GPU is probed now and then, until it passes a check. */
#pragma once

#include "daemon/device/device.h"

void fence_gpus(struct pool *pool, const struct device_fault *fault);

/* Whether the next probe of this GPU is to begin with --recover-command. */
bool fence_needs_recovery(const struct pool *pool, device_set device);

/* Whether the run should probe a GPU before it ends, since its last test may have broken one that can be recovered. */
bool fence_probe_is_due(const struct pool *pool);
