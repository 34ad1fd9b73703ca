/* nvml.h - NVIDIA's GPUs, through the driver's management library. */
#pragma once

#include "daemon/gpu/survey.h"

/* Appends them in bus order; none if the host has no such driver. False if it has one that does not answer. */
bool nvml_list(cJSON *gpus);

/* Asks for the sensors and clients of one of them. */
void nvml_ask(struct survey *survey, cJSON *gpu);
