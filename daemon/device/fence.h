/* fence.h - taking this host's sick GPUs out of use. */
#pragma once

#include "daemon/device/device.h"

void fence_gpus(struct pool *pool, const struct device_fault *device_fault);

/* Lets the run try again the GPUs on which its check failed before it had ever passed. */
void fence_readmit(struct pool *pool);

/* When the run has asked for a GPU in vain. */
void fence_halt_if_hopeless(struct pool *pool);

/* Whether a probe of this GPU begins with --recover-command. */
bool fence_needs_recovery(const struct pool *pool, device_set device);

/* A campaign that breaks a GPU with its last node should not leave it so without having tried its recovery. */
bool fence_owes_probe(const struct pool *pool);
