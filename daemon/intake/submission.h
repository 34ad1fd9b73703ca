/*
 * submission.h - from the params of submit, rerun, bisect or diagnose to all that a new run needs.
 *
 * There are two steps, submission_begin and submission_complete. Both read files that may be slow, so they run off the
 * loop. Between them the caller runs the probe and scans the GPUs.
 */
#pragma once

#include "daemon/core/devices.h"
#include "daemon/framework/framework.h"
#include "daemon/store/documents.h"
#include "daemon/triage/diagnosis_state.h"

struct submission {
	/* The caller fills these first. */
	const char *home;
	const cJSON *params;
	struct strv caller_env;
	struct scope base; /* The run whose options a rerun inherits. Its campaign is 0 for a new campaign. */
	struct scope view; /* The results from which a diagnosis takes its failures. */
	long planned;      /* A campaign that was submitted earlier, and whose time has come; or 0. */
	enum run_kind kind;

	/* submission_begin fills these, and the build's folder and interpreter. */
	struct run_spec given; /* The options of the request alone. */
	struct run_spec spec;  /* Those of the new run. */
	struct strv env;       /* The user's environment, without our injections. */
	struct strv nodeids;   /* The tests of a rerun, bisection or diagnosis. */
	cJSON *warnings;
	struct diagnosis_state diagnosis_state;

	/* The caller then fills `build.probe`, and `gpus` unless the scan has failed. */
	struct build build;
	cJSON *gpus;

	/* submission_complete fills these, and the rest of the build. */
	struct run_plan plan;
	struct choice choice;
	struct placement placement;
	cJSON *fingerprint;
	char *setting; /* See placement_setting. */
	char *code;    /* See fingerprint_code. */
};

int submission_begin(struct submission *submission, struct store *reader, struct err *e);

/* This part of submission_begin fills `spec` and `env`, and refuses options that would do nothing. */
int compose_spec(struct submission *submission, struct store *reader, struct err *e);

/* Fills the probe's command, and returns its input. */
const char *submission_probe(const struct submission *submission, const char *identity_path, struct strv *argv);
int submission_complete(struct submission *submission, struct store *reader, struct err *e);
void submission_drop(struct submission *submission);

static inline struct project submission_project(const struct submission *submission)
{
	return (struct project){ .spec = &submission->spec, .build = &submission->build };
}
