/*
 * distributed.h - PyTorch's distributed stage under --preset distributed, against the time that its own runner takes.
 *
 * The file at `sizes_path` gives the number of tests in each file, and its handler. The tests' times are random, and
 * scaled so that the runner, which takes one file after another, needs as long as the stage did in a real CI run.
 */
#pragma once

#include "tests/sim/pytest.h"

enum { GPUS_OF_DISTRIBUTED_FILE = 4 };

void distributed_begin(const char *folder, const char *sizes_path);

/* Returns what the script that asks run_test.py for its plan would print. The caller frees it. */
char *distributed_plan(const struct project *project);

/* Call this when a test starts. */
void distributed_check_start(const struct execution *execution);

/* Prints both times, and fails the seed if the campaign took too long. */
void distributed_report(void);
