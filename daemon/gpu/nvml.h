/* nvml.h - finds NVIDIA's GPUs through the driver's management library. The JSON is that of scan.h. */
#pragma once

#include "daemon/gpu/survey.h"

/* Appends the GPUs in bus order, if the host has that driver. Returns false if the driver does not answer. */
bool nvml_list(cJSON *gpus);

/* Starts reading the sensors and clients of one GPU. */
void nvml_survey(struct survey *survey, cJSON *gpu);
