/*
 * ledger.h - from a node's attempts to its verdict.
 *
 * A ledger is rebuilt after a restart by applying the stored attempts again, so all that it knows must follow from
 * their outcomes and causes. Every way of not counting an attempt is bounded here: nothing loops.
 */
#pragma once

#include <stdint.h>

#include "proto/outcome.h"

struct retry_policy {
	int retries, repeat;
};

struct ledger {
	long standing_attempt; /* the failure, or worst repeat, that would be the verdict */
	int counted;           /* attempts that used up a try */
	int recorded;          /* all attempts */
	uint8_t standing;      /* its outcome, if counted > 0 */
	uint8_t kills, worker_losses, gpu_faults, full_disks;
	bool mixed;              /* the attempts disagree */
	bool aborted, timed_out; /* on any attempt that counted */
	bool was_interrupted;    /* the latest attempt */
};

/* What is stored of an attempt, as far as decisions go. The cause may be NULL. */
struct judged {
	enum outcome outcome;
	const char *cause;
};

enum gpu_finding { GPU_HEALTHY, GPU_FAILED, GPU_HELD_BY_PROCESS, GPU_UNCHECKED };

struct attempt_facts {
	struct judged seen;
	enum gpu_finding gpu; /* GPU_HEALTHY on the cpu */
	bool disk_full;
	bool had_longest_stretch; /* it was cut off after having the longest window, or a whole allocation, to itself */
};

struct decision {
	bool is_verdict, flaky;
	enum outcome outcome;
	long attempt; /* the one that the verdict quotes */
};

/* Whether the attempt can be judged only after the next check of its GPU. */
bool ledger_awaits_check(const struct ledger *ledger, enum outcome outcome);
struct judged ledger_judge(const struct ledger *ledger, const struct attempt_facts *facts);
struct decision ledger_apply(struct ledger *ledger, struct retry_policy policy, struct judged attempt, long attempt_id);

/* An execution that pytest itself repeated. It makes the node flaky and uses up no retry. */
void ledger_note_inner_failure(struct ledger *ledger);

/* The node must have a fresh process, and its device, to itself. */
bool ledger_runs_alone(const struct ledger *ledger);

/* Whether a newer verdict takes the place of the one that the latest view has. */
bool overlay_replaces(enum outcome shown, enum outcome newer);
