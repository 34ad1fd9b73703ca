/*
 * choice.h - which nodes a run is to have, worked out at submit and applied to what discovery finds.
 *
 * It is an object: `paths` for pytest to collect, `wanted` (absent: all of them), `regex` and `exclusions`.
 * A wanted entry is a node, or a function, class, file or folder. With `listed`, each entry that is a node gets a
 * verdict of its own even if its file is broken.
 */
#pragma once

#include "common/err.h"
#include "common/json.h"

/* Rewrites run_tests.py's ways of choosing nodes, and a positional .csv, into our own options. */
int choice_translate(cJSON *params, struct err *e);

/* For a new campaign. `pytorch` is from the probe, and may be NULL. */
cJSON *choice_of_options(const cJSON *options, const cJSON *pytorch, struct strv *warnings, struct err *e);

/* For nodes of an existing campaign. Those that are whole files are also listed as `file_nodes`. */
cJSON *choice_of_nodes(const struct strv *nodeids, const char *dir);

/* The `dir` for that: where the files are that ids name. NULL if they name none, and each is taken to exist. */
const char *folder_of_files(const cJSON *options);

/* Adds the exclusions that `params` asks for. `env` has our injections. */
int choice_exclude(cJSON *choice, const cJSON *params, const char *dir, const struct strv *env, struct err *e);
