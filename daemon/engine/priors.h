/* priors.h - what each test of a run is expected to take, from the best source that knows it. */
#pragma once

#include "common/index.h"
#include "daemon/core/eta_prior.h"
#include "daemon/model/durations.h"
#include "daemon/store/journal.h"

struct priors {
	struct durations given;
	struct string_index tests_in_file; /* It is filled only if `given` has the times of files. */
};

/* It must not be called on the loop. */
struct priors priors_read(struct store *reader, struct scope run);
void priors_drop(struct priors *priors);

/* `listed` is the test's figure in the project's list of slow tests, or below 0. */
struct eta_prior priors_find(const struct priors *priors, const struct open_node *node, double listed);
