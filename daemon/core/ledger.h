/*
 * ledger.h - from a node's attempts to its verdict.
 *
 * A ledger is rebuilt after a restart by applying the stored attempts again, so all that it knows must follow from
 * their outcomes, causes and places.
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
	long standing_attempt; /* the failure, or worst repeat, that would be the verdict */
	int counted;           /* attempts that used up a try */
	int recorded;          /* all attempts */
	uint8_t standing;      /* its outcome, if counted > 0 */
	uint8_t kills, worker_losses, gpu_faults, full_disks, closed_windows, unsound_gpus, shared_gpu_voids,
		used_processes;
	uint8_t unchecked, followed_failures;
	short domain, fault_domain; /* of all its failures; and of the latest attempt that was put in doubt there */
	bool failed_first_in_process;
	bool mixed;              /* the attempts disagree */
	bool aborted, timed_out; /* on any attempt that counted */
	bool was_interrupted;    /* the latest attempt */
};

/* What is stored of an attempt, as far as decisions go. */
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

/* Before ledger_apply. Sites are small positive numbers, and 0 on the cpu. */
void ledger_note_domain(struct ledger *ledger, struct judged attempt, short domain, bool is_first_in_process);

/* They were its site's fault. */
void ledger_forgive_failures(struct ledger *ledger);
struct decision ledger_apply(struct ledger *ledger, struct retry_policy policy, struct judged attempt, long attempt_id);

/* An execution that pytest itself repeated. It makes the node flaky and uses up no retry. */
void ledger_note_inner_failure(struct ledger *ledger);

/* A verdict with this cause means that the node broke its GPU or its host. */
static inline bool ledger_is_hazard(enum cause cause)
{
	return cause == CAUSE_GPU_FAULT || cause == CAUSE_HOST_LOST;
}

/* Whether a newer verdict takes the place of the one that the latest view has. */
bool overlay_replaces(enum outcome shown, enum outcome newer);
