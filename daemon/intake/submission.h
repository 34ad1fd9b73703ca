/*
 * submission.h - from the params of submit, rerun, bisect or diagnose to all that a new run needs.
 *
 * Both steps read files that may be slow, so they run off the loop. Between them the caller runs the probe and the
 * scan.
 */
#pragma once

#include "daemon/core/devices.h"
#include "daemon/framework/framework.h"
#include "daemon/store/runs.h"

struct submission {
	/* Given. */
	const char *home;
	cJSON *params;
	struct strv caller_env;
	struct scope base; /* the run whose settings a rerun inherits; campaign 0 for a new campaign */
	struct scope view; /* whose failures a diagnosis takes */
	long planned;      /* the campaign that has kept its options and environment for this */
	enum run_kind kind;

	/* After submission_begin. `env` is the user's, without our injections. */
	cJSON *options, *warnings;
	struct strv env, nodeids;
	double failure_rate;
	cJSON *diagnosis_state; /* of a diagnosis */

	/* From the caller. `gpus` is NULL if the scan failed. */
	cJSON *project, *gpus;

	/* After submission_complete. */
	cJSON *choice, *fingerprint;
	struct placement placement;
	struct strv injected_env;
	char *setting, *code;
};

int submission_begin(struct submission *submission, struct store *reader, struct err *e);

/* Fills the probe's command, and returns its input. */
const char *submission_probe(const struct submission *submission, const char *identity_path, struct strv *argv);
int submission_complete(struct submission *submission, struct store *reader, struct err *e);

/* Makes `project` collect just what these nodes need, as under `origins`, and returns their choice. */
cJSON *submission_narrow(cJSON *project, const cJSON *origins, const struct strv *nodeids, const cJSON *options);
void submission_drop(struct submission *submission);

static inline struct project submission_project(const struct submission *submission)
{
	return (struct project){ .options = submission->options, .facts = submission->project };
}
