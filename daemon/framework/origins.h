/*
 * origins.h - what a run's discovery recorded, and the jobs that make later processes collect the same.
 *
 * The record has the `paths` that pytest was given, the files that were `only` opened (null: all) or left out (`skip`),
 * the `conftests` that it reached, whether hooks dropped or renamed items (`selective`), whether a plugin has a run
 * loop of its own (`own_loop`), whether all files run in one process and so are always collected `together`,
 * the `test_folder` that has PyTorch's known failures, and each suite's traits:
 *
 *   marks     a digest of the marks that hooks gave its items
 *   whole     it comes out right only when all files are collected
 *   alone     it collects only by itself
 *   as        how pytest spells its file, if that is not the suite's name
 *   enabled   how many tests a GoogleTest program runs when it is left to itself
 *   script    its path from test/, if it is a PyTorch file that runs as __main__; it then has its own `test_folder`
 *   indirect  plain pytest cannot be given its file
 */
#pragma once

#include "common/json.h"

/* What is assumed before discovery is over. */
cJSON *origins_presumed(const cJSON *paths);

/* For a run that release 1.0 discovered, which kept only the arguments that name the configuration. */
cJSON *origins_of_old_run(const cJSON *config_args);

/* The plugin's job for a batch of `file`, or with NULL for one of all files. */
cJSON *origins_job(const cJSON *origins, const char *file);

bool origins_trait(const cJSON *origins, const char *file, const char *trait);

/* Whether a batch that differs from discovery would do better by collecting all files. */
bool origins_may_widen(const cJSON *origins, const char *file);
bool origins_marks_agree(const cJSON *origins, const char *file, const char *marks);
void origins_widen(cJSON *origins, const char *file);

/* Discovery's request for some nodes of an earlier run; NULL if that run's record does not cover them. */
cJSON *origins_request_again(const cJSON *origins, const struct strv *files, const char *dir);
