/*
 * circumstances.h - whether an attempt counts, and if not, how the next must be placed to remove the doubt.
 *
 * A pass needs no excuse. Anything else is a verdict only once its process's start, its past, its GPU, its neighbours,
 * its hive and the disk are cleared. Every way of not counting an attempt is bounded here: nothing loops.
 */
#pragma once

#include "daemon/core/ledger.h"

enum gpu_finding {
	GPU_HEALTHY,
	GPU_FAILED,  /* or its hive was reset, and the attempt may be why */
	GPU_UNSOUND, /* for a reason that is not the attempt's: a reset elsewhere as its process began, or wrong results
		      */
	GPU_HELD_BY_PROCESS,
	GPU_UNCHECKED,
};

/* An attempt as it is reported. */
struct arrival {
	enum outcome outcome;
	bool on_gpu;
	enum gpu_finding known; /* of its GPU, since its process began */
	bool start_is_in_doubt; /* a reset may yet turn out to have overlapped that */
	bool check_will_come;   /* its GPU has not been given up */
	bool is_stuck;          /* its process cannot be killed */
};

/* GPU_UNCHECKED if it can be judged only later. */
enum gpu_finding circumstances_on_arrival(const struct ledger *ledger, struct arrival arrival);

/*
 * Whether an attempt must wait for its own GPU's check although a fault elsewhere has already spoiled it. A failure
 * may have broken that GPU. Without the check, a test that breaks one GPU while another is being recovered would never
 * become a suspect.
 */
bool circumstances_await_own_check(enum outcome outcome);

/* What a later finding means for an attempt that has waited, given what was known of its process. */
enum gpu_finding circumstances_after_wait(enum gpu_finding of_process, enum gpu_finding later);

/* What speaks for and against a node, as a GPU fails after it. */
struct suspicion {
	bool shares_hive, had_hive; /* there are other GPUs in it; and nothing else ran on any */
	bool is_known_hazard;
	int other_suspects;
	int unexplained_faults;   /* of the hive: no suspect is left for them, so it fails by itself */
	double watched, exposure; /* seconds in which the hive was in use; and of those, this attempt's */
};

struct attempt_facts {
	struct judged seen;
	enum gpu_finding gpu; /* GPU_HEALTHY on the cpu */
	bool disk_full;
	bool had_longest_interval; /* it was cut off after having the longest window, or a whole allocation, to itself
				    */
	bool began_late;           /* in that window, though no node came before it */
	struct suspicion suspicion;
	bool on_shared_gpu;   /* on its GPU */
	bool names_resource;  /* it speaks of memory, or of something that is in use */
	bool follows_failure; /* its process went on after one */
};

struct judged circumstances_judge(const struct ledger *ledger, const struct attempt_facts *facts);

struct placing {
	bool is_retry;         /* which has a fresh process too, unless there are many: see queue_needs_fresh_process */
	bool in_fresh_process; /* as its first test */
	bool before_any_failure; /* in its process */
	bool needs_own_gpu;      /* on its device */
	bool alone;              /* there, and in its hive */
	short avoid;             /* a site, if the run has another; or 0 */
};

struct placing circumstances_next_placing(const struct ledger *ledger, struct retry_policy policy);

/* What became of the failures at one site: a GPU, or a cluster's host. */
struct domain_evidence {
	int passed_elsewhere, passed_here; /* weighted by how much each failure said */
};

/* The node, whose failures were all at the evidence's site, has passed. */
void domain_note_pass(struct domain_evidence *evidence, const struct ledger *ledger, bool elsewhere);

/* Whether it gives wrong results although it passes its check. `least_of_others` is their lowest `passed_elsewhere`. */
bool domain_is_faulty(struct domain_evidence evidence, int least_of_others);
