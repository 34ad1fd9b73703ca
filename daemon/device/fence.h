/* fence.h - taking this host's sick GPUs out of use. */
#pragma once

#include "daemon/device/device.h"

void fence_gpus(struct pool *pool, device_set sick, const char *host, const char *problem);

/* A campaign that breaks a GPU with its last node should not leave it so without having tried its recovery. */
bool fence_owes_probe(const struct pool *pool);
