/*
 * pytorch.h - what PyTorch's own runner, test/run_test.py, would do with the tests of a checkout.
 *
 * These accept the build of any project. For one that is no PyTorch checkout they answer no.
 */
#pragma once

#include "daemon/framework/framework.h"

/* `torch` is from a fingerprint, or is NULL. */
bool torch_is_gpu_build(const cJSON *torch);

bool pytorch_runs_in_test_folder(const struct build *build);

/* Whether the test files are run as scripts, instead of being imported by pytest. */
bool pytorch_runs_scripts(struct project project);

/* Whether the interpreter gets -bb, which makes it an error to mix bytes and str. */
bool pytorch_is_strict_on_bytes(struct project project);

/* The seconds that slow_tests.json gives a test, or -1 if it does not list it. */
double pytorch_listed_seconds(const struct build *build, const char *nodeid);

/*
 * For a run that a release up to 1.2 stored: whether each test of the file gets a process of its own, and whether its
 * tests must have the GPU to themselves.
 */
bool pytorch_isolates(const struct build *build, const char *file);
bool pytorch_is_serial(const struct build *build, const char *file);

/* Whether tests are named after the file although the checkout lacks it, as those of the runner's "doctests" are. */
bool pytorch_makes_file(const struct build *build, const char *file);

/* Warns of files at or under `paths` that the runner skips on ROCm. `vendor` is NULL on the cpu. */
void pytorch_warn(const struct build *build, const struct strv *paths, const char *vendor, cJSON *warnings);
