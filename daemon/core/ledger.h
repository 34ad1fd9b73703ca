/*
 * ledger.h - from a node's attempts to its verdict.
 *
 * A ledger is rebuilt after a restart by applying the stored attempts again, so all that it knows must follow from
 * their outcomes and causes. Every way of not counting an attempt is bounded here: nothing loops.
 */
#pragma once

#include <stdint.h>

#include "proto/cause.h"
#include "proto/outcome.h"

struct retry_policy {
	int retries, repeat;
};

struct ledger {
	long standing_attempt; /* the failure, or worst repeat, that would be the verdict */
	int counted;           /* attempts that used up a try */
	int recorded;          /* all attempts */
	uint8_t standing;      /* its outcome, if counted > 0 */
	uint8_t kills, worker_losses, gpu_faults, full_disks, closed_windows;
	bool mixed;              /* the attempts disagree */
	bool aborted, timed_out; /* on any attempt that counted */
	bool was_interrupted;    /* the latest attempt */
};

/* What is stored of an attempt, as far as decisions go. */
struct judged {
	enum outcome outcome;
	enum cause cause;
};

enum gpu_finding { GPU_HEALTHY, GPU_FAILED, GPU_HELD_BY_PROCESS, GPU_UNCHECKED };

struct attempt_facts {
	struct judged seen;
	enum gpu_finding gpu; /* GPU_HEALTHY on the cpu */
	bool disk_full;
	bool had_longest_stretch; /* it was cut off after having the longest window, or a whole allocation, to itself */
	bool began_late;          /* in that window, though no node came before it */
};

struct decision {
	bool is_verdict, flaky;
	enum outcome outcome;
	long attempt; /* the one that the verdict quotes */
};

/* An attempt as it is reported. */
struct arrival {
	enum outcome outcome;
	bool on_gpu, gpu_has_failed;
	bool is_stuck; /* its process cannot be killed */
};

/* What is known of its GPU by now. GPU_UNCHECKED if it can be judged only after the next check. */
enum gpu_finding ledger_finding(const struct ledger *ledger, struct arrival arrival);
struct judged ledger_judge(const struct ledger *ledger, const struct attempt_facts *facts);
struct decision ledger_apply(struct ledger *ledger, struct retry_policy policy, struct judged attempt, long attempt_id);

/* An execution that pytest itself repeated. It makes the node flaky and uses up no retry. */
void ledger_note_inner_failure(struct ledger *ledger);

/* A verdict with this cause means that the node broke its GPU or its host. */
static inline bool ledger_is_hazard(enum cause cause)
{
	return cause == CAUSE_GPU_FAULT || cause == CAUSE_HOST_LOST;
}

/* Its next attempt must be the first of its process. */
bool ledger_needs_fresh_process(const struct ledger *ledger, int repeat);

/* The node must have a fresh process, and its device, to itself. */
bool ledger_runs_alone(const struct ledger *ledger);

/* Whether a newer verdict takes the place of the one that the latest view has. */
bool overlay_replaces(enum outcome shown, enum outcome newer);
