/* fingerprint.h - what a run was tested on, and how two such descriptions differ. */
#pragma once

#include "common/json.h"
#include "daemon/core/devices.h"

/* From the probe's answer and the environment with our injections. It has no secret, and a `sha256` of the rest. */
cJSON *fingerprint_make(const cJSON *probe, const struct strv *env, const cJSON *options, const cJSON *injections,
			const struct placement *placement);

/* Appends { key, a, b } for each leaf that differs, with dotted keys. Absent and null are the same. */
void json_differences(const char *prefix, const cJSON *a, const cJSON *b, cJSON *differences);
void fingerprint_differences(const cJSON *a, const cJSON *b, cJSON *differences);

/* The same for the options that bear on results. An option that was not given equals its default. */
void options_differences(const cJSON *a, const cJSON *b, cJSON *differences);

/* Whether it means that other code is being tested, or by other means, than under the `submitted` fingerprint. */
bool difference_is_of_code(const cJSON *difference, const cJSON *submitted);

/* Equal for runs in which a node should behave the same. The caller frees it. */
char *fingerprint_code(const cJSON *fingerprint, const cJSON *probe, const cJSON *options);
