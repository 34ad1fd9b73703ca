/* judge_process.c - whether a test process can still be trusted, and which tests it may be given. */
#include "daemon/core/judge.h"

enum { MOST_BLIND_STARTS = 5, MOST_DISCOVERY_RESTARTS = 3 };
/* Waived failures get their verdicts only after their batch has ended, so it must not collect too many. */
enum { MOST_WAIVED_IN_A_BATCH = 500 };
/* A fault that shows within this many seconds of a process's imports may have hidden the GPU from them. */
static const double YOUNG_SECONDS = 30;

bool judge_process_event(struct process_history *process, struct process_facts facts, enum batch_event *event)
{
	bool has_asked = facts.waits || facts.went_on;
	bool is_fit = has_asked && !facts.is_spoiled && !process->saw_fault;

	if (facts.restart_waived && is_fit && !process->has_rerun_skip &&
	    ++process->waived_restarts < MOST_WAIVED_IN_A_BATCH) {
		if (facts.went_on)
			return false;
		process->follows_failure = true;
		*event = BATCH_RESTART_WAIVED;
	} else if (has_asked) {
		*event = is_fit && facts.runner_goes_on ? BATCH_ASKS : BATCH_STOP;
	} else if (outcome_is_failure(facts.outcome) && !facts.runner_goes_on) {
		*event = BATCH_STOPS_ITSELF;
	} else {
		return false;
	}
	return true;
}

/* Whether the test has failed only on a shared GPU, and in a way that is known to need no fresh process. */
static bool failed_in_waived_way(const struct judge *judge, int node)
{
	const struct ledger *ledger = &judge->queue->nodes[node].ledger;
	int signature = judge->tests[node].signature_on_shared_gpu;

	return signature && ledger->recorded == ledger->shared_gpu_voids &&
	       waiver_is_established(judge_signature(judge, signature));
}

bool judge_may_lease(const struct judge *judge, const struct process_history *process, int node, bool is_first)
{
	if (process->follows_failure && queue_needs(judge->queue, node).before_any_failure)
		return false;
	if (process->has_own_network && judge->queue->nodes[node].ledger.lacked_network)
		return false;
	return is_first || failed_in_waived_way(judge, node) || !queue_needs_fresh_process(judge->queue, node);
}

void judge_process_ready(struct process_history *process, double now)
{
	process->young_until = now + YOUNG_SECONDS;
}

/* A process that sees no GPU would skip all its tests, and the run would look green. The usual reason is a reset. */
unsigned judge_process_start(int *blind_starts, bool sees_no_gpu, bool is_explained)
{
	if (!sees_no_gpu) {
		/*
		 * A process that stays after discovery reports a missing GPU only in `collected`. Its `ready` follows
		 * while that fault is known, and must not end the series, or the run would never halt.
		 */
		if (!is_explained)
			*blind_starts = 0;
		return 0;
	}
	if (is_explained)
		return JUDGE_DO_DISCARD_PROCESS;
	if (++*blind_starts < MOST_BLIND_STARTS)
		return JUDGE_DO_DISCARD_PROCESS | JUDGE_DO_NOTE_HOST_FAULT;
	*blind_starts = 0;
	return JUDGE_DO_DISCARD_PROCESS | JUDGE_DO_NOTE_HOST_FAULT | JUDGE_DO_HALT;
}

/* A reset of its own hive spoils any process. A reset elsewhere spoils only one that may have started during it. */
bool judge_process_fault(struct process_history *process, enum gpu_finding finding, double now)
{
	if (finding != GPU_FAILED && now >= process->young_until)
		return false;
	if (process->gpu != GPU_FAILED)
		process->gpu = finding;
	return true;
}

/* A long discovery must end some time, even on a host that keeps resetting. It reports itself if it sees no GPU. */
bool judge_restarts_discovery(int *faults)
{
	return (*faults)++ < MOST_DISCOVERY_RESTARTS;
}
