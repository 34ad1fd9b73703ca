#include "daemon/core/judge.h"

#include "common/mem.h"

enum { MOST_EARLY_DEATHS = 3 };

void judge_add_test(struct judge *judge)
{
	/* After a restart, we assume that a test which was voided on a shared GPU had failed there. */
	ARRAY_PUSH(judge->tests, judge->test_count)->outcome_on_shared_gpu = OUTCOME_FAILED;
}

int judge_add_signature(struct judge *judge)
{
	(void)ARRAY_PUSH(judge->signatures, judge->signature_count);
	return (int)judge->signature_count;
}

void judge_drop(struct judge *judge)
{
	free(judge->tests);
	free(judge->signatures);
	matcher_drop(&judge->skip_matcher);
}

/* Only an ordinary exception can be waived. Anything else may have harmed its process, or may not be the test's. */
static bool is_ordinary(const struct ended_attempt *attempt)
{
	return attempt->seen.outcome != OUTCOME_TIMEDOUT && !attempt->seen.cause && !attempt->disk_full &&
	       !attempt->names_resource && !attempt->shows_lasting_damage && !attempt->lacked_network;
}

unsigned judge_arrive(struct judge *judge, struct ended_attempt *attempt, const struct judge_facts *facts)
{
	struct ledger *ledger = &judge->queue->nodes[attempt->node].ledger;
	bool is_first = !ledger->recorded;
	unsigned actions = 0;

	for (int i = 0; i < attempt->inner_runs; i++)
		ledger_note_inner_failure(ledger);
	if (!attempt->signature)
		return 0;
	struct signature_evidence *evidence = judge_signature(judge, attempt->signature);

	if (is_first)
		evidence->first_attempts++;
	if (judge->common_signature != attempt->signature && signature_is_common(evidence, facts->first_attempts)) {
		judge->common_signature = attempt->signature;
		actions |= JUDGE_DO_WARN_OF_COMMON_FAILURE;
	}
	if (!facts->waives || !is_ordinary(attempt)) {
		attempt->signature = NO_SIGNATURE;
		return actions;
	}
	if (attempt->process.on_shared_gpu)
		evidence->failed_on_shared_gpu++;
	if (waiver_lets_process_go_on(evidence, attempt->process.on_shared_gpu)) {
		judge->may_waive = true;
		actions |= JUDGE_DO_WAIVE_RESTART;
	}
	return actions;
}

/* What is known of the GPU as the attempt arrives. GPU_UNCHECKED means that the attempt has to wait. */
static enum gpu_finding first_finding(struct ended_attempt *attempt, const struct ledger *ledger, double now)
{
	if (!attempt->gpu)
		return GPU_HEALTHY;
	enum outcome outcome = attempt->seen.outcome;
	enum gpu_finding known = attempt->gpu->finding ? attempt->gpu->finding : attempt->process.gpu;

	/* A test that may have broken the GPU before is under suspicion even when it passes. */
	attempt->is_suspect = ledger->gpu_faults && outcome_is_verdict(outcome);
	if (outcome == OUTCOME_PASSED && !attempt->is_suspect)
		return GPU_HEALTHY;
	if (attempt->is_stuck)
		return GPU_HELD_BY_PROCESS;
	if (known == GPU_UNSOUND && !attempt->gpu->finding && judge_needs_own_check(attempt))
		return GPU_UNCHECKED;
	if (known != GPU_HEALTHY)
		return known;
	if (outcome_is_unresolved(outcome) || attempt->is_suspect)
		return GPU_UNCHECKED;
	/* A skip in a young process waits too, but only until a reset during the process's start would have shown. */
	attempt->needs_no_check = true;
	return may_hide_gpu_trouble(outcome) && now < attempt->process.young_until ? GPU_UNCHECKED : GPU_HEALTHY;
}

static struct suspicion suspicion_of(const struct queue *queue, const struct ended_attempt *attempt,
				     const struct judge_facts *facts)
{
	struct suspicion suspicion = { .shares_hive = facts->shares_hive,
				       .spans_hives = facts->hive_count > 1,
				       .had_hive = attempt->process.had_hive,
				       .is_known_hazard = queue->nodes[attempt->node].hazard,
				       .watched = facts->hive_watched,
				       .exposure = facts->now - attempt->process.began };
	int faults_with_suspects = 1; /* the present one */

	ARRAY_EACH(node, queue->nodes, queue->node_count) {
		if (node->piece == NO_PIECE || !node->ledger.gpu_faults)
			continue;
		faults_with_suspects += node->ledger.gpu_faults;
		if (node != &queue->nodes[attempt->node])
			suspicion.other_suspects++;
	}
	ARRAY_EACH(faults, facts->hive_faults, facts->hive_count)
		if (*faults > faults_with_suspects)
			suspicion.unexplained_faults += *faults - faults_with_suspects;
	return suspicion;
}

/* Applies the waiver that the attempt's signature has earned. Returns whether the attempt must wait for a sample. */
static bool apply_waiver(const struct judge *judge, struct ended_attempt *attempt, const struct judge_facts *facts)
{
	const struct queue_node *node = &judge->queue->nodes[attempt->node];

	if (!attempt->signature || attempt->finding != GPU_HEALTHY || attempt->waited == WAITED_FOR_SAMPLE ||
	    node->piece == NO_PIECE)
		return false;
	enum waiver waiver = waiver_for(judge_signature(judge, attempt->signature), &node->ledger,
					(struct waiver_facts){ .on_shared_gpu = attempt->process.on_shared_gpu,
							       .is_first_in_process = attempt->process.is_on_first_node,
							       .wants_retries = facts->wants_retries,
							       .has_several_domains = facts->has_several_domains });

	if (waiver != WAIVER_NONE)
		attempt->process.follows_failure = false;
	attempt->is_waived = waiver == WAIVER_AT_ONCE;
	return waiver == WAIVER_AFTER_SAMPLE;
}

static unsigned rule_outside_tests(struct queue *queue, const struct ended_attempt *attempt)
{
	/* Nothing would repeat a failure outside the tests, so it is kept even if no check has come. */
	if (attempt->kind == FAILURE_OUTSIDE_TESTS)
		return attempt->finding == GPU_HEALTHY || attempt->finding == GPU_UNCHECKED ? JUDGE_DO_STORE : 0;
	if (attempt->finding != GPU_HEALTHY)
		return 0;
	return ++queue->suites[attempt->suite].early_deaths >= MOST_EARLY_DEATHS ? JUDGE_DO_FAIL_SUITE : 0;
}

struct ruling judge_rule(struct judge *judge, struct ended_attempt *attempt, const struct judge_facts *facts)
{
	static const struct ledger no_ledger;
	bool is_of_test = attempt->kind == ATTEMPT_OF_TEST;
	const struct ledger *ledger = is_of_test ? &judge->queue->nodes[attempt->node].ledger : &no_ledger;

	if (attempt->waited == NEVER_WAITED) {
		attempt->finding = first_finding(attempt, ledger, facts->now);
		if (attempt->finding == GPU_UNCHECKED) {
			judge_hold_for_check(attempt);
			return (struct ruling){ .actions = JUDGE_DO_HOLD };
		}
	}
	if (!is_of_test)
		return (struct ruling){ .actions = rule_outside_tests(judge->queue, attempt) };
	if (apply_waiver(judge, attempt, facts)) {
		judge_hold_for_sample(judge, attempt);
		return (struct ruling){ .actions = JUDGE_DO_HOLD };
	}
	struct attempt_facts circumstances = { .seen = attempt->seen,
					       .gpu = attempt->finding,
					       .disk_full = attempt->disk_full,
					       .lacked_network = attempt->lacked_network,
					       .had_longest_interval = attempt->had_longest_interval,
					       .began_late = attempt->began_late,
					       .on_shared_gpu = attempt->process.on_shared_gpu,
					       .names_resource = attempt->names_resource,
					       .follows_failure = attempt->process.follows_failure,
					       .gpus_needed = attempt->gpus_needed,
					       .most_gpus = facts->most_gpus };

	if (attempt->finding == GPU_FAILED || attempt->finding == GPU_HELD_BY_PROCESS)
		circumstances.suspicion = suspicion_of(judge->queue, attempt, facts);
	return (struct ruling){ .actions = JUDGE_DO_STORE, .judged = circumstances_judge(ledger, &circumstances) };
}

/*
 * A test that passes after it has failed is evidence for or against the domains that had all its failures. But a
 * failure after other tests may be their doing, and so may a second one, because many retries share a process. So the
 * test must also have failed as the first of its process.
 */
static void weigh_domains(struct queue *queue, const struct ended_attempt *attempt, const struct judge_facts *facts,
			  struct ruling *ruling)
{
	const struct ledger *ledger = &queue->nodes[attempt->node].ledger;

	if (ruling->judged.outcome != OUTCOME_PASSED || !ledger->failed_in || !ledger->failed_first_in_process ||
	    facts->policy.repeat > 1)
		return;
	ruling->faulty = domains_weigh(facts->domains, facts->domain_count,
				       (struct recovery){ .failed_in = ledger->failed_in,
							  .passed_in = attempt->domains,
							  .failures = ledger->counted });
	ruling->actions |= JUDGE_DO_SAVE_RECORD;
	if (!ruling->faulty)
		return;
	ruling->actions |= JUDGE_DO_FENCE_DOMAIN;
	ARRAY_EACH(node, queue->nodes, queue->node_count)
		if (node->piece != NO_PIECE && domains_common(node->ledger.failed_in, ruling->faulty))
			ledger_forgive_failures(&node->ledger);
}

/* An attempt that counts may be the result of a sample, and may establish or withdraw a waiver. */
static void weigh_signature(struct judge *judge, const struct ended_attempt *attempt, struct ruling *ruling)
{
	struct test_evidence *test = &judge->tests[attempt->node];
	int signature = attempt->signature;

	if (test->sample == SAMPLE_DUE)
		test->sample = signature == test->signature ? SAMPLE_AGREES : SAMPLE_DIFFERS;
	if (ruling->judged.outcome == OUTCOME_PASSED && test->signature > 0 &&
	    waiver_withdraw(judge_signature(judge, test->signature))) {
		ruling->actions |= JUDGE_DO_LOG_WITHDRAWAL;
		ruling->signature = test->signature;
	}
	if (!signature || (test->signature && test->signature != signature)) {
		test->signature = SEVERAL_SIGNATURES;
		return;
	}
	test->signature = signature;
	if (ruling->decision.is_verdict &&
	    waiver_note_verdict(judge_signature(judge, signature), &judge->queue->nodes[attempt->node].ledger)) {
		judge->may_waive = true;
		ruling->actions |= JUDGE_DO_LOG_WAIVER;
		ruling->signature = signature;
	}
}

/* What later runs should remember of a test that has its verdict. */
static unsigned lasting_marks(const struct queue_node *node, const struct test_evidence *test,
			      const struct ended_attempt *attempt, const struct ruling *ruling)
{
	struct decision decision = ruling->decision;
	unsigned actions = 0;

	if (ledger_is_hazard(ruling->judged.cause))
		actions |= JUDGE_DO_MARK_HAZARD;
	else if (node->hazard && decision.outcome == OUTCOME_PASSED)
		actions |= JUDGE_DO_CLEAR_HAZARD;
	if (node->ledger.shared_gpu_voids && attempt->has_duration && decision.outcome != OUTCOME_MISSED &&
	    !decision.flaky && decision.outcome != test->outcome_on_shared_gpu)
		actions |= JUDGE_DO_MARK_NEEDS_OWN_GPU;
	return actions;
}

/*
 * The circuit breaker counts tests that ran one after another. Where retries come last, it goes by first attempts: the
 * verdicts would come a whole pass late, and would make neighbours of all the tests that crashed.
 */
static void watch_streak(const struct judge *judge, const struct ended_attempt *attempt,
			 const struct judge_facts *facts, struct ruling *ruling)
{
	const struct ledger *ledger = &judge->queue->nodes[attempt->node].ledger;
	bool is_first = outcome_is_verdict(ruling->judged.outcome) && ledger->counted == 1;
	bool is_watched = facts->retries_last && facts->policy.repeat == 1 ? is_first : ruling->decision.is_verdict;
	enum outcome outcome = ruling->decision.is_verdict ? ruling->decision.outcome : ruling->judged.outcome;

	if (!facts->streak || !is_watched || outcome == OUTCOME_MISSED || !attempt->has_duration)
		return;
	struct streak before = *facts->streak;
	int trips_before = *facts->trips;

	ruling->trip = breaker_step(facts->streak, &facts->limits, ledger, judge->tests[attempt->node].precedent,
				    facts->printed_stop_pattern);
	if (outcome == OUTCOME_PASSED)
		*facts->trips = 0;
	if (ruling->trip && breaker_halts(&facts->limits, ++*facts->trips))
		ruling->actions |= JUDGE_DO_HALT;
	if (ruling->trip || *facts->trips != trips_before || facts->streak->aborts != before.aborts ||
	    facts->streak->timeouts != before.timeouts)
		ruling->actions |= JUDGE_DO_SAVE_RECORD;
}

struct ruling judge_count(struct judge *judge, const struct ended_attempt *attempt, struct judged judged,
			  const struct judge_facts *facts)
{
	struct queue_node *node = &judge->queue->nodes[attempt->node];
	struct test_evidence *test = &judge->tests[attempt->node];
	struct retry_policy policy = { .retries = attempt->is_waived ? 0 : facts->policy.retries,
				       .repeat = facts->policy.repeat,
				       .cuts_costly_repeats = facts->policy.cuts_costly_repeats };
	struct ruling ruling = { .judged = judged };

	if (judged.outcome == OUTCOME_FAILED && judged.cause == CAUSE_GPU_FAULT)
		ruling.explained_faults = node->ledger.gpu_faults + 1;
	ledger_note_domains(&node->ledger, judged, attempt->domains, attempt->process.is_on_first_node);
	weigh_domains(judge->queue, attempt, facts, &ruling);
	ruling.decision = ledger_apply(&node->ledger, policy, judged, attempt->row);
	if (judged.cause == CAUSE_SHARED_GPU) {
		test->outcome_on_shared_gpu = attempt->seen.outcome;
		test->signature_on_shared_gpu = attempt->signature;
	}
	if (outcome_is_verdict(judged.outcome))
		weigh_signature(judge, attempt, &ruling);
	if (!ruling.decision.is_verdict && outcome_is_failure(judged.outcome) && facts->retries_last &&
	    node->ledger.counted == 1)
		ruling.actions |= JUDGE_DO_FLAG_FAILURE;
	if (node->piece == NO_PIECE) /* The test was excluded while it ran. */
		return ruling;
	if (ruling.decision.is_verdict)
		ruling.actions |= JUDGE_DO_CLOSE | lasting_marks(node, test, attempt, &ruling);
	else
		ruling.actions |= JUDGE_DO_REQUEUE;
	watch_streak(judge, attempt, facts, &ruling);
	return ruling;
}
