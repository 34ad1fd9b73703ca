/* placement.h - which devices a run may use, from its options, its submitter's masks and the inventory. */
#pragma once

#include "common/err.h"
#include "common/json.h"

/*
 * Returns an object: kind (cpu, gpu or cluster), wanted (how many GPUs), and for GPUs the vendor, the arch and the
 * buses that it may take. `gpus` is what `campaignd scan` printed, and `torch` is from the fingerprint, or NULL.
 */
cJSON *placement_resolve(const cJSON *options, const struct strv *env, const cJSON *gpus, const cJSON *torch,
			 struct err *e);

/* Removes from `options` the inherited choices of device that those in `params` replace. */
void placement_override(cJSON *options, const cJSON *params);

/* The indexes that the visibility variables leave, in the order that a process would number them. */
size_t placement_visible(const struct strv *env, const cJSON *gpus, int *indexes);

bool torch_is_gpu_build(const cJSON *torch);

/* Whose durations are comparable: "gfx1250", or "gfx1250 wrapped". The caller frees it. */
char *placement_setting(const cJSON *placement, const struct strv *env);
