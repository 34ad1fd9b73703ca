/* kfd.h - AMD's GPUs, through KFD's sysfs files. */
#pragma once

#include "daemon/gpu/survey.h"

/* The value of a "key decimal" line, or 0. */
unsigned long long kfd_property(const char *properties, const char *key);

/* A GPU as `campaignd scan` prints it, from a topology node's properties; NULL for a CPU. */
cJSON *kfd_describe(const char *properties);

/* Appends those that ROCr would use, in its order. */
void kfd_list(cJSON *gpus, struct survey *survey);

/* Asks for the sensors and clients of one of them. */
void kfd_ask(struct survey *survey, cJSON *gpu);
