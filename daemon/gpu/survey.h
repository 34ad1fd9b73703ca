/*
 * survey.h - reads facts about GPUs from a driver that may block for ever.
 *
 * Each read runs on its own thread, so one that blocks does not hold up the others. A blocked thread is abandoned,
 * so use this only in a process that will soon exit.
 */
#pragma once

#include "common/json.h"

struct survey {
	const struct strv *skipped; /* "BUS/TOPIC" for each read that is to be left out; may be NULL */
	struct survey_read **reads;
	size_t count;
};

/* Runs on the thread, with a copy of the GPU's JSON, and puts what it learns into `answer`. */
typedef void survey_reader(const cJSON *gpu, long argument, cJSON *answer);

void survey_start(struct survey *survey, cJSON *gpu, const char *topic, survey_reader *reader, long argument);

/*
 * Waits at most `seconds` for all reads, and merges each answer into its GPU, appending to arrays. The topic of a read
 * that was skipped or is still blocked goes into the GPU's array `silent`. The survey can then be used again.
 */
void survey_finish(struct survey *survey, int seconds);

/* kfd.c */

/* Describes a GPU from the `properties` file of its topology node. Returns NULL if the node is a CPU. */
cJSON *kfd_describe(const char *properties);

/* Appends the GPUs that ROCr would use, in the order of its indexes. */
void kfd_list(cJSON *gpus, struct survey *survey);

/* Starts reading the sensors and clients of one GPU. */
void kfd_survey(struct survey *survey, cJSON *gpu);

/* nvml.c */

/* Appends the GPUs in bus order, if the host has that driver. Returns false if the driver does not answer. */
bool nvml_list(cJSON *gpus);

/* Starts reading the sensors and clients of one GPU. */
void nvml_survey(struct survey *survey, cJSON *gpu);
