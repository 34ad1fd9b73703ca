/*
 * bundle_trials.h - the two trials of a bundle, and what came of them: the test with the libraries' logging on, and
 * then `repro.sh`. service/bundle_run.h starts them.
 */
#pragma once

#include "daemon/model/library_logs.h"
#include "daemon/store/runs.h"

enum reproduction {
	REPRODUCTION_PENDING,       /* It has not run, or not to its end, as when the run was cancelled. */
	REPRODUCTION_SAME_FAILURE,  /* It failed as the test had in the campaign. */
	REPRODUCTION_OTHER_FAILURE, /* It failed, but in another way. */
	REPRODUCTION_NO_FAILURE,    /* The test passed or skipped, or the script exited with 0. */
	REPRODUCTION_NO_RESULT,     /* It could not be run. */
};

/* "pending", "same_failure", "other_failure", "no_failure" and "no_result" */
extern const char *const REPRODUCTION_NAMES[REPRODUCTION_NO_RESULT + 1];

struct bundle_trial {
	enum reproduction result;
	char *detail; /* One line on how it ended, such as "it exited with 1"; or NULL. */
	char *output; /* What the script printed, bounded and with secrets masked. It may hold the machine's paths. */
	int broken;   /* How often its process has ended before it reached the test. */
};

struct bundle_trials {
	struct strv tests; /* These run in one process, and the last is the one that failed. */
	char *script;
	struct strv script_env;
	int failed_in; /* The run whose verdict of that test is to be reproduced. */

	struct bundle_trial logging, repro;
	double lead_time; /* The seconds from the start of the logging trial's process to that of its last test. */
	double limit;     /* The time limit that the test had there, or 0. */
};

/* Both may be called at any time, with any reader. The result is empty if the run has no such trials. */
struct bundle_trials bundle_trials_load(struct store *store, struct scope run);
struct library_logs bundle_trials_logs(struct store *store, struct scope run);

void bundle_trials_save(struct store *store, struct scope run, const struct bundle_trials *trials);
void bundle_trials_drop(struct bundle_trials *trials);
