#include "daemon/core/circumstances.h"

#include <math.h>

enum {
	MOST_WORKER_LOSSES = 3,
	MOST_FULL_DISKS = 3,
	MOST_CLOSED_WINDOWS = 7,
	MOST_UNSOUND_GPUS = 12,
	MOST_GPU_FAULTS = 24
};
enum { STRIKES_ON_A_STEADY_HIVE = 3 };
static const double NEGLIGIBLE = 1e-7;

/*
 * A strike is a GPU fault that followed the test. A hive that fails by itself would also give strikes, so we then ask
 * for as many as make chance a negligible explanation.
 */
static bool is_convicted(int strikes, const struct suspicion *suspicion)
{
	double by_chance = (suspicion->unexplained_faults + 1) * suspicion->exposure /
			   fmax(suspicion->watched, suspicion->exposure);
	bool is_only_suspect = !suspicion->shares_hive && !suspicion->spans_hives && !suspicion->other_suspects;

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

	if (judged_never_ran(facts->seen) || (may_hide_gpu_trouble(facts->seen.outcome) && !ledger->gpu_faults))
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
	/* A test that began late gets more windows. If it always does, its process is too slow to start. */
	if (facts->had_longest_interval && (!facts->began_late || ledger->closed_windows >= MOST_CLOSED_WINDOWS))
		return (struct judged){ OUTCOME_TIMEDOUT, facts->seen.cause };
	return facts->seen;
}

/*
 * Keep teardown failures even on a shared GPU or in a used process: rerunning the test alone may not reproduce the
 * failure of a class's or a module's fixture.
 */
static enum cause cause_in_process(const struct attempt_facts *facts)
{
	bool failed = outcome_is_failure(facts->seen.outcome) && facts->seen.cause != CAUSE_TEARDOWN;

	if (facts->on_shared_gpu && (failed || (may_hide_gpu_trouble(facts->seen.outcome) && facts->names_resource)))
		return CAUSE_SHARED_GPU;
	if (!facts->follows_failure)
		return CAUSE_NONE;
	if (failed)
		return CAUSE_USED_PROCESS;
	/* A class may skip the rest of its tests once one has failed, as PyTorch's continuous classes do. */
	return may_hide_gpu_trouble(facts->seen.outcome) ? CAUSE_FOLLOWS_FAILURE : CAUSE_NONE;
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
	/*
	 * If the run stops before the GPU is checked, rerun a skipped test at most once. Otherwise short windows would
	 * requeue it for ever.
	 */
	if (facts->gpu == GPU_UNCHECKED &&
	    (!may_hide_gpu_trouble(seen.outcome) || ledger->gpu_faults || !ledger->unchecked))
		return (struct judged){ OUTCOME_INTERRUPTED, CAUSE_UNCHECKED };
	if (outcome_is_failure(seen.outcome) && facts->disk_full && ledger->full_disks < MOST_FULL_DISKS)
		return (struct judged){ OUTCOME_VOID, CAUSE_DISK_FULL };
	if (facts->lacked_network && seen.outcome != OUTCOME_PASSED && !ledger->lacked_network)
		return (struct judged){ OUTCOME_VOID, CAUSE_NO_NETWORK };
	if (cause_in_process(facts))
		return (struct judged){ OUTCOME_VOID, cause_in_process(facts) };
	/* The kernel may have killed it for another program's use of memory, so the first SIGKILL is not counted. */
	if (seen.outcome == OUTCOME_FAILED && seen.cause == CAUSE_SIGKILL && !ledger->kills)
		return (struct judged){ OUTCOME_VOID, CAUSE_SIGKILL };
	/* This ends, because each rerun has more GPUs than the last. */
	if (facts->gpus_needed)
		return (struct judged){ .outcome = facts->gpus_needed <= facts->most_gpus ? OUTCOME_VOID : seen.outcome,
					.cause = CAUSE_NEEDS_GPUS + facts->gpus_needed };
	return seen;
}

struct attempt_needs circumstances_next_needs(const struct ledger *ledger, struct retry_policy policy)
{
	bool is_retry = policy.repeat == 1 && ledger->counted;
	bool is_last_retry = is_retry && ledger->counted >= policy.retries;

	/* A suspect gets a fresh process even for each --repeat, since its check comes only when the process ends. */
	return (struct attempt_needs){
		.is_retry = is_retry,
		.in_fresh_process = ledger->gpu_faults || ledger->shared_gpu_voids || ledger->used_processes,
		.before_any_failure = ledger->followed_failures,
		.needs_own_gpu = ledger->shared_gpu_voids,
		.alone = ledger->gpu_faults || ledger->worker_losses + 1 >= MOST_WORKER_LOSSES,
		.gpus = ledger->gpus_needed,
		.avoid = is_last_retry && ledger->failed_in ? ledger->failed_in : ledger->voided_in
	};
}
