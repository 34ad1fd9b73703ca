/*
 * ledger.h - the tally of a test's attempts, from which its verdict follows.
 *
 * After a restart a ledger is rebuilt from the stored attempts, so all that it knows must follow from their outcomes,
 * causes and failure domains.
 */
#pragma once

#include <stdint.h>

#include "proto/cause.h"
#include "proto/outcome.h"

enum { SEVERAL_DOMAINS = -1 };

struct retry_policy {
	int retries, repeat;
};

struct ledger {
	long leading_attempt;    /* the attempt that the verdict would quote if it fell now */
	int counted;             /* attempts that used up a try */
	int recorded;            /* all attempts */
	uint8_t leading_outcome; /* the outcome of leading_attempt */
	/* The attempts that did not count, by cause. */
	uint8_t kills, worker_losses, gpu_faults, full_disks, closed_windows, unsound_gpus;
	uint8_t shared_gpu_voids, used_processes, unchecked, followed_failures;
	uint8_t gpus_needed; /* the most GPUs that a void skip of it has asked for; or 0 */
	short domain;        /* where all its failures happened; or SEVERAL_DOMAINS */
	short fault_domain;  /* where an attempt was last voided for a GPU fault or a used process */
	bool failed_first_in_process;
	bool lacked_network;     /* An attempt was void for that reason. */
	bool mixed;              /* The attempts disagree. */
	bool aborted, timed_out; /* on any attempt that counted */
	bool was_interrupted;    /* on the latest attempt */
};

/* The result of an attempt, as far as decisions depend on it. */
struct judged {
	enum outcome outcome;
	enum cause cause;
};

struct decision {
	bool is_verdict, flaky;
	enum outcome outcome;
	long attempt; /* the one that the verdict quotes */
};

static inline bool judged_never_ran(struct judged attempt)
{
	return attempt.outcome == OUTCOME_MISSED || attempt.cause == CAUSE_COLLECTION;
}

/* Call it before ledger_apply. Failure domains are numbered from 1, and the cpu has 0. */
void ledger_note_domain(struct ledger *ledger, struct judged attempt, short domain, bool is_first_in_process);

struct decision ledger_apply(struct ledger *ledger, struct retry_policy policy, struct judged attempt, long attempt_id);

/* The test's failures have turned out to be the fault of their domain, so it gets all its tries back. */
void ledger_forgive_failures(struct ledger *ledger);

/* Applies a stored attempt again after a restart. `is_forgiven` if its domain has been found faulty since. */
void ledger_restore(struct ledger *ledger, struct retry_policy policy, struct judged attempt, long attempt_id,
		    short domain, bool is_forgiven);

/* The framework itself has repeated a failed execution. That makes the test flaky, and uses up no retry. */
void ledger_note_inner_failure(struct ledger *ledger);

/* A verdict with this cause means that the test broke its GPU or its host. */
static inline bool ledger_is_hazard(enum cause cause)
{
	return cause == CAUSE_GPU_FAULT || cause == CAUSE_HOST_LOST;
}

/* Whether a newer verdict takes the place of the one that the latest view has. */
bool overlay_replaces(enum outcome shown, enum outcome newer);
