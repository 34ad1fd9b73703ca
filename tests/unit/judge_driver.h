/* judge_driver.h - drives the judge as the engine does, for the tests of its rules. */
#pragma once

#include "daemon/core/judge.h"
#include "tests/unit/unit.h"

enum { TESTS = 64, ATTEMPTS = 256, COMMON = 1, OTHER = 2 };

static struct {
	struct queue queue;
	struct judge judge;
	struct gpu_watch gpu;
	struct judge_facts facts;
	struct streak streak;
	struct domain_evidence evidence[2]; /* of the GPUs whose sets are 1 and 2 */
	struct known_domain domains[2];
	int trips, count;
	struct ended_attempt attempts[ATTEMPTS];
	struct ruling rulings[TESTS]; /* the latest about each test */
	unsigned arrival;             /* what judge_arrive last returned */
} the;

static inline int begin(void **state)
{
	the = (__typeof__(the)){ .judge.queue = &the.queue };
	the.facts = (struct judge_facts){ .now = 100,
					  .policy = { .retries = 2, .repeat = 1 },
					  .waives = true,
					  .hive_count = 1,
					  .hive_watched = 100,
					  .domains = the.domains,
					  .domain_count = ARRAY_LEN(the.domains),
					  .streak = &the.streak,
					  .trips = &the.trips };
	for (size_t gpu = 0; gpu < ARRAY_LEN(the.domains); gpu++)
		the.domains[gpu] = (struct known_domain){ .set = device_bit(gpu), .evidence = &the.evidence[gpu] };
	for (int test = 0; test < TESTS; test++) {
		queue_add(&the.queue, 0, -1, false);
		judge_add_test(&the.judge);
	}
	assert_int_equal(judge_add_signature(&the.judge), COMMON);
	assert_int_equal(judge_add_signature(&the.judge), OTHER);
	queue_arrange(&the.queue, the.facts.policy, false);
	return 0;
}

static inline int end(void **state)
{
	judge_abandon_samples(&the.judge);
	judge_drop(&the.judge);
	queue_drop(&the.queue);
	return 0;
}

static inline void restart(void)
{
	end(NULL);
	begin(NULL);
}

static inline struct ledger *ledger_of(int test)
{
	return &the.queue.nodes[test].ledger;
}

static inline struct ruling settle(struct ended_attempt *attempt)
{
	struct ruling ruling = judge_rule(&the.judge, attempt, &the.facts);

	if (attempt->kind == ATTEMPT_OF_TEST && ruling.actions == JUDGE_DO_STORE)
		ruling = judge_count(&the.judge, attempt, ruling.judged, &the.facts);
	if (ruling.actions & JUDGE_DO_CLOSE)
		queue_close(&the.queue, attempt->node);
	the.rulings[attempt->node] = ruling;
	return ruling;
}

static inline int settle_all(struct ended_attempt *released)
{
	int count = 0;

	LIST_EACH(attempt, released) {
		settle(attempt);
		count++;
	}
	return count;
}

static inline struct ruling submit(int test, enum outcome outcome, struct ended_attempt details)
{
	assert_true(the.count < ATTEMPTS);
	struct ended_attempt *attempt = &the.attempts[the.count++];

	*attempt = details;
	attempt->node = test;
	attempt->row = the.count;
	attempt->seen.outcome = outcome;
	attempt->has_duration = true;
	the.arrival = judge_arrive(&the.judge, attempt, &the.facts);
	return settle(attempt);
}

/* An attempt on the cpu, or on the GPU. The further arguments are its fields. */
#define REPORT(test, outcome, ...) submit(test, OUTCOME_##outcome, (struct ended_attempt){ .batch = 1, __VA_ARGS__ })
#define ON_GPU(test, outcome, ...) REPORT(test, outcome, .gpu = &the.gpu, __VA_ARGS__)
#define FRESH .process.is_on_first_node = true
#define YOUNG .process.young_until = 110

#define assert_judged(result, expected_outcome, expected_cause)                                                        \
	do {                                                                                                           \
		struct ruling got = (result);                                                                          \
		assert_int_not_equal(got.actions, JUDGE_DO_HOLD);                                                      \
		assert_int_equal(got.judged.outcome, OUTCOME_##expected_outcome);                                      \
		assert_int_equal(got.judged.cause, CAUSE_##expected_cause);                                            \
	} while (0)
#define assert_held(ruling) assert_int_equal((ruling).actions, JUDGE_DO_HOLD)
#define assert_does(ruling, action) assert_true((ruling).actions &JUDGE_DO_##action)
#define assert_does_not(ruling, action) assert_false((ruling).actions &JUDGE_DO_##action)

static inline struct gpu_step tick(double neighbours_failed_since)
{
	return judge_gpu_step(
		&the.gpu, WATCH_TICK,
		(struct gpu_facts){ .now = the.facts.now, .neighbours_failed_since = neighbours_failed_since });
}

/* Returns how many attempts the event releases. */
static inline int watch(enum gpu_event event)
{
	return settle_all(judge_gpu_step(&the.gpu, event, (struct gpu_facts){ .now = the.facts.now }).released);
}

static inline int pass_check(void)
{
	watch(WATCH_CHECK_BEGAN);
	watch(WATCH_CHECK_PASSED);
	return settle_all(tick(INFINITY).released);
}

/* A case that begins with a new judge. */
#define JUDGED(name) cmocka_unit_test_setup_teardown(name, begin, end)
