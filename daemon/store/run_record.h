/* run_record.h - what a run must know after a restart, and has no table of its own for. */
#pragma once

#include "daemon/core/circuit_breaker.h"
#include "daemon/core/circumstances.h"
#include "daemon/core/run_state.h"
#include "daemon/core/tuning.h"
#include "daemon/model/plan.h"

enum activity { ACTIVITY_TESTS, ACTIVITY_STARTUP, ACTIVITY_CHECKS, ACTIVITY_IDLE, ACTIVITY_COUNT };

enum run_end { RUN_END_NONE, RUN_END_COMPLETED, RUN_END_CANCELLED, RUN_END_HALTED, RUN_END_PAUSED };

struct avoided_host {
	char *host;
	int times;
	double until; /* by the wall clock */
};

struct device_history {
	bool ever_passed; /* a check */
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
	long forgiven_up_to; /* its failures until this attempt do not count */
	bool must_be_left;
};

struct run_record {
	struct placement placement;
	struct device_history devices;
	LIST_OF(struct failure_domain) domains; /* the first is site 1 */

	struct control control;
	enum reason halt_reason;
	char *halt_detail;
	double ignore_window_until;
	bool accept_environment;
	struct exclusions late_exclusions; /* rules that came before the work was loaded */
	bool readmits; /* an exclusion was taken back: of all exclusions only `late_exclusions` are to hold */

	LIST_OF(struct slot_streak) streaks;
	int trips;
	struct strv deferred; /* suites */

	char *boot_id;
	bool sync_start; /* the host has gone down under it */
	bool warned_of_hazards;
	struct strv known_hosts, odd_hosts;
	cJSON *config_args; /* what release 1.0 kept of discovery */

	int last_trial;
	struct strv unread; /* of a trial: the variables that nothing in its process names */
	bool is_judged, has_asked_for_diagnosis, has_combined_coverage;
	enum run_end reported_end; /* the one that the project's report files were last written for */

	int found_jobs; /* by --jobs auto */

	/* These are only shown. */
	struct headroom headroom;
	cJSON *on_shared_gpu; /* the variables that its latest process in company was given */
	double slot_seconds[ACTIVITY_COUNT];
	cJSON *failures, *answer;
	cJSON *submitted, *sets; /* the options before the first `set`, and what each changed */
};

extern const char *const DEVICE_KIND_NAMES[DEVICE_CLUSTER + 1];

cJSON *run_record_encode(const struct run_record *record);

/* From a row of store_run. */
struct run_record run_record_of(const cJSON *row);
void run_record_drop(struct run_record *record);

/* By activity; NULL for a run that has had no slots, as an import has not. */
cJSON *run_record_slot_seconds(const struct run_record *record);
