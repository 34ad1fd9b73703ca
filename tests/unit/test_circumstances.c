#include "daemon/core/circumstances.h"
#include "daemon/core/claim.h"
#include "tests/unit/unit.h"

static const struct retry_policy TWO_RETRIES = { .retries = 2, .repeat = 1 };

/* How many faults must follow a test, the first included, before it has a verdict. */
static int faults_until(enum outcome verdict, struct suspicion suspicion)
{
	struct attempt_facts facts = { .seen = { .outcome = OUTCOME_FAILED },
				       .gpu = GPU_FAILED,
				       .suspicion = suspicion };
	struct ledger ledger = { 0 };
	struct decision decision;

	while (!(decision = ledger_apply(&ledger, TWO_RETRIES, circumstances_judge(&ledger, &facts), 1)).is_verdict)
		;
	assert_int_equal(decision.outcome, verdict);
	return ledger.recorded;
}

TEST(the_less_a_hive_can_be_trusted_the_more_a_conviction_takes)
{
	struct suspicion hive = { .shares_hive = true, .had_hive = true, .watched = 600, .exposure = 10 };

	assert_int_equal(faults_until(OUTCOME_FAILED, (struct suspicion){ .watched = 10, .exposure = 10 }), 2);
	assert_int_equal(faults_until(OUTCOME_FAILED, hive), 4);
	assert_int_equal(faults_until(OUTCOME_FAILED, (struct suspicion){ .spans_hives = true }), 4);
	hive.unexplained_faults = 5;
	assert_int_equal(faults_until(OUTCOME_FAILED, hive), 8);
	hive.unexplained_faults = 500;
	assert_int_equal(faults_until(OUTCOME_MISSED, hive), 25);
}

TEST(in_a_busy_hive_even_a_process_that_cannot_be_killed_convicts_nobody)
{
	struct attempt_facts stuck = { .seen = { .outcome = OUTCOME_TIMEDOUT },
				       .gpu = GPU_HELD_BY_PROCESS,
				       .suspicion = { .shares_hive = true } };

	assert_int_equal(circumstances_judge(&(struct ledger){ .gpu_faults = 5 }, &stuck).outcome, OUTCOME_VOID);
	stuck.suspicion.had_hive = true;
	assert_int_equal(circumstances_judge(&(struct ledger){ .gpu_faults = 1 }, &stuck).outcome, OUTCOME_FAILED);
}

/* How many attempts in these circumstances do not count, before one does. That one must have this outcome. */
static int reruns_until(enum outcome outcome, struct attempt_facts facts)
{
	struct ledger ledger = { 0 };

	while (!ledger.counted && ledger.recorded < 100)
		ledger_apply(&ledger, TWO_RETRIES, circumstances_judge(&ledger, &facts), 1);
	assert_int_equal(ledger.leading_outcome, outcome);
	return ledger.recorded - 1;
}

#define RERUNS(outcome, ...) reruns_until(OUTCOME_##outcome, (struct attempt_facts){ __VA_ARGS__ })

TEST(each_way_of_not_counting_has_its_limit)
{
	const struct judged cut_off = { OUTCOME_INTERRUPTED, CAUSE_WINDOW };

	assert_int_equal(RERUNS(FAILED, .seen = { OUTCOME_FAILED, CAUSE_SIGKILL }), 1);
	assert_int_equal(RERUNS(FAILED, .seen = { OUTCOME_INTERRUPTED, CAUSE_WORKER_LOST }), 2);
	assert_int_equal(RERUNS(ERROR, .seen.outcome = OUTCOME_ERROR, .disk_full = true), 3);
	assert_int_equal(RERUNS(SKIPPED, .seen.outcome = OUTCOME_SKIPPED, .disk_full = true), 0);
	assert_int_equal(RERUNS(MISSED, .seen.outcome = OUTCOME_SKIPPED, .gpu = GPU_UNSOUND), 12);
	assert_int_equal(RERUNS(ERROR, .seen = { OUTCOME_ERROR, CAUSE_COLLECTION }, .gpu = GPU_FAILED), 12);
	assert_int_equal(RERUNS(TIMEDOUT, .seen = cut_off, .had_longest_interval = true), 0);
	assert_int_equal(RERUNS(TIMEDOUT, .seen = cut_off, .had_longest_interval = true, .began_late = true), 7);
	assert_int_equal(circumstances_judge(&(struct ledger){ .closed_windows = 99 },
					     &(struct attempt_facts){ .seen = cut_off })
				 .outcome,
			 OUTCOME_INTERRUPTED);
}

TEST(a_suspects_skip_is_judged_like_a_failure)
{
	struct ledger suspect = { .gpu_faults = 1, .unchecked = 1 };
	struct attempt_facts skip = { .seen.outcome = OUTCOME_SKIPPED, .gpu = GPU_UNCHECKED };

	assert_true(circumstances_next_needs(&suspect, TWO_RETRIES).alone);
	assert_int_equal(circumstances_judge(&suspect, &skip).cause, CAUSE_UNCHECKED);
	skip.gpu = GPU_FAILED;
	assert_int_equal(circumstances_judge(&suspect, &skip).cause, CAUSE_GPU_FAULT);
}

TEST(a_restart_forgives_the_failures_of_a_faulty_domain_again)
{
	struct ledger ledger = { 0 };

	ledger_restore(&ledger, TWO_RETRIES, (struct judged){ .outcome = OUTCOME_FAILED }, 1, 1, true);
	assert_true(ledger.recorded == 1 && ledger.counted == 0);
	ledger_restore(&ledger, TWO_RETRIES, (struct judged){ OUTCOME_VOID, CAUSE_GPU_FAULT }, 2, 1, true);
	ledger_restore(&ledger, TWO_RETRIES, (struct judged){ .outcome = OUTCOME_FAILED }, 3, 2, false);
	assert_true(ledger.counted == 1 && ledger.gpu_faults == 1 && ledger.failed_in == 2);
	assert_int_equal(circumstances_next_needs(&ledger, TWO_RETRIES).avoid, 1);
}

static void fail_at(struct ledger *ledger, domain_set domains)
{
	ledger_note_domains(ledger, (struct judged){ .outcome = OUTCOME_FAILED }, domains, true);
	ledger_apply(ledger, TWO_RETRIES, (struct judged){ .outcome = OUTCOME_FAILED }, 1);
}

TEST(only_the_last_retry_moves_and_only_from_the_gpus_that_had_all_failures)
{
	struct ledger same = { 0 }, moved = { 0 };

	fail_at(&same, 3);
	assert_int_equal(circumstances_next_needs(&same, TWO_RETRIES).avoid, 0);
	fail_at(&same, 3);
	assert_int_equal(circumstances_next_needs(&same, TWO_RETRIES).avoid, 3);
	fail_at(&moved, 3);
	fail_at(&moved, 6);
	assert_int_equal(circumstances_next_needs(&moved, TWO_RETRIES).avoid, 2);
	fail_at(&moved, 1);
	assert_int_equal(circumstances_next_needs(&moved, TWO_RETRIES).avoid, 0);
}

TEST(suspects_wait_for_the_rest_and_then_take_turns)
{
	struct queue queue = { .holds_back_suspects = true };
	struct claim claim = { .owner = 1, .slots = 2, .start_cost = 1, .time_left = INFINITY, .warm_suite = -1 };

	for (int faults = 2; faults >= 0; faults--) {
		int node = queue_add(&queue, 0, -1, false);

		queue.nodes[node].ledger.gpu_faults = (uint8_t)faults;
	}
	queue_arrange(&queue, TWO_RETRIES, false);
	assert_int_equal(claim_piece(&queue, &claim), queue.nodes[2].piece);
	claim.owner = 2;
	assert_int_equal(claim_piece(&queue, &claim), NO_PIECE);
	queue_close(&queue, 2);
	assert_int_equal(claim_piece(&queue, &claim), queue.nodes[1].piece);
	queue_drop(&queue);
}

RUN(CASE(the_less_a_hive_can_be_trusted_the_more_a_conviction_takes),
    CASE(in_a_busy_hive_even_a_process_that_cannot_be_killed_convicts_nobody),
    CASE(each_way_of_not_counting_has_its_limit), CASE(a_suspects_skip_is_judged_like_a_failure),
    CASE(a_restart_forgives_the_failures_of_a_faulty_domain_again),
    CASE(only_the_last_retry_moves_and_only_from_the_gpus_that_had_all_failures),
    CASE(suspects_wait_for_the_rest_and_then_take_turns))
