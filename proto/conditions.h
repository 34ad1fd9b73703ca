/*
 * conditions.h - the combinations in which an option would do nothing.
 *
 * All params are in the form that params_normalize returns.
 */
#pragma once

#include "proto/options.h"

/*
 * Refuses an option of `given` that would do nothing. `given` is what the user asks for now, and `in_force` is that
 * together with what is inherited from a spec or an earlier run.
 */
int conditions_check(const char *command, const cJSON *given, const cJSON *in_force, struct err *e);

/*
 * Whether the command's options count together with those of a campaign. The params alone then do not show what would
 * do nothing, so whoever has the campaign's options calls conditions_check.
 */
bool conditions_need_campaign(const char *command);

/* Whether a later choice of devices takes the place of an earlier one, as --cpu does of --num-gpus. */
bool conditions_replaces_devices(enum option_id later, enum option_id earlier);

/* Why the option `key` would do nothing, and what to do about it; or NULL if it has an effect. */
const char *conditions_why_idle(const char *command, const char *key, const cJSON *in_force);
