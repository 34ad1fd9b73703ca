/* local.h - this host's cpu and GPUs. */
#pragma once

#include "daemon/device/device.h"

extern const struct device_ops CPU_OPS, GPU_OPS;

/* The name that a grant of these GPUs has now. A vanished GPU renumbers the others. */
void local_name(device_set devices, char *name, size_t size);

/* Why the run waits for the device that it lacks. The caller frees it. */
char *local_explain_wait(const struct pool *pool);
