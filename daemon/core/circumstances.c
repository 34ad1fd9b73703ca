#include "daemon/core/circumstances.h"

#include <math.h>

enum {
	MOST_WORKER_LOSSES = 3,
	MOST_FULL_DISKS = 3,
	MOST_CLOSED_WINDOWS = 7,
	MOST_UNSOUND_GPUS = 12,
	MOST_GPU_FAULTS = 24
};
enum { STRIKES_ON_A_STEADY_HIVE = 3, WEIGHT_OF_TWO_FAILURES = 3, WEIGHT_THAT_CONVICTS = 9 };
static const double NEGLIGIBLE = 1e-7;

/* A process that cannot see its GPU skips, and one whose context is dead fails where it is expected to. */
static bool is_excuse(enum outcome outcome)
{
	return outcome == OUTCOME_SKIPPED || outcome == OUTCOME_XFAILED;
}

bool circumstances_await_own_check(enum outcome outcome)
{
	return outcome_is_failure(outcome);
}

enum gpu_finding circumstances_after_wait(enum gpu_finding of_process, enum gpu_finding later)
{
	return of_process == GPU_UNSOUND && (later == GPU_HEALTHY || later == GPU_UNCHECKED) ? GPU_UNSOUND : later;
}

enum gpu_finding circumstances_on_arrival(const struct ledger *ledger, struct arrival arrival)
{
	/* A node that may have broken the GPU once is under suspicion even when it passes. */
	bool is_suspect = ledger->gpu_faults && outcome_is_verdict(arrival.outcome);

	if (!arrival.on_gpu || (arrival.outcome == OUTCOME_PASSED && !is_suspect))
		return GPU_HEALTHY;
	if (arrival.is_stuck)
		return GPU_HELD_BY_PROCESS;
	if (arrival.known == GPU_UNSOUND && arrival.check_will_come && circumstances_await_own_check(arrival.outcome))
		return GPU_UNCHECKED;
	if (arrival.known != GPU_HEALTHY)
		return arrival.known;
	if (outcome_is_unresolved(arrival.outcome) || is_suspect ||
	    (is_excuse(arrival.outcome) && arrival.start_is_in_doubt))
		return GPU_UNCHECKED;
	return GPU_HEALTHY;
}

/* Each strike is a fault that followed the node when it ran alone. A hive that fails by itself would do that too. */
static bool is_convicted(int strikes, const struct suspicion *suspicion)
{
	double by_chance = (suspicion->unexplained_faults + 1) * suspicion->exposure /
			   fmax(suspicion->watched, suspicion->exposure);
	bool is_only_suspect = !suspicion->shares_hive && !suspicion->other_suspects;

	if (!strikes || (suspicion->shares_hive && !suspicion->had_hive))
		return false;
	if (!suspicion->unexplained_faults &&
	    (is_only_suspect || suspicion->is_known_hazard || strikes >= STRIKES_ON_A_STEADY_HIVE))
		return true;
	return pow(1 - exp(-by_chance), strikes) < NEGLIGIBLE;
}

static struct judged judge_on_unsound_gpu(const struct ledger *ledger, struct judged seen)
{
	if (ledger->unsound_gpus < MOST_UNSOUND_GPUS)
		return (struct judged){ OUTCOME_VOID, CAUSE_GPU_UNHEALTHY };
	return seen.cause == CAUSE_COLLECTION ? seen : (struct judged){ OUTCOME_MISSED, CAUSE_GPU_UNHEALTHY };
}

static struct judged judge_gpu_fault(const struct ledger *ledger, const struct attempt_facts *facts)
{
	const struct suspicion *suspicion = &facts->suspicion;
	bool is_proof = facts->gpu == GPU_HELD_BY_PROCESS && (suspicion->had_hive || !suspicion->shares_hive);

	if (judged_never_ran(facts->seen) || (is_excuse(facts->seen.outcome) && !ledger->gpu_faults))
		return judge_on_unsound_gpu(ledger, facts->seen);
	if (is_proof || is_convicted(ledger->gpu_faults, suspicion))
		return (struct judged){ OUTCOME_FAILED, CAUSE_GPU_FAULT };
	if (ledger->gpu_faults >= MOST_GPU_FAULTS)
		return (struct judged){ OUTCOME_MISSED, CAUSE_GPU_UNHEALTHY };
	return (struct judged){ OUTCOME_VOID, CAUSE_GPU_FAULT };
}

static struct judged judge_interruption(const struct ledger *ledger, const struct attempt_facts *facts)
{
	if (facts->seen.cause == CAUSE_WORKER_LOST && ledger->worker_losses + 1 >= MOST_WORKER_LOSSES)
		return (struct judged){ OUTCOME_FAILED, CAUSE_WORKER_LOST };
	/* If it always begins late, it is the start of its process that takes the time. */
	if (facts->had_longest_interval && (!facts->began_late || ledger->closed_windows >= MOST_CLOSED_WINDOWS))
		return (struct judged){ OUTCOME_TIMEDOUT, facts->seen.cause };
	return facts->seen;
}

/* A lone attempt could only hide the failed teardown of a wider fixture. */
static enum cause doubt_about_process(const struct attempt_facts *facts)
{
	bool failed = outcome_is_failure(facts->seen.outcome) && facts->seen.cause != CAUSE_TEARDOWN;

	if (facts->on_shared_gpu && (failed || (is_excuse(facts->seen.outcome) && facts->names_resource)))
		return CAUSE_SHARED_GPU;
	if (!facts->follows_failure)
		return CAUSE_NONE;
	/* A class may skip the rest of its tests once one has failed, as PyTorch's continuous classes do. */
	return failed ? CAUSE_USED_PROCESS : is_excuse(facts->seen.outcome) ? CAUSE_FOLLOWS_FAILURE : CAUSE_NONE;
}

struct judged circumstances_judge(const struct ledger *ledger, const struct attempt_facts *facts)
{
	struct judged seen = facts->seen;

	if (facts->gpu == GPU_FAILED || facts->gpu == GPU_HELD_BY_PROCESS)
		return judge_gpu_fault(ledger, facts);
	if (seen.outcome == OUTCOME_INTERRUPTED)
		return judge_interruption(ledger, facts);
	if (facts->gpu == GPU_UNSOUND)
		return judge_on_unsound_gpu(ledger, seen);
	/* A skip only once, since every stretch may be too short to end the doubt. */
	if (facts->gpu == GPU_UNCHECKED && (!is_excuse(seen.outcome) || ledger->gpu_faults || !ledger->unchecked))
		return (struct judged){ OUTCOME_INTERRUPTED, CAUSE_UNCHECKED };
	if (outcome_is_failure(seen.outcome) && facts->disk_full && ledger->full_disks < MOST_FULL_DISKS)
		return (struct judged){ OUTCOME_VOID, CAUSE_DISK_FULL };
	if (doubt_about_process(facts))
		return (struct judged){ OUTCOME_VOID, doubt_about_process(facts) };
	if (seen.outcome == OUTCOME_FAILED && seen.cause == CAUSE_SIGKILL && !ledger->kills)
		return (struct judged){ OUTCOME_VOID, CAUSE_SIGKILL };
	return seen;
}

struct placing circumstances_next_placing(const struct ledger *ledger, struct retry_policy policy)
{
	bool is_retry = policy.repeat == 1 && ledger->counted;
	bool is_last_retry = is_retry && ledger->counted >= policy.retries;

	/* Each repeat of a suspect waits for a check, which comes only when its process has ended. */
	return (struct placing){ .is_retry = is_retry,
				 .in_fresh_process =
					 ledger->gpu_faults || ledger->shared_gpu_voids || ledger->used_processes,
				 .before_any_failure = ledger->followed_failures,
				 .needs_own_gpu = ledger->shared_gpu_voids,
				 .alone = ledger->gpu_faults || ledger->worker_losses + 1 >= MOST_WORKER_LOSSES,
				 .avoid = is_last_retry && ledger->domain > 0 ? ledger->domain : ledger->fault_domain };
}

/* One failure after other nodes may be their doing, and a single one may be luck. */
void domain_note_pass(struct domain_evidence *evidence, const struct ledger *ledger, bool elsewhere)
{
	if (elsewhere)
		evidence->passed_elsewhere +=
			ledger->counted > 1 ? WEIGHT_OF_TWO_FAILURES : ledger->failed_first_in_process;
	else
		evidence->passed_here += ledger->failed_first_in_process ? WEIGHT_OF_TWO_FAILURES : 0;
}

bool domain_is_faulty(struct domain_evidence evidence, int least_of_others)
{
	return evidence.passed_elsewhere >= WEIGHT_THAT_CONVICTS + 2 * (evidence.passed_here + least_of_others);
}
