/*
 * submission.h - from the params of submit, rerun, bisect, diagnose or culprit to all that a new run needs.
 *
 * There are three steps. After submission_begin the caller runs the probe and scans the GPUs. After submission_place it
 * asks PyTorch's runner for its plan, if there is one, and then calls submission_complete. The first and the last read
 * files that may be slow, so they run off the loop.
 */
#pragma once

#include "daemon/core/devices.h"
#include "daemon/framework/pytest/runner_plan.h"
#include "daemon/intake/audited_list.h"
#include "daemon/model/durations.h"
#include "daemon/store/documents.h"
#include "daemon/triage/culprit_state.h"
#include "daemon/triage/diagnosis_state.h"

struct submission {
	/* The caller fills these first. */
	const char *home;
	const cJSON *params;
	struct strv caller_env;
	struct scope base; /* The run whose options a rerun inherits. Its campaign is 0 for a new campaign. */
	struct scope view; /* The results from which a diagnosis or a search for culprits takes its failures. */
	long planned;      /* A campaign that was submitted earlier, and whose time has come; or 0. */
	enum run_kind kind;

	/* submission_begin fills these, and the build's folder and interpreter. */
	struct run_spec given; /* The options of the request alone. */
	struct run_spec spec;  /* Those of the new run. */
	struct strv env;       /* The user's environment, without our injections. */
	struct strv nodeids;   /* The tests of a rerun, bisection or diagnosis. */
	cJSON *warnings;
	struct diagnosis_state diagnosis_state;
	struct durations durations; /* Those of --durations. */
	cJSON *encoded_durations;   /* The same as they are stored, or NULL. */

	/* For a search for culprits, the caller then fills this. Its tests replace `nodeids`. */
	struct culprit_state culprit_state;

	/* The caller then fills `build.probe`, and `gpus` unless the scan has failed. */
	struct build build;
	cJSON *gpus;

	/* submission_place fills this, and the build's environment. The caller then fills `runner`. */
	struct placement placement;
	struct runner_plan runner;

	/* submission_complete fills these. */
	struct run_plan plan;
	struct choice choice;
	struct audited_list audited;
	cJSON *fingerprint;
	char *setting; /* See placement_setting. */
	char *code;    /* See fingerprint_code. */
};

int submission_begin(struct submission *submission, struct store *reader, struct err *e);

/* This part of submission_begin fills `spec` and `env`, and refuses options that would do nothing. */
int compose_spec(struct submission *submission, struct store *reader, struct err *e);

/* Fills the probe's command, and returns its input. */
const char *submission_probe(const struct submission *submission, const char *identity_path, struct strv *argv);

int submission_place(struct submission *submission, struct err *e);

/* Fills the command of the child that asks the runner and sees that many GPUs, and returns its input. */
const char *submission_ask_runner(const struct submission *submission, int gpus_in_view, struct strv *argv);

int submission_complete(struct submission *submission, struct store *reader, struct err *e);
void submission_drop(struct submission *submission);

static inline struct project submission_project(const struct submission *submission)
{
	return (struct project){ .spec = &submission->spec, .build = &submission->build };
}
