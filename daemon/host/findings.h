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

/* Adds the finding for a GPU check that passed with this summary. It is a warning if the check ran no kernel of ours.
 */
void find_passed_check(struct examination *exam, const char *label, const char *summary);

/* The interpreter's torch; NULL if it has none. */
const cJSON *torch_of(const struct examination *exam);
