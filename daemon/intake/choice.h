/* choice.h - working out which tests a run is to have, and what its discovery must collect in order to find them. */
#pragma once

#include "daemon/framework/pytest/runner_plan.h"

/* Rewrites run_tests.py's ways of choosing tests, and a positional .csv, into our own options. */
int choice_translate(struct run_spec *given, const char *cwd, struct err *e);

/* These fill `choice`, but for its exclusions, and the plan's `collect` and `guesses`. This is for a new campaign. */
int choice_of_options(struct choice *choice, struct run_plan *plan, struct project project,
		      const struct runner_plan *runner, cJSON *warnings, struct err *e);

/* This is for tests of an existing campaign. `earlier` is from the run that found them, and may be NULL. */
void choice_of_nodes(struct choice *choice, struct run_plan *plan, struct project project, const struct strv *nodeids,
		     const struct origins *earlier);
