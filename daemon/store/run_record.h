/* run_record.h - what a run must know after a restart, and has no table of its own for. */
#pragma once

#include "daemon/core/circuit_breaker.h"
#include "daemon/core/circumstances.h"
#include "daemon/core/run_state.h"
#include "daemon/core/tuning.h"
#include "daemon/model/plan.h"
#include "daemon/store/store.h"

enum activity { ACTIVITY_TESTS, ACTIVITY_STARTUP, ACTIVITY_CHECKS, ACTIVITY_IDLE, ACTIVITY_COUNT };

enum run_end { RUN_END_NONE, RUN_END_COMPLETED, RUN_END_CANCELLED, RUN_END_HALTED, RUN_END_PAUSED };

struct avoided_host {
	char *host;
	int times;
	double until; /* It is a time of the wall clock. */
};

struct device_history {
	bool ever_passed; /* Some GPU has passed a check. */
	LIST_OF(struct avoided_host) avoided_hosts;
	char *host_problem;
};

struct slot_streak {
	char *slot;
	struct streak streak;
};

/* A GPU, or a cluster's host, that the run has worked on. */
struct failure_domain {
	char *name;
	struct strv buses;
	struct domain_evidence evidence;
	long forgiven_up_to; /* Its failures up to the attempt with this id do not count. */
	bool must_be_left;
};

struct run_record {
	struct placement placement;
	struct device_history devices;
	LIST_OF(struct failure_domain) domains; /* A host is known by its position here. */

	struct control control;
	enum reason halt_reason;
	char *halt_detail;
	double submitted_at; /* When the request for the run came, which is where its --time-limit begins; or 0. */
	double ignore_window_until;
	bool accept_environment;
	struct exclusions late_exclusions; /* These rules came before the tests were loaded. */
	bool readmits;                     /* An exclusion was taken back, so only `late_exclusions` still hold. */

	LIST_OF(struct slot_streak) streaks;
	int trips;
	struct strv deferred; /* These suites were put off until the end of the run. */

	char *boot_id;
	bool sync_start; /* The host has gone down during the run, so each test's start is committed first. */
	bool warned_of_hazards;
	struct strv known_hosts, odd_hosts;
	cJSON *config_args; /* This is all that release 1.0 kept of discovery. */

	int last_trial;
	struct strv unread; /* These variables of a trial are named nowhere in its process. */
	bool is_judged, has_asked_for_diagnosis, has_asked_for_culprits, has_combined_coverage;
	enum run_end reported_end; /* The end for which the project's report files were last written. */

	int found_jobs; /* What --jobs auto settled on. */

	/* These are only shown. */
	struct headroom headroom;
	cJSON *on_shared_gpu; /* The variables that its latest process on a shared GPU was given. */
	double slot_seconds[ACTIVITY_COUNT];
	cJSON *failures, *answer;
	cJSON *submitted, *sets; /* The options before the first `set`, and what each `set` changed. */
};

extern const char *const DEVICE_KIND_NAMES[DEVICE_CLUSTER + 1];

void store_set_record(struct store *store, struct scope run, const struct run_record *record);

/* `row` is what store_run returns. */
struct run_record run_record_of(const cJSON *row);
void run_record_drop(struct run_record *record);

/* Returns the seconds by activity, or NULL for a run that has had no slots, such as an import. */
cJSON *run_record_slot_seconds(const struct run_record *record);
