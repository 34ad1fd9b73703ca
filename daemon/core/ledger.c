#include "daemon/core/ledger.h"

static void count_up(uint8_t *counter, bool happened)
{
	if (happened && *counter < UINT8_MAX)
		++*counter;
}

/* These are not retried. A retry would only repeat them at great cost, or hide a wider fixture's failed teardown. */
static bool is_final(struct judged attempt)
{
	return ledger_is_hazard(attempt.cause) || attempt.cause == CAUSE_WORKER_LOST || attempt.cause == CAUSE_WINDOW ||
	       attempt.cause == CAUSE_ALLOCATION || attempt.cause == CAUSE_COLLECTION ||
	       attempt.cause == CAUSE_TEARDOWN;
}

static int badness(enum outcome outcome)
{
	static const int order[VERDICT_COUNT] = {
		[OUTCOME_SKIPPED] = 0, [OUTCOME_PASSED] = 1, [OUTCOME_XFAILED] = 2, [OUTCOME_MISSED] = 3,
		[OUTCOME_ERROR] = 4,   [OUTCOME_FAILED] = 5, [OUTCOME_TIMEDOUT] = 6
	};

	return order[outcome];
}

static void set_leading(struct ledger *ledger, enum outcome outcome, long attempt_id)
{
	ledger->leading_outcome = (uint8_t)outcome;
	ledger->leading_attempt = attempt_id;
}

static struct decision verdict(const struct ledger *ledger, bool flaky)
{
	return (struct decision){ .is_verdict = true,
				  .flaky = flaky,
				  .outcome = (enum outcome)ledger->leading_outcome,
				  .attempt = ledger->leading_attempt };
}

static bool is_costly(struct judged attempt)
{
	return attempt.outcome == OUTCOME_TIMEDOUT || attempt.cause >= CAUSE_SIGNAL;
}

static struct decision apply_repeat(struct ledger *ledger, struct retry_policy policy, struct judged attempt,
				    long attempt_id)
{
	bool is_first = ledger->counted++ == 0;
	bool shows_crashed_rank = attempt.cause == CAUSE_RANK_CRASHED && attempt.outcome == ledger->leading_outcome;

	ledger->mixed |= !is_first && attempt.outcome != ledger->leading_outcome && attempt.outcome != OUTCOME_MISSED;
	if (is_first || is_final(attempt) || shows_crashed_rank ||
	    badness(attempt.outcome) > badness((enum outcome)ledger->leading_outcome))
		set_leading(ledger, attempt.outcome, attempt_id);
	if (ledger->counted >= policy.repeat || is_final(attempt) || attempt.outcome == OUTCOME_MISSED ||
	    (policy.cuts_costly_repeats && !is_first && is_costly(attempt)))
		return verdict(ledger, ledger->mixed);
	return (struct decision){ 0 };
}

struct decision ledger_apply(struct ledger *ledger, struct retry_policy policy, struct judged attempt, long attempt_id)
{
	ledger->recorded++;
	ledger->was_interrupted = attempt.outcome == OUTCOME_INTERRUPTED;
	if (!outcome_is_verdict(attempt.outcome)) {
		ledger->lacked_network |= attempt.cause == CAUSE_NO_NETWORK;
		count_up(&ledger->kills, attempt.cause == CAUSE_SIGKILL);
		count_up(&ledger->worker_losses, attempt.cause == CAUSE_WORKER_LOST);
		count_up(&ledger->gpu_faults, attempt.cause == CAUSE_GPU_FAULT);
		count_up(&ledger->closed_windows, attempt.cause == CAUSE_WINDOW);
		count_up(&ledger->unchecked, attempt.cause == CAUSE_UNCHECKED);
		count_up(&ledger->unsound_gpus,
			 attempt.outcome == OUTCOME_VOID && attempt.cause == CAUSE_GPU_UNHEALTHY);
		count_up(&ledger->full_disks, attempt.cause == CAUSE_DISK_FULL);
		count_up(&ledger->shared_gpu_voids, attempt.cause == CAUSE_SHARED_GPU);
		count_up(&ledger->used_processes, attempt.cause == CAUSE_USED_PROCESS);
		count_up(&ledger->followed_failures, attempt.cause == CAUSE_FOLLOWS_FAILURE);
		if (cause_gpus_needed(attempt.cause) > ledger->gpus_needed)
			ledger->gpus_needed = (uint8_t)cause_gpus_needed(attempt.cause);
		return (struct decision){ 0 };
	}
	ledger->aborted |= attempt.cause == CAUSE_SIGABRT;
	ledger->timed_out |= attempt.outcome == OUTCOME_TIMEDOUT && !attempt.cause;
	if (policy.repeat > 1)
		return apply_repeat(ledger, policy, attempt, attempt_id);

	/* A test that was excluded while it ran, and then taken back, may have an earlier attempt that did not fail. */
	bool failed_before = ledger->counted++ > 0 && outcome_is_unresolved(ledger->leading_outcome);
	bool proves_nothing =
		attempt.outcome == OUTCOME_SKIPPED || (judged_never_ran(attempt) && attempt.cause != CAUSE_HOST_LOST);

	if (failed_before && proves_nothing)
		return verdict(ledger, false);
	/*
	 * The verdict quotes the first failure, because a retry lacks what earlier tests had set up. A later failure
	 * takes its place only if it is final, as one that broke the machine is.
	 */
	if (!failed_before || !outcome_is_failure(attempt.outcome) ||
	    (is_final(attempt) && attempt.cause != CAUSE_TEARDOWN))
		set_leading(ledger, attempt.outcome, attempt_id);
	if (outcome_is_failure(attempt.outcome) && !is_final(attempt) && ledger->counted <= policy.retries)
		return (struct decision){ 0 };
	return verdict(ledger, !outcome_is_unresolved(attempt.outcome) && (failed_before || ledger->mixed));
}

void ledger_note_inner_failure(struct ledger *ledger)
{
	ledger->recorded++;
	ledger->mixed = true;
}

void ledger_note_domains(struct ledger *ledger, struct judged attempt, domain_set domains, bool is_first_in_process)
{
	if (attempt.outcome == OUTCOME_VOID &&
	    (attempt.cause == CAUSE_GPU_FAULT || attempt.cause == CAUSE_USED_PROCESS))
		ledger->voided_in = domains;
	if (!outcome_is_failure(attempt.outcome))
		return;
	ledger->failed_in = ledger->counted ? domains_common(ledger->failed_in, domains) : domains;
	ledger->failed_first_in_process |= is_first_in_process;
}

void ledger_restore(struct ledger *ledger, struct retry_policy policy, struct judged attempt, long attempt_id,
		    domain_set domains, bool is_forgiven)
{
	ledger_note_domains(ledger, attempt, domains, false);
	if (is_forgiven && outcome_is_failure(attempt.outcome) && policy.repeat == 1)
		ledger->recorded++;
	else
		ledger_apply(ledger, policy, attempt, attempt_id);
}

void ledger_forgive_failures(struct ledger *ledger)
{
	ledger->counted = 0;
	ledger->failed_in = 0;
	ledger->aborted = ledger->timed_out = ledger->failed_first_in_process = false;
}

bool overlay_replaces(enum outcome shown, enum outcome newer)
{
	if (!outcome_is_verdict(shown))
		return true;
	return outcome_is_verdict(newer) && (newer != OUTCOME_MISSED || shown == OUTCOME_MISSED);
}
