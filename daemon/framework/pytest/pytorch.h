/* pytorch.h - what PyTorch's own runner knows of its tests. `facts` is the probe's answer. */
#pragma once

#include "daemon/framework/framework.h"

bool torch_is_gpu_build(const cJSON *torch);

/* Whether the tests run from the test/ of a checkout. */
bool pytorch_runs_in_test_folder(const cJSON *facts);

/* Whether the checkout's test files are run as scripts, as its runner does, instead of being imported by pytest. */
bool pytorch_runs_scripts(struct project project);

/* Whether the interpreter gets -bb, which makes it an error to mix bytes and str. */
bool pytorch_is_strict_on_bytes(struct project project);

/* The seconds that slow_tests.json gives a node; below 0 if it has none. */
double pytorch_listed_seconds(const cJSON *facts, const char *nodeid);

/* Whether run_test.py gives each test of the file a process of its own. */
bool pytorch_isolates(const cJSON *facts, const char *file);

/* Adds a warning for each of the runner's lists that has a file at or under one of `paths`. `vendor` may be NULL. */
void pytorch_warn(const cJSON *facts, const struct strv *paths, const char *vendor, cJSON *warnings);
