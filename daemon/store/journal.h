/* journal.h - what a run writes as it goes: its manifest, leases, attempts and verdicts; and reading that back. */
#pragma once

#include "daemon/core/ledger.h"
#include "daemon/model/attempt.h"
#include "daemon/store/store.h"

long store_add_suite(struct store *store, long campaign, const char *path, const char *note);

struct new_node {
	long suite, position;
	const char *nodeid;
	bool serial;
	const char *exclusion_cause, *exclusion_reason; /* Both are NULL unless the test is excluded. */
};

/* Adds the test to the run, and to the campaign if it is new there, and returns its key. Here and below, `counts` says
 * that the run is part of the latest view, which then changes too. */
long store_add_node(struct store *store, struct scope run, bool counts, const struct new_node *node);
long store_find_node(struct store *store, long campaign, const char *nodeid);

/* Returns `id`, `nodeid` and `ends` of up to three tests whose id contains `part`, first those that end with it. */
cJSON *store_nodes_like(struct store *store, long campaign, const char *part);

/* Marks the manifest as completely stored. */
void store_freeze(struct store *store, struct scope run, const char *manifest_sha256);

/* Takes back a manifest that was only partly stored. */
void store_thaw(struct store *store, struct scope run);
void store_exclude(struct store *store, struct scope run, bool counts, long node, const char *reason);

/* Makes all the run's excluded tests pending, except those that the framework has disabled. */
void store_readmit(struct store *store, struct scope run, bool counts);

enum lease { LEASE_FREE, LEASE_GIVEN, LEASE_STARTED };
void store_set_lease(struct store *store, struct scope run, long node, enum lease lease, double now);

long store_add_attempt(struct store *store, struct scope run, const struct attempt *attempt);
void store_settle_attempt(struct store *store, long attempt, struct judged judged, const char *message);

/* After a restart, no check will settle the pending attempts any more, so they become interrupted. */
void store_abandon_pending(struct store *store);

struct verdict_row {
	long node;
	struct decision decision;
	int attempts;
	double time;
	double expected; /* The duration that its history predicted, or below 0 if it had none. */
	bool retry_waived;
};

void store_set_verdict(struct store *store, struct scope run, bool counts, const struct verdict_row *verdict);

/*
 * Makes some of the run's pending tests `not_run`, beginning after the key `after`, which it advances. Returns whether
 * there may be more. In the latest view, a test keeps the verdict that an earlier run gave it.
 */
bool store_set_some_not_run(struct store *store, struct scope run, bool counts, long *after);

/* The setting of imported results, whose durations serve any run that has none of its own. */
#define SETTING_IMPORTED "imported"
void store_remember_duration(struct store *store, const char *setting, const char *nodeid, double seconds);

/* A hazard is a test that has broken a GPU or a host. A NULL cause takes the test off that list. */
void store_set_hazard(struct store *store, const char *arch, const char *nodeid, const char *cause);
cJSON *store_hazards(struct store *store, const char *arch);

/* Returns the number of jobs that --jobs auto last settled on in this setting, or 0. */
int store_found_jobs(struct store *store, const char *setting);

/* The test's result on a shared GPU was not its result alone, so later runs give it a GPU to itself. */
void store_set_needs_own_gpu(struct store *store, const char *arch, const char *nodeid);

/* Appends the campaign's tests that need a GPU to themselves, and sorts the list. */
void store_nodes_needing_own_gpu(struct store *store, const char *arch, long campaign, struct strv *nodeids);

/* A cure is the list of changes that last made a failure with this signature pass in a diagnosis. */
void store_set_cure(struct store *store, const char *signature, const cJSON *changes);
cJSON *store_cure(struct store *store, const char *signature);

struct open_node {
	long key, suite;
	const char *nodeid, *suite_path;
	bool serial, has_attempts, is_open;
	enum lease lease;
	double started, history, duration; /* The last two are below 0 if they are unknown. */
};

/* Visits the run's tests that are not excluded, in order. With a NULL `setting`, none has a history. */
void store_each_node(struct store *store, struct scope run, const char *setting,
		     void (*visit)(void *context, const struct open_node *node), void *context);

struct past_attempt {
	long id;
	int run;
	bool inner, is_valid;
	struct judged judged;
	const char *slot, *host;
};

/* Visits the test's settled attempts in all runs of the campaign, oldest first. */
void store_each_past_attempt(struct store *store, long campaign, long node,
			     void (*visit)(void *context, const struct past_attempt *attempt), void *context);

/* Appends the first 50,000 nodeids that begin with `prefix`. */
void store_nodeids_from(struct store *store, long campaign, const char *prefix, struct strv *nodeids);
