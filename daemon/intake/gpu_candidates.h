/* gpu_candidates.h - the GPUs of this host that a run may use: one vendor's, and as a rule one architecture's. */
#pragma once

#include "common/json.h"

/*
 * Appends to `chosen` the entries of `gpus`, a scan, that torch's build, the masks in `env` and --gpu-ids leave.
 * `torch` and `ids` may be NULL. Returns how many more were left out only for their architecture.
 */
int candidates_choose(cJSON *chosen, const cJSON *gpus, const struct strv *env, const cJSON *torch, const char *ids,
		      struct err *e);

/* How many GPUs the masks leave. */
size_t candidates_count_visible(const cJSON *gpus, const struct strv *env);

/* "amd" or "nvidia"; NULL for a CPU build, or no torch. */
const char *candidates_vendor_of(const cJSON *torch);
