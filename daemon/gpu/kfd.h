/* kfd.h - finds AMD's GPUs in the sysfs files of KFD, their compute driver. The JSON is that of scan.h. */
#pragma once

#include "daemon/gpu/survey.h"

/* Describes a GPU from the `properties` file of its topology node. Returns NULL if the node is a CPU. */
cJSON *kfd_describe(const char *properties);

/* Appends the GPUs that ROCr would use, in the order of its indexes. */
void kfd_list(cJSON *gpus, struct survey *survey);

/* Starts reading the sensors and clients of one GPU. */
void kfd_survey(struct survey *survey, cJSON *gpu);
