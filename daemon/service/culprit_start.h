/*
 * culprit_start.h - the part of starting a search for culprits that chooses its tests and its ends.
 *
 * culprit_start_choose_tests comes after submission_begin. Unless the search is among labels, the caller then runs two
 * commands, one after the other. The first asks which of the commits that fingerprints record are in the repository.
 * The second lists the range, so that wrong ends are refused at once. The result is `submission->culprit_state`.
 */
#pragma once

#include "daemon/intake/submission.h"
#include "daemon/report/regressions.h"

struct culprit_start {
	/* The caller fills these. */
	struct submission *submission;
	struct scope baseline; /* Its campaign is 0 unless the request's baseline is one. */
	bool is_automatic;     /* It follows a night, for --culprit-build. */

	struct regressions regressions;
	struct tested_commits own; /* Those of the run whose failures are searched. */
	struct strv goods;         /* The different good ends. Each test's `good` is one of them, or NULL. */
};

/* It reads every result, so it belongs in a thread. */
int culprit_start_choose_tests(struct culprit_start *start, struct store *reader, struct err *e);

void culprit_start_lookup_command(const struct culprit_start *start, struct strv *argv);

/* Takes the output of that command, and fills the second. `problem` is the task's if that failed, and else NULL. */
int culprit_start_range_command(struct culprit_start *start, const char *printed, const char *problem,
				struct strv *argv, struct err *e);
int culprit_start_take_range(struct culprit_start *start, const char *printed, const char *problem, struct err *e);
void culprit_start_drop(struct culprit_start *start);

/* Keeps the baseline of `campaign run`, which is a campaign or else a file, for a later search. */
void culprit_remember_baseline(struct store *store, long campaign, struct scope baseline, const char *path);
