/*
 * bundle.h - the files about some failures that go to a team without campaignd.
 *
 * bundle_choice.c finds the failures, bundle_readme.c describes them, bundle_files.c makes the files. All of it reads
 * every result of a campaign, so none may run on the daemon's loop.
 */
#pragma once

#include "common/fs.h"
#include "daemon/report/report.h"
#include "daemon/report/repro_script.h"
#include "daemon/triage/bundle_trials.h"

/* The chosen tests that have one signature. Its lead is the quickest of them, and stands for all. */
struct bundle_cluster {
	char *signature;
	struct strv nodeids;
	struct bundle_lead {
		char *nodeid, *cause, *message, *traceback, *output, *excerpt;
		long node, attempt;
		enum outcome outcome;
		int run;
		double seconds;
		bool is_flaky, is_hazard;
	} lead;

	/* Only the first MOST_SCRIPTS clusters have these. */
	struct strv tests; /* What the script runs: any tests that are known to make the lead fail, and the lead. */
	size_t ran_after;  /* How many tests the lead's process had run before it. */
	struct repro_script script;
};

enum { MOST_SCRIPTS = 20 };

struct bundle {
	struct report_source source;
	cJSON *model;
	struct bundle_cluster *clusters; /* The largest is first, and only that one has trials. */
	size_t count;
	struct local_paths paths;
	bool is_lead_named; /* The user has given the whole id of the first cluster's lead. */

	/* These stay empty without trials. */
	struct bundle_trials trials;
	struct library_logs logs;
};

/* Takes the failures that `params` choose. `bundle` has only its source. Drop it even after a failure. */
int bundle_choose(struct bundle *bundle, const cJSON *params, const char *state_folder, struct err *e);
void bundle_drop(struct bundle *bundle);

/* The run in which the first cluster's lead failed. */
static inline struct scope bundle_base(const struct bundle *bundle)
{
	return (struct scope){ .campaign = bundle->source.scope.campaign, .run = bundle->clusters->lead.run };
}

/* Says why no trial may be run, or returns NULL. */
const char *bundle_obstacle(const struct bundle *bundle);

/* Names a cluster's file: "repro.sh" for the first, and "repro-2.sh" for the second. */
struct path_text bundle_file_name(const struct bundle *bundle, const struct bundle_cluster *cluster, const char *name);

/* Reads what a run of trials has found. Fails unless they were of this very test and script. */
int bundle_read_trials(struct bundle *bundle, int run, struct err *e);

/* Returns the answer of `bundle`, whose `files` each have a `name` and a `text`. */
cJSON *bundle_files(const struct bundle *bundle);

/* Returns the README as the blocks of blocks.h, still with this machine's paths. */
cJSON *bundle_readme(const struct bundle *bundle);

/* Writes a call as a line that a shell can run, with its count in a comment. */
static inline void bundle_add_call(struct buf *out, const struct logged_call *call)
{
	buf_printf(out, "%s  # %ld call%s%s\n", call->line, call->count, plural(call->count),
		   call->is_last ? ", and the last call" : "");
}

/* bundle_history.c: says since when the lead has failed in this way, and what it last passed with. */
void bundle_add_history(cJSON *blocks, const struct bundle *bundle);
