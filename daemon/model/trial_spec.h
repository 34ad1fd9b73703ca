/* trial_spec.h - what a trial is: some tests, the build to run them on, and what to do differently. */
#pragma once

#include "daemon/model/build.h"
#include "daemon/model/plan.h"
#include "daemon/model/run_spec.h"

/* It owns all that it points to. */
struct trial_spec {
	struct strv tests;
	char *regex;      /* Unless it is NULL, only the collected tests that match it run. */
	bool runs_each;   /* It may use several processes. Otherwise one process must run all the tests, in order. */
	bool may_restart; /* A failure ends its process if it would in the campaign. */
	struct variation overrides;

	/* These are filled only if `overrides` names a `build_folder`. Otherwise the trial has its parent's. */
	struct build build;
	struct run_spec options;
};
