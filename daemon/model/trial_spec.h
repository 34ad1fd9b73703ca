/* trial_spec.h - what a trial is: some tests, the build to run them on, and what to do differently. */
#pragma once

#include "daemon/model/build.h"
#include "daemon/model/plan.h"

struct trial_spec {
	struct strv tests;
	bool runs_each; /* It may use several processes. Otherwise one process must run all the tests, in order. */
	const struct build *build;
	struct variation overrides;
};
