/*
 * fingerprint.h - what a run was tested on, and how two such descriptions differ.
 *
 * A fingerprint is a tree of versions, digests and variables. A difference is { key, a, b }, where the key is the
 * dotted path of a leaf, such as "torch.version". A leaf that is absent equals one that is null.
 */
#pragma once

#include "daemon/core/devices.h"
#include "daemon/framework/framework.h"

/* Adds the GPUs and the variables to the probe's part. The result has no secret, and has a `sha256` of the rest. */
cJSON *fingerprint_make(const struct probe_answer *probe, struct project project, const struct placement *placement);

/* These append to `differences`. The first is for any two objects, and begins each key with `prefix`. */
void json_differences(const char *prefix, const cJSON *a, const cJSON *b, cJSON *differences);
void fingerprint_differences(const cJSON *a, const cJSON *b, cJSON *differences);

/*
 * The same, less the entries that only follow from another one. A new Triton in another virtual environment is
 * `triton.version` alone, without its package entry or any of the paths.
 */
void fingerprint_differences_by_cause(const cJSON *a, const cJSON *b, cJSON *differences);

/* The same for the stored options of two runs that can affect results. One that was not given equals its default. */
void options_differences(const cJSON *a, const cJSON *b, cJSON *differences);

/* Whether it means that other code is being tested, or by other means, than under the `submitted` fingerprint. */
bool difference_is_of_code(const cJSON *difference, const cJSON *submitted);

/* A digest that is equal for runs in which a test should behave the same, as `flaky` needs. The caller frees it. */
char *fingerprint_code(const cJSON *fingerprint, const struct probe_answer *probe, const struct run_spec *spec);
