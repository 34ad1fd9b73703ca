#include "daemon/core/claim.h"
#include "daemon/core/spares.h"
#include "tests/unit/unit.h"

enum { MOST_NODES = 400, MOST_SLOTS = 6 };

static void add_suite(struct queue *queue, int count, double history)
{
	for (int suite = (int)queue->suite_count; count--;)
		queue_add(queue, suite, history, false);
}

static struct piece take(struct queue *queue, int owner, int slots, double start_cost, double time_left)
{
	int piece = claim_piece(queue, &(struct claim){ .owner = owner,
							.slots = slots,
							.start_cost = start_cost,
							.time_left = time_left,
							.warm_suite = -1 });

	return piece == NO_PIECE ? (struct piece){ .suite = -1 } : queue->pieces[piece];
}

TEST(one_slot_goes_in_order_and_several_take_the_longest_first)
{
	for (int slots = 1; slots <= 2; slots++) {
		SCOPED(queue) struct queue queue = { 0 };

		add_suite(&queue, 20, 1);
		add_suite(&queue, 5, 5);
		add_suite(&queue, 10, 1);
		queue_arrange(&queue, (struct retry_policy){ .retries = 2, .repeat = 1 }, false);
		assert_int_equal(take(&queue, 1, slots, 1, INFINITY).suite, slots - 1);
		assert_int_equal(take(&queue, 2, slots, 1, INFINITY).suite, 2 - slots);
	}
}

TEST(only_one_slot_takes_work_that_would_wait_for_the_ports)
{
	SCOPED(queue) struct queue queue = { 0 };
	struct claim claim = { .slots = 3, .start_cost = 1, .time_left = INFINITY, .warm_suite = -1 };

	add_suite(&queue, 20, 9);
	add_suite(&queue, 20, 5);
	add_suite(&queue, 1, 1);
	queue.suites[0].takes_turns = queue.suites[1].takes_turns = true;
	queue_arrange(&queue, (struct retry_policy){ .retries = 2, .repeat = 1 }, false);
	assert_int_equal(claim_count_openings(&queue, &claim, 1), 2);
	assert_int_equal(take(&queue, 1, 3, 1, INFINITY).suite, 0);
	assert_int_equal(take(&queue, 2, 3, 1, INFINITY).suite, 2);
	assert_int_equal(take(&queue, 3, 3, 1, INFINITY).suite, -1);
	for (int node = 0; node < 20; node++)
		queue_close(&queue, node);
	queue_release(&queue, 0);
	assert_int_equal(take(&queue, 3, 3, 1, INFINITY).suite, 1);
}

static void fail_once(struct queue *queue, int node)
{
	ledger_apply(&queue->nodes[node].ledger, (struct retry_policy){ .retries = 2, .repeat = 1 },
		     (struct judged){ .outcome = OUTCOME_FAILED }, node);
	queue_requeue(queue, node);
}

TEST(retries_come_last_and_share_a_process_only_when_there_are_many)
{
	SCOPED(queue) struct queue queue = { .retries_last = true };

	add_suite(&queue, 30, 1);
	queue_arrange(&queue, (struct retry_policy){ .retries = 2, .repeat = 1 }, false);
	for (int node = 0; node < 10; node++)
		fail_once(&queue, node);
	assert_true(queue_needs_fresh_process(&queue, 5));
	fail_once(&queue, 10);
	assert_false(queue_needs_fresh_process(&queue, 5));
	assert_int_equal(take(&queue, 1, 1, 1, INFINITY).cursor, 11);
	assert_int_equal(take(&queue, 1, 1, 1, INFINITY).open, 11);
}

TEST(a_process_that_has_all_files_takes_the_tail_of_another)
{
	SCOPED(queue) struct queue queue = { 0 };

	add_suite(&queue, 40, 1);
	queue_arrange(&queue, (struct retry_policy){ .retries = 2, .repeat = 1 }, false);
	take(&queue, 1, 2, 1, INFINITY);
	for (int node = take(&queue, 2, 2, 1, INFINITY).from; node < 40; node++)
		queue_close(&queue, node);
	int left = queue.open;

	assert_true(claim_more(&queue, 1));
	assert_int_equal(queue.pieces[0].open + queue.pieces[1].open, left);
	assert_in_range(queue_peek(&queue, 1, INFINITY), left / 2, left / 2 + 1);
}

TEST(a_suite_is_split_only_if_that_gains_more_than_a_start)
{
	SCOPED(queue) struct queue queue = { 0 };

	add_suite(&queue, 30, 1);
	queue_arrange(&queue, (struct retry_policy){ .retries = 2, .repeat = 1 }, false);
	take(&queue, 1, 2, 1, INFINITY);
	assert_int_equal(take(&queue, 2, 2, 11, INFINITY).suite, -1);
	struct piece tail = take(&queue, 2, 2, 4, INFINITY);

	assert_true(tail.from == 17 && tail.to == 30);
}

TEST(a_straggler_is_shared_before_shorter_suites_are_begun)
{
	SCOPED(queue) struct queue queue = { 0 };

	add_suite(&queue, 20, 1);
	add_suite(&queue, 50, 2);
	queue_arrange(&queue, (struct retry_policy){ .retries = 2, .repeat = 1 }, false);
	assert_int_equal(take(&queue, 1, 3, 1, INFINITY).suite, 1);
	assert_int_equal(take(&queue, 2, 3, 1, INFINITY).suite, 1);
}

TEST(a_spare_is_started_for_the_suite_that_will_be_shared)
{
	SCOPED(queue) struct queue queue = { 0 };
	struct claim claim = { .owner = 2, .slots = 2, .start_cost = 5, .time_left = INFINITY, .warm_suite = -1 };

	add_suite(&queue, 100, 1);
	add_suite(&queue, 10, 1);
	queue_arrange(&queue, (struct retry_policy){ .retries = 2, .repeat = 1 }, false);
	queue.pieces[0].owner = 1;
	queue.pieces[1].owner = 2;
	assert_true(claim_is_due(&queue, 1, 5) && !claim_is_due(&queue, 0, 5));
	assert_int_equal(claim_likely_share(&queue, 1, &claim), 0);
	assert_int_equal(claim_likely_share(&queue, 0, &claim), -1);
}

TEST(what_would_overrun_is_passed_over_and_an_interrupted_node_goes_first)
{
	SCOPED(queue) struct queue queue = { 0 };

	add_suite(&queue, 1, 500);
	add_suite(&queue, 1, 5);
	add_suite(&queue, 1, 5);
	queue.nodes[2].ledger.was_interrupted = true;
	queue_arrange(&queue, (struct retry_policy){ .retries = 2, .repeat = 1 }, false);
	assert_int_equal(take(&queue, 1, 1, 1, 60).suite, 2);
	assert_int_equal(take(&queue, 1, 1, 1, 60).suite, 1);
	assert_int_equal(take(&queue, 1, 1, 1, 60).suite, -1);
}

TEST(a_deferred_suite_and_then_a_suspect_come_last)
{
	SCOPED(queue) struct queue queue = { 0 };

	add_suite(&queue, 2, -1);
	add_suite(&queue, 2, -1);
	queue.nodes[0].ledger.gpu_faults = 1;
	queue_arrange(&queue, (struct retry_policy){ .retries = 2, .repeat = 1 }, false);
	queue_defer_suite(&queue, 0);
	assert_int_equal(take(&queue, 1, 1, 1, INFINITY).suite, 1);
	assert_false(take(&queue, 1, 1, 1, INFINITY).exclusive);
	struct piece suspect = take(&queue, 1, 1, 1, INFINITY);

	assert_true(suspect.exclusive && suspect.from == 0 && suspect.to == 1);
}

TEST(a_lease_is_small_for_slow_tests_and_leaves_other_slots_their_share)
{
	SCOPED(queue) struct queue queue = { 0 };

	add_suite(&queue, 320, -1);
	queue_arrange(&queue, (struct retry_policy){ .retries = 2, .repeat = 1 }, false);
	assert_int_equal(queue_lease_size(&queue, 0, LEASE_AHEAD, 4), 2);
	queue_report(&queue, 0, 0.0039);
	assert_int_equal(queue_lease_size(&queue, 0, LEASE_AHEAD, 4), 50);
	assert_int_equal(queue_lease_size(&queue, 0, LEASE_MODEST, 4), 10);
	assert_int_equal(queue_lease_size(&queue, 0, LEASE_ONCE, 4), 80);
}

/* The model knows only who holds each node, and which are closed. */
struct model {
	struct queue queue;
	int slots, holder[MOST_NODES], piece[MOST_SLOTS + 1];
	bool closed[MOST_NODES];
};

static void end_batch(struct model *model, int slot)
{
	for (size_t node = 0; node < model->queue.node_count; node++)
		model->holder[node] = model->holder[node] == slot ? 0 : model->holder[node];
	queue_release(&model->queue, model->piece[slot]);
	model->piece[slot] = NO_PIECE;
}

static void run_first_leased(struct model *model, int slot)
{
	int node = 0;

	while (model->holder[node] != slot)
		node++;
	queue_report(&model->queue, node, drand48() * 9);
	model->holder[node] = 0;
	if (below(8)) {
		queue_close(&model->queue, node);
		model->closed[node] = true;
		return;
	}
	end_batch(model, slot);
	model->queue.nodes[node].ledger.gpu_faults = !below(4);
	queue_requeue(&model->queue, node);
}

static void step(struct model *model, int slot)
{
	struct queue *queue = &model->queue;
	int piece = model->piece[slot], reserved;

	if (piece == NO_PIECE) {
		model->piece[slot] = claim_piece(queue, &(struct claim){ .owner = slot,
									 .slots = model->slots,
									 .start_cost = drand48(),
									 .time_left = INFINITY,
									 .warm_suite = below(3) });
		claim_reserve(queue, &(struct claim){ .owner = slot, .slots = model->slots }, &reserved, below(2));
		return;
	}
	int node = queue_lease_size(queue, piece, LEASE_AHEAD, model->slots) ? queue_peek(queue, piece, INFINITY) : -1;

	if (node >= 0) {
		assert_false(model->holder[node] || model->closed[node]);
		assert_int_equal(queue->nodes[node].suite, queue->pieces[piece].suite);
		model->holder[node] = slot;
		queue_lease(queue, node);
	} else if (queue->pieces[piece].leased && below(20)) {
		run_first_leased(model, slot);
	} else {
		end_batch(model, slot);
	}
}

TEST(no_node_is_held_twice_and_each_closes_once)
{
	EACH_SEED(200) {
		struct model model = { .slots = 1 + below(MOST_SLOTS) };

		for (int suite = below(8); suite >= 0; suite--)
			add_suite(&model.queue, 1 + below(MOST_NODES / 8), below(2) ? -1 : drand48() * 9);
		for (size_t node = 0; node < model.queue.node_count; node++)
			model.queue.nodes[node].serial = !below(15);
		queue_arrange(&model.queue, (struct retry_policy){ .retries = 2, .repeat = 1 }, below(2));
		for (int slot = 1; slot <= model.slots; slot++)
			model.piece[slot] = NO_PIECE;
		for (int steps = 0; model.queue.open; steps++) {
			int open = 0, leased = 0;

			assert_true(steps < 100 * MOST_NODES);
			step(&model, 1 + below(model.slots));
			for (size_t node = 0; node < model.queue.node_count; node++) {
				open += !model.closed[node];
				leased += model.holder[node] != 0;
			}
			assert_true(model.queue.open == open && model.queue.leased == leased);
		}
		queue_drop(&model.queue);
	}
}

TEST(spares_go_to_the_next_file_until_failures_come_and_stay_within_memory)
{
	struct spare_facts facts = { .chosen_cap = -1,
				     .cores = 16,
				     .slots_on_host = 1,
				     .memory = 64e9,
				     .process_memory = 1e9,
				     .failure_rate = 0,
				     .retries = 2,
				     .batch_size = 1 << 30,
				     .start_cost = 6 };
	struct upcoming_piece upcoming[] = { { .open = 50, .pace = 0.1, .has_process = true },
					     { .open = 50, .pace = 0.1 } };

	spares_plan(&facts, upcoming, 2);
	assert_true(upcoming[0].wanted == 0 && upcoming[1].wanted == 1);
	facts.failure_rate = 0.5;
	spares_plan(&facts, upcoming, 2);
	assert_true(upcoming[0].wanted == 12 && upcoming[1].wanted == 0);
	facts.memory = 6e9;
	assert_int_equal(spares_cap(&facts), 3);
	facts.chosen_cap = 0;
	assert_int_equal(spares_cap(&facts), 0);
}

RUN(CASE(one_slot_goes_in_order_and_several_take_the_longest_first),
    CASE(only_one_slot_takes_work_that_would_wait_for_the_ports),
    CASE(retries_come_last_and_share_a_process_only_when_there_are_many),
    CASE(a_process_that_has_all_files_takes_the_tail_of_another),
    CASE(a_suite_is_split_only_if_that_gains_more_than_a_start),
    CASE(a_straggler_is_shared_before_shorter_suites_are_begun),
    CASE(a_spare_is_started_for_the_suite_that_will_be_shared),
    CASE(what_would_overrun_is_passed_over_and_an_interrupted_node_goes_first),
    CASE(a_deferred_suite_and_then_a_suspect_come_last),
    CASE(a_lease_is_small_for_slow_tests_and_leaves_other_slots_their_share),
    CASE(no_node_is_held_twice_and_each_closes_once),
    CASE(spares_go_to_the_next_file_until_failures_come_and_stay_within_memory))
