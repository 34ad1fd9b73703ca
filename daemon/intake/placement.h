/* placement.h - which devices a run may use, from its options, its submitter's masks and the inventory. */
#pragma once

#include "common/err.h"
#include "common/json.h"
#include "daemon/core/devices.h"

/* The caller drops *placement. `gpus` is what `campaignd scan` printed, and `torch` is from the fingerprint, or NULL.
 */
int placement_resolve(struct placement *placement, const cJSON *options, const struct strv *env, const cJSON *gpus,
		      const cJSON *torch, struct err *e);

/* Removes from `options` the inherited choices of device that those in `params` replace. */
void placement_override(cJSON *options, const cJSON *params);

/* Whose durations are comparable: "gfx1250", or "gfx1250 wrapped". The caller frees it. */
char *placement_setting(const struct placement *placement, const struct strv *env);
