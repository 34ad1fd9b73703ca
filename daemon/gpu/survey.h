/*
 * survey.h - questions to a driver that may never answer.
 *
 * Each runs on a thread of its own, so one that blocks costs only its own answer. Such a thread is abandoned, which
 * suits only a process that is about to exit.
 */
#pragma once

#include "common/json.h"

struct survey {
	const struct strv *skipped; /* "BUS/TOPIC" for each question that is not to be asked; may be NULL */
	struct survey_question **questions;
	size_t count;
};

/* Runs on the thread, with a copy of the GPU. It sets members of `answer`. */
typedef void survey_reader(const cJSON *gpu, long argument, cJSON *answer);

void survey_ask(struct survey *survey, cJSON *gpu, const char *topic, survey_reader *read, long argument);

/*
 * Waits at most this long in all, and empties the survey. Each answer goes into its GPU, where arrays are appended to.
 * The topic of each question without one goes into the GPU's `silent`.
 */
void survey_finish(struct survey *survey, int seconds);

/* Appends the `skipped` entries for what is silent in these GPUs. */
void survey_list_silent(const cJSON *gpus, struct strv *keys);
