/* placement.h - which devices a run may use, from its options, its submitter's masks and the inventory. */
#pragma once

#include "daemon/core/devices.h"
#include "daemon/model/plan.h"
#include "daemon/model/run_spec.h"

/*
 * `gpus` is what `campaignd scan` printed. `torch` is from the fingerprint, or is NULL. The caller drops *placement
 * whether or not this fails.
 */
int placement_resolve(struct placement *placement, const struct run_spec *spec, const struct strv *env,
		      const cJSON *gpus, const cJSON *torch, struct err *e);

/* The most GPUs that one test process of a run could be given. */
int placement_most_gpus(const struct placement *placement, const struct run_spec *spec);

/* Unless the user has chosen the number of GPUs, this raises it to what the widest of the run's jobs needs. */
void placement_widen(struct placement *placement, const struct run_spec *spec, const struct file_groups *groups);

/*
 * Refuses a --gpus-for that asks for more GPUs than the run can have, as it may once some have vanished. An earlier
 * one is let through only if `given` itself chooses fewer GPUs.
 */
int placement_check_rules(const struct placement *placement, const struct run_spec *spec, const struct run_spec *given,
			  struct err *e);

/* Removes from `spec` the earlier choices of device that those in `given` replace, as --cpu does --num-gpus. */
void placement_override(struct run_spec *spec, const struct run_spec *given);

/* Names the runs whose durations are comparable, such as "gfx1250" or "gfx1250 wrapped". The caller frees it. */
char *placement_setting(const struct placement *placement, const struct run_spec *spec, const struct strv *env);
