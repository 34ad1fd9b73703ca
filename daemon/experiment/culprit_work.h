/*
 * culprit_work.h - what a search for culprits does between its trials: it lists revisions, and builds and probes them.
 *
 * Each piece of work ends by adding its result to the stored state. One that is interrupted adds nothing, so the search
 * asks for it again. None begins while the run has to stop. One that has begun holds no device, and goes on through a
 * pause or the close of a window; only `pause --now`, `cancel` and the daemon's end interrupt it.
 */
#pragma once

#include "daemon/engine/run.h"
#include "daemon/triage/culprit_state.h"

enum culprit_work {
	WORK_BEGIN,      /* List the revisions between the ends, and look up how each test failed. */
	WORK_LIST_MERGE, /* List the commits inside the revision. */
	WORK_BUILD,      /* Build the revision, and probe the result. */
	WORK_PROBE,      /* Probe the latest build, which is of the revision. */
};

/* The work begins in a later call of culprit_work_advance. It takes over the state, which must be as it is stored. */
void culprit_work_add(struct run *run, enum culprit_work work, int revision, struct culprit_state *state);
void culprit_work_advance(void);

/*
 * Among the run's artifacts, the name of a build's output, and of the folder that its trials use. Builds are counted
 * from 1. The caller frees these.
 */
char *culprit_build_output(size_t number);
char *culprit_build_folder(size_t number);

/* The options of a trial on the latest build. */
struct run_spec culprit_trial_options(const struct run *run, const struct culprit_state *state);

/* A label, or the start of a commit's hash. The caller frees it. */
char *culprit_revision_name(const struct culprit_state *state, int revision);
