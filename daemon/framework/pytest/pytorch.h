/* pytorch.h - what PyTorch's own runner knows of its tests. `facts` is the probe's answer. */
#pragma once

#include "common/json.h"

bool torch_is_gpu_build(const cJSON *torch);

/* Whether the tests run from the test/ of a checkout. */
bool pytorch_runs_in_test_folder(const cJSON *facts);

/* The seconds that slow_tests.json gives a node; below 0 if it has none. */
double pytorch_listed_seconds(const cJSON *facts, const char *nodeid);

/* Whether run_test.py gives each test of the file a process of its own. */
bool pytorch_isolates(const cJSON *facts, const char *file);

/* Adds a warning for each of the runner's lists that has a file at or under one of `paths`. `vendor` may be NULL. */
void pytorch_warn(const cJSON *facts, const struct strv *paths, const char *vendor, cJSON *warnings);
