/* findings.h - what the doctor has learnt of this machine, and the findings that it will print. */
#pragma once

#include "common/json.h"

struct examination {
	cJSON *findings;
	cJSON *probe, *gpus; /* The interpreter's answer and the scan. Either is NULL if it failed. */
	struct strv env;
	bool is_self_test; /* Campaigns will check the GPUs, so the doctor does not. */
};

/* Adds a finding and returns it. The secrets of the environment are masked in it, since people paste it. */
PRINTF_LIKE(5, 6)
cJSON *find(struct examination *exam, const char *check, const char *status, const char *fix, const char *format, ...);

/* Adds the finding for a check of a GPU, with the check's own words. A pass without our kernel is a warning. */
void find_gpu_check(struct examination *exam, const char *label, bool passed, const char *words);

/* The interpreter's torch; NULL if it has none. */
const cJSON *torch_of(const struct examination *exam);
