/* cluster.h - the failures of a campaign that have one signature, as the console of a CI job shows them. */
#pragma once

#include "common/json.h"

/* What one test's failure left. The texts are printable and cut to a length for a log, and any of them may be NULL. */
struct failure {
	char *outcome, *traceback, *output, *repro;
};

struct failure failure_fetch(long campaign, const char *nodeid);
void failure_drop(struct failure *failure);

struct cluster {
	char *signature, *excerpt;
	struct strv tests; /* Those that the baseline does not have come first. */
	size_t known;      /* How many of them it has. */
	long provisional;  /* How many have no verdict yet. */

	/* That of the first test. It is zeroed until it has been fetched, and is dropped with the cluster. */
	struct failure failure;
};

struct clusters {
	struct cluster *items;
	size_t count;
};

/* Asks the daemon for them. The largest come first, but those that `baseline` wholly knows come last. It may be NULL.
 */
struct clusters clusters_fetch(long campaign, const cJSON *baseline);
void clusters_drop(struct clusters *clusters);

static inline bool cluster_is_known(const struct cluster *cluster)
{
	return cluster->known == cluster->tests.count;
}

/* Sends a request about the campaign, with these further `params`, once. Returns NULL if that fails for any reason. */
cJSON *ask_about(long campaign, const char *method, const cJSON *params);

/* Keeps both ends of a text that is longer than `limit` bytes, in whole lines if it can. The caller frees it. */
char *cut_middle(const char *text, size_t limit);
