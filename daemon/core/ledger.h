/*
 * ledger.h - the tally of a test's attempts, from which its verdict follows.
 *
 * After a restart a ledger is rebuilt from the stored attempts, so all that it knows must follow from their outcomes,
 * causes and failure domains.
 */
#pragma once

#include <stdint.h>

#include "daemon/core/domains.h"
#include "proto/cause.h"
#include "proto/outcome.h"

struct retry_policy {
	int retries, repeat;
	bool cuts_costly_repeats; /* A crash or a timeout ends the repeats, unless it is the test's first attempt. */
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
	bool failed_first_in_process : 1;
	bool lacked_network : 1;         /* An attempt was void for that reason. */
	bool mixed : 1;                  /* The attempts disagree. */
	bool aborted : 1, timed_out : 1; /* on any attempt that counted */
	bool was_interrupted : 1;        /* on the latest attempt */
	domain_set failed_in;            /* the domains that had a part in each of its failures */
	domain_set voided_in;            /* where an attempt was last voided for a GPU fault or a used process */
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

/* Call it before ledger_apply. */
void ledger_note_domains(struct ledger *ledger, struct judged attempt, domain_set domains, bool is_first_in_process);

struct decision ledger_apply(struct ledger *ledger, struct retry_policy policy, struct judged attempt, long attempt_id);

/* The test's failures have turned out to be the fault of their domain, so it gets all its tries back. */
void ledger_forgive_failures(struct ledger *ledger);

/* Applies a stored attempt again after a restart. `is_forgiven` if one of its domains has been found faulty since. */
void ledger_restore(struct ledger *ledger, struct retry_policy policy, struct judged attempt, long attempt_id,
		    domain_set domains, bool is_forgiven);

/* The framework itself has repeated a failed execution. That makes the test flaky, and uses up no retry. */
void ledger_note_inner_failure(struct ledger *ledger);

/* A verdict with this cause means that the test broke its GPU or its host. */
static inline bool ledger_is_hazard(enum cause cause)
{
	return cause == CAUSE_GPU_FAULT || cause == CAUSE_HOST_LOST;
}

/* Whether a newer verdict takes the place of the one that the latest view has. */
bool overlay_replaces(enum outcome shown, enum outcome newer);
