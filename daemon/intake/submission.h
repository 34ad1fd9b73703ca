/*
 * submission.h - from the params of submit, rerun or bisect to all that a new run needs.
 *
 * Both steps read files that may be slow, so they run off the loop. Between them the caller runs the probe and the
 * scan.
 */
#pragma once

#include "daemon/store/store.h"

struct submission {
	/* Given. */
	const char *home;
	cJSON *params;
	struct strv caller_env;
	struct scope base; /* the run whose settings a rerun inherits; campaign 0 for a new campaign */
	bool is_bisection;

	/* After submission_begin. `env` is the user's, without our injections. */
	cJSON *options, *warnings;
	struct strv env, nodeids;
	double failure_rate;

	/* From the caller. `gpus` is NULL if the scan failed. */
	cJSON *project, *gpus;

	/* After submission_complete. */
	cJSON *choice, *placement, *fingerprint;
	struct strv injected_env;
	char *setting, *code;
};

int submission_begin(struct submission *submission, struct store *reader, struct err *e);

/* The probe's argument. The caller frees it. */
char *submission_probe_request(const struct submission *submission, const char *identity_path);
int submission_complete(struct submission *submission, struct store *reader, struct err *e);
void submission_drop(struct submission *submission);

PRINTF_LIKE(2, 3) void submission_warn(struct submission *submission, const char *format, ...);

/* rerun.c: these fill `nodeids`. A bisection also sets base.run, to the run in which its node failed. */
int rerun_choose(struct submission *submission, struct store *reader, struct err *e);
int bisection_choose(struct submission *submission, struct store *reader, struct err *e);
