#include "daemon/core/ledger.h"

#include "common/text.h"

enum { MOST_WORKER_LOSSES = 3, MOST_FULL_DISKS = 3 };

bool ledger_awaits_check(const struct ledger *ledger, enum outcome outcome)
{
	/* A node that may have broken the GPU once is under suspicion even when it passes. */
	return outcome_is_unresolved(outcome) || (ledger->gpu_faults && outcome_is_verdict(outcome));
}

static bool never_ran(struct judged seen)
{
	return seen.outcome == OUTCOME_MISSED || str_equal(seen.cause, "collection");
}

static struct judged judge_interruption(const struct ledger *ledger, const struct attempt_facts *facts)
{
	if (str_equal(facts->seen.cause, "worker_lost") && ledger->worker_losses + 1 >= MOST_WORKER_LOSSES)
		return (struct judged){ OUTCOME_FAILED, "worker_lost" };
	if (facts->had_longest_stretch)
		return (struct judged){ OUTCOME_TIMEDOUT, facts->seen.cause };
	return facts->seen;
}

struct judged ledger_judge(const struct ledger *ledger, const struct attempt_facts *facts)
{
	struct judged seen = facts->seen;

	if (facts->gpu == GPU_FAILED && never_ran(seen))
		return (struct judged){ OUTCOME_VOID, "gpu_unhealthy" };
	if (facts->gpu == GPU_HELD_BY_PROCESS || (facts->gpu == GPU_FAILED && ledger->gpu_faults))
		return (struct judged){ OUTCOME_FAILED, "gpu_fault" };
	if (facts->gpu == GPU_FAILED)
		return (struct judged){ OUTCOME_VOID, "gpu_fault" };
	if (seen.outcome == OUTCOME_INTERRUPTED)
		return judge_interruption(ledger, facts);
	if (facts->gpu == GPU_UNCHECKED)
		return (struct judged){ OUTCOME_INTERRUPTED, "unchecked" };
	if (outcome_is_failure(seen.outcome) && facts->disk_full && ledger->full_disks < MOST_FULL_DISKS)
		return (struct judged){ OUTCOME_VOID, "disk_full" };
	if (seen.outcome == OUTCOME_FAILED && str_equal(seen.cause, "SIGKILL") && !ledger->kills)
		return (struct judged){ OUTCOME_VOID, "SIGKILL" };
	return seen;
}

static void count_up(uint8_t *counter, bool happened)
{
	*counter += happened && *counter < UINT8_MAX;
}

/* Causes that a retry could only repeat, at a price; or, for a wider fixture's teardown, only hide. */
static bool is_final(struct judged attempt)
{
	static const char *const causes[] = { "gpu_fault",  "worker_lost", "window",  "allocation",
					      "collection", "host_lost",   "teardown" };

	return str_index(causes, ARRAY_LEN(causes), attempt.cause) >= 0;
}

static int badness(enum outcome outcome)
{
	static const int order[VERDICT_COUNT] = {
		[OUTCOME_SKIPPED] = 0, [OUTCOME_PASSED] = 1, [OUTCOME_XFAILED] = 2, [OUTCOME_MISSED] = 3,
		[OUTCOME_ERROR] = 4,   [OUTCOME_FAILED] = 5, [OUTCOME_TIMEDOUT] = 6
	};

	return order[outcome];
}

static void stand(struct ledger *ledger, enum outcome outcome, long attempt_id)
{
	ledger->standing = (uint8_t)outcome;
	ledger->standing_attempt = attempt_id;
}

static struct decision verdict(const struct ledger *ledger, bool flaky)
{
	return (struct decision){ true, flaky, (enum outcome)ledger->standing, ledger->standing_attempt };
}

static struct decision apply_repeat(struct ledger *ledger, int repeat, struct judged attempt, long attempt_id)
{
	bool is_first = ledger->counted++ == 0;

	ledger->mixed |= !is_first && attempt.outcome != ledger->standing;
	if (is_first || is_final(attempt) || badness(attempt.outcome) > badness((enum outcome)ledger->standing))
		stand(ledger, attempt.outcome, attempt_id);
	if (ledger->counted >= repeat || is_final(attempt) || attempt.outcome == OUTCOME_MISSED)
		return verdict(ledger, ledger->mixed);
	return (struct decision){ 0 };
}

struct decision ledger_apply(struct ledger *ledger, struct retry_policy policy, struct judged attempt, long attempt_id)
{
	ledger->recorded++;
	ledger->was_interrupted = attempt.outcome == OUTCOME_INTERRUPTED;
	if (!outcome_is_verdict(attempt.outcome)) {
		count_up(&ledger->kills, str_equal(attempt.cause, "SIGKILL"));
		count_up(&ledger->worker_losses, str_equal(attempt.cause, "worker_lost"));
		count_up(&ledger->gpu_faults, str_equal(attempt.cause, "gpu_fault"));
		count_up(&ledger->full_disks, str_equal(attempt.cause, "disk_full"));
		return (struct decision){ 0 };
	}
	ledger->aborted |= str_equal(attempt.cause, "SIGABRT");
	ledger->timed_out |= attempt.outcome == OUTCOME_TIMEDOUT && !attempt.cause;
	if (policy.repeat > 1)
		return apply_repeat(ledger, policy.repeat, attempt, attempt_id);

	bool failed_before = ledger->counted++ > 0;
	bool proves_nothing =
		attempt.outcome == OUTCOME_SKIPPED || (never_ran(attempt) && !str_equal(attempt.cause, "host_lost"));

	if (failed_before && proves_nothing)
		return verdict(ledger, false);
	/* A retry lacks what earlier nodes built, so the first failure is the telling one, unless the machine suffered.
	 */
	if (!failed_before || !outcome_is_failure(attempt.outcome) ||
	    (is_final(attempt) && !str_equal(attempt.cause, "teardown")))
		stand(ledger, attempt.outcome, attempt_id);
	if (outcome_is_failure(attempt.outcome) && !is_final(attempt) && ledger->counted <= policy.retries)
		return (struct decision){ 0 };
	return verdict(ledger, !outcome_is_unresolved(attempt.outcome) && (failed_before || ledger->mixed));
}

void ledger_note_inner_failure(struct ledger *ledger)
{
	ledger->recorded++;
	ledger->mixed = true;
}

bool ledger_runs_alone(const struct ledger *ledger)
{
	return ledger->gpu_faults || ledger->worker_losses + 1 >= MOST_WORKER_LOSSES;
}

bool overlay_replaces(enum outcome shown, enum outcome newer)
{
	if (!outcome_is_verdict(shown))
		return true;
	return outcome_is_verdict(newer) && (newer != OUTCOME_MISSED || shown == OUTCOME_MISSED);
}
