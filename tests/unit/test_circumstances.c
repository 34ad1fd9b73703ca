#include "daemon/core/circumstances.h"
#include "daemon/core/claim.h"
#include "tests/unit/unit.h"

static const struct retry_policy TWO_RETRIES = { 2, 1 };

/* How many faults must follow a node, the first included, before it has a verdict. */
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
	hive.unexplained_faults = 5;
	assert_int_equal(faults_until(OUTCOME_FAILED, hive), 8);
	hive.unexplained_faults = 500;
	assert_int_equal(faults_until(OUTCOME_MISSED, hive), 25);
}

TEST(in_company_even_a_process_that_cannot_be_killed_convicts_nobody)
{
	struct attempt_facts stuck = { .seen = { .outcome = OUTCOME_TIMEDOUT },
				       .gpu = GPU_HELD_BY_PROCESS,
				       .suspicion = { .shares_hive = true } };

	assert_int_equal(circumstances_judge(&(struct ledger){ .gpu_faults = 5 }, &stuck).outcome, OUTCOME_VOID);
	stuck.suspicion.had_hive = true;
	assert_int_equal(circumstances_judge(&(struct ledger){ .gpu_faults = 1 }, &stuck).outcome, OUTCOME_FAILED);
}

TEST(a_doubted_skip_runs_once_more_if_the_run_stops_before_a_check)
{
	struct ledger ledger = { 0 };
	struct attempt_facts unchecked = { .seen = { .outcome = OUTCOME_SKIPPED }, .gpu = GPU_UNCHECKED };

	assert_false(ledger_apply(&ledger, TWO_RETRIES, circumstances_judge(&ledger, &unchecked), 1).is_verdict);
	assert_int_equal(circumstances_judge(&ledger, &unchecked).outcome, OUTCOME_SKIPPED);
}

TEST(a_skip_waits_while_its_start_is_in_doubt_and_a_pass_never_does)
{
	struct ledger ledger = { 0 };
	struct attempt_facts blind = { .seen = { .outcome = OUTCOME_SKIPPED }, .gpu = GPU_UNSOUND };

	assert_int_equal(circumstances_on_arrival(&ledger, (struct arrival){ .outcome = OUTCOME_SKIPPED,
									     .on_gpu = true,
									     .start_is_in_doubt = true }),
			 GPU_UNCHECKED);
	assert_int_equal(
		circumstances_on_arrival(&ledger, (struct arrival){ .outcome = OUTCOME_SKIPPED, .on_gpu = true }),
		GPU_HEALTHY);
	assert_int_equal(circumstances_on_arrival(&ledger, (struct arrival){ .outcome = OUTCOME_PASSED,
									     .on_gpu = true,
									     .known = GPU_FAILED,
									     .start_is_in_doubt = true }),
			 GPU_HEALTHY);
	while (!ledger_apply(&ledger, TWO_RETRIES, circumstances_judge(&ledger, &blind), 1).is_verdict)
		assert_false(circumstances_next_placing(&ledger, TWO_RETRIES).alone);
	assert_int_equal(ledger.standing, OUTCOME_MISSED);
}

static void fail_at(struct ledger *ledger, short domain)
{
	ledger_note_domain(ledger, (struct judged){ .outcome = OUTCOME_FAILED }, domain, true);
	ledger_apply(ledger, TWO_RETRIES, (struct judged){ .outcome = OUTCOME_FAILED }, 1);
}

TEST(only_the_last_retry_moves_and_only_if_one_domain_had_all_failures)
{
	struct ledger same = { 0 }, moved = { 0 };

	fail_at(&same, 3);
	assert_int_equal(circumstances_next_placing(&same, TWO_RETRIES).avoid, 0);
	fail_at(&same, 3);
	assert_int_equal(circumstances_next_placing(&same, TWO_RETRIES).avoid, 3);
	fail_at(&moved, 3);
	fail_at(&moved, 1);
	assert_int_equal(circumstances_next_placing(&moved, TWO_RETRIES).avoid, 0);
}

TEST(a_domain_is_sick_if_its_failures_pass_elsewhere_and_not_there)
{
	struct domain_evidence evidence = { 0 };
	struct ledger twice = { 0 };

	fail_at(&twice, 1);
	fail_at(&twice, 1);
	for (int nodes = 0; nodes < 3; nodes++) {
		assert_false(domain_is_faulty(evidence, 0));
		domain_note_pass(&evidence, &twice, true);
	}
	assert_true(domain_is_faulty(evidence, 0));
	assert_false(domain_is_faulty(evidence, evidence.passed_elsewhere)); /* the tests are flaky everywhere */
	domain_note_pass(&evidence, &twice, false);
	assert_false(domain_is_faulty(evidence, 0));
}

TEST(suspects_wait_for_the_rest_and_then_take_turns)
{
	struct queue queue = { .gathers = true };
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
    CASE(in_company_even_a_process_that_cannot_be_killed_convicts_nobody),
    CASE(a_doubted_skip_runs_once_more_if_the_run_stops_before_a_check),
    CASE(a_skip_waits_while_its_start_is_in_doubt_and_a_pass_never_does),
    CASE(only_the_last_retry_moves_and_only_if_one_domain_had_all_failures),
    CASE(a_domain_is_sick_if_its_failures_pass_elsewhere_and_not_there),
    CASE(suspects_wait_for_the_rest_and_then_take_turns))
