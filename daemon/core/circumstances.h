/*
 * circumstances.h - the judge's rules for whether an attempt counts, and for how the next attempt must run.
 *
 * A pass counts. Anything else counts only if it cannot be put down to the GPU, to other tests on that GPU, to the
 * history of its process, to the disk or to a lack of GPUs. Otherwise the attempt is void, and the test runs again in a
 * way that rules that cause out. Each such rerun has a limit here, so no test runs for ever.
 */
#pragma once

#include "daemon/core/ledger.h"

enum gpu_finding {
	GPU_HEALTHY,
	GPU_FAILED,  /* It failed or its hive was reset, and the attempt may be the cause. */
	GPU_UNSOUND, /* Through no fault of the attempt, it gives wrong results or was hidden by a reset elsewhere. */
	GPU_HELD_BY_PROCESS,
	GPU_UNCHECKED,
};

/* A process that cannot see its GPU skips its tests, and one with a dead context fails where that is expected. */
static inline bool may_hide_gpu_trouble(enum outcome outcome)
{
	return outcome == OUTCOME_SKIPPED || outcome == OUTCOME_XFAILED;
}

/* The evidence for and against a test after which a GPU has failed. */
struct suspicion {
	bool shares_hive; /* Its GPU is reset together with others. */
	bool had_hive;    /* Nothing else ran on any of those. */
	bool spans_hives; /* Its GPUs can fail independently of each other. */
	bool is_known_hazard;
	int other_suspects;
	int unexplained_faults; /* faults of its hives that have no suspect, and so show that they fail by themselves */
	double watched, exposure; /* the seconds for which the hive has been in use, and this attempt's part of them */
};

struct attempt_facts {
	struct judged seen;
	enum gpu_finding gpu; /* GPU_HEALTHY on the cpu */
	struct suspicion suspicion;
	bool disk_full;
	bool had_longest_interval; /* It was cut off although it had the longest window or a whole Slurm job. */
	bool began_late;           /* More than half of that window was gone when the test began. */
	bool on_shared_gpu;
	bool names_resource;  /* Its message speaks of memory, or of something that is in use. */
	bool lacked_network;  /* It ran in a network namespace, and speaks of a host that it could not reach. */
	bool follows_failure; /* An earlier test had failed in its process. */
	int gpus_needed;      /* if it skipped for want of more GPUs than it had; or 0 */
	int most_gpus;        /* that the run may give to one test */
};

struct judged circumstances_judge(const struct ledger *ledger, const struct attempt_facts *facts);

/* How a test's next attempt must run. */
struct attempt_needs {
	bool is_retry;           /* Retries get fresh processes too, unless there are many. */
	bool in_fresh_process;   /* It must be the first test of its process. */
	bool before_any_failure; /* It must not follow a failure in its process. */
	bool needs_own_gpu;
	bool alone;       /* Nothing else may run in its GPU's hive. */
	domain_set avoid; /* the failure domains to stay away from, if the run has others */
	int gpus;         /* the number of GPUs that it must see, because it has skipped with fewer; or 0 */
};

struct attempt_needs circumstances_next_needs(const struct ledger *ledger, struct retry_policy policy);
