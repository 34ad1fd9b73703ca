/* local.h - grants this host's cpu and GPUs to runs. */
#pragma once

#include "daemon/device/device.h"

extern const struct device_ops CPU_OPS, GPU_OPS;
extern const struct pool *cpu_owner; /* NULL while the cpu is free */

/* Names a grant of these GPUs by their present indexes, which change when a GPU vanishes. */
void local_name(device_set devices, char *name, size_t size);
