#include "daemon/core/claim.h"
#include "daemon/core/demand.h"
#include "tests/unit/unit.h"

static const device_set TWO_HIVES[] = { 0x0f, 0x0f, 0x0f, 0x0f, 0xf0, 0xf0, 0xf0, 0xf0 };
static const struct retry_policy NO_RETRIES = { .repeat = 1 };

/* A run that may use all of 8 GPUs. */
struct host {
	struct queue queue;
	struct held_job jobs[8];
	double last_held[MAX_GPUS + 1];
	struct demand demand;
	struct packing packing;
};
static struct host the;

static int set_up(void **state)
{
	the = (struct host){ .queue.limits = { .usual = 1, .most = 8, .most_after_skip = 8 },
			     .demand = { .phase = RUN_LOADED,
					 .queue = &the.queue,
					 .start_cost = 1,
					 .jobs = 1,
					 .time_left = INFINITY,
					 .now = 1000,
					 .last_held = the.last_held },
			     .packing = { .jobs = the.jobs, .most_gpus = 8, .hives = TWO_HIVES, .reach = 0xff } };
	return 0;
}

static int tear_down(void **state)
{
	queue_drop(&the.queue);
	return 0;
}

static void add_file(int gpus, int tests, double seconds)
{
	for (int suite = (int)the.queue.suite_count; tests--;) {
		int node = queue_add(&the.queue, suite, seconds, false);

		the.queue.nodes[node].gpus = (unsigned char)gpus;
	}
}

static struct packing_plan plan(void)
{
	demand_assess(&the.demand, &the.packing);
	return packing_plan(&the.packing);
}

static int claim(int width, int owner)
{
	return claim_piece(&the.queue, &(struct claim){ .owner = owner,
							.width = width,
							.slots = 8 / width,
							.start_cost = 1,
							.time_left = INFINITY,
							.warm_suite = -1 });
}

static void start_job(device_set devices)
{
	int width = device_count(devices);

	the.jobs[the.packing.job_count++] = (struct held_job){ .width = width, .devices = devices, .use = JOB_AT_WORK };
	assert_int_not_equal(claim(width, (int)the.packing.job_count), NO_PIECE);
}

static void start_planned_jobs(void)
{
	for (struct packing_plan next; (next = plan()).devices;)
		start_job(next.devices);
}

static void ask_for_gpus(int node, int gpus)
{
	ledger_apply(&the.queue.nodes[node].ledger, NO_RETRIES,
		     (struct judged){ .outcome = OUTCOME_VOID, .cause = (enum cause)(CAUSE_NEEDS_GPUS + gpus) }, 1);
	queue_requeue(&the.queue, node);
}

static int width_of(int node)
{
	return the.queue.pieces[the.queue.nodes[node].piece].width;
}

static device_set kept_devices(void)
{
	device_set kept = 0;

	ARRAY_EACH(job, the.jobs, the.packing.job_count)
		kept |= job->is_kept ? job->devices : 0;
	return kept;
}

TEST(a_slot_gets_only_tests_of_its_width_which_follow_skips_and_limits)
{
	add_file(0, 4, 1);
	the.queue.nodes[1].gpus = 16;
	queue_arrange(&the.queue, NO_RETRIES, false);
	ask_for_gpus(2, 4);
	assert_true(width_of(0) == 1 && width_of(1) == 8 && width_of(2) == 4 && width_of(3) == 1);
	assert_int_equal(claim(2, 1), NO_PIECE);
	int narrow = claim(1, 1);

	assert_int_equal(the.queue.pieces[narrow].open, 2);
	queue_limit_widths(&the.queue, (struct width_limits){ .usual = 2, .most = 6, .most_after_skip = 3 });
	assert_true(width_of(0) == 1 && width_of(1) == 6 && width_of(2) == 2 && the.queue.pieces[narrow].has_old_width);
	queue_release(&the.queue, narrow);
	assert_int_equal(queue_open_widths(&the.queue), width_bit(2) | width_bit(6));
	assert_int_equal(the.queue.pieces[claim(2, 1)].open, 3);
}

TEST(a_narrow_serial_test_and_a_wide_deferred_file_do_not_wait_for_each_other)
{
	queue_add(&the.queue, 0, 1, true);
	add_file(2, 3, 1);
	queue_arrange(&the.queue, NO_RETRIES, true);
	queue_defer_suite(&the.queue, 1);
	assert_int_equal(claim(2, 1), NO_PIECE);
	assert_int_not_equal(claim(1, 1), NO_PIECE);
}

TEST(the_widest_go_first_each_in_one_hive_and_narrow_work_fills_the_gaps)
{
	add_file(1, 100, 10);
	add_file(2, 1, 100);
	add_file(3, 1, 100);
	queue_arrange(&the.queue, NO_RETRIES, false);
	start_planned_jobs();
	assert_int_equal(the.packing.job_count, 5);
	assert_true(the.jobs[0].devices == 0x07 && the.jobs[1].devices == 0x30 && kept_devices() == 0xff);
}

TEST(a_job_spans_hives_only_if_none_in_reach_could_hold_it)
{
	add_file(3, 100, 10);
	add_file(2, 100, 10);
	queue_arrange(&the.queue, NO_RETRIES, false);
	the.packing.reach = 0x33;
	assert_int_equal(plan().devices, 0x13);
	the.packing.reach = 0xff;
	start_planned_jobs();
	assert_int_equal(kept_devices(), 0x77);
}

TEST(narrow_jobs_make_way_in_one_hive_but_not_again_at_once)
{
	add_file(1, 1000, 1);
	queue_arrange(&the.queue, NO_RETRIES, false);
	start_planned_jobs();
	ask_for_gpus(0, 4);
	the.last_held[4] = the.demand.now - 5;
	assert_true(!plan().awaited && kept_devices() == 0xff);
	the.demand.now += 60;
	the.jobs[6].use = JOB_LEAVING;
	struct packing_plan waiting = plan();

	assert_true(!waiting.width && waiting.awaited == 0xf0 && kept_devices() == 0x0f);
	the.packing.job_count = 4;
	assert_int_equal(plan().devices, 0xf0);
}

TEST(no_job_is_stopped_for_one_that_cannot_begin)
{
	add_file(1, 2, 100);
	add_file(8, 1, 100);
	queue_arrange(&the.queue, NO_RETRIES, false);
	the.packing.reach = 0x7f;
	start_planned_jobs();
	struct packing_plan lacking = plan();

	assert_true(lacking.width == 8 && !lacking.devices && device_count(kept_devices()) == 2);
	the.packing.reach = 0xff;
	the.demand.time_left = 50;
	assert_true(!plan().awaited && device_count(kept_devices()) == 2);
	assert_false(demand_nothing_fits(&the.queue, width_bit(8)));
	assert_true(demand_nothing_fits(&the.queue, width_bit(8) | width_bit(1)));
	the.demand.time_left = INFINITY;
	assert_true(plan().awaited == 0xff && !kept_devices());
}

TEST(a_wide_file_that_was_deferred_comes_after_the_narrow_ones)
{
	add_file(8, 2, 1);
	add_file(1, 1, 1);
	queue_arrange(&the.queue, NO_RETRIES, false);
	queue_defer_suite(&the.queue, 0);
	assert_int_equal(plan().width, 1);
	queue_close(&the.queue, 2);
	assert_int_equal(plan().width, 8);
}

TEST(a_run_of_one_job_at_a_time_leaves_the_gaps)
{
	add_file(1, 100, 10);
	add_file(2, 100, 10);
	queue_arrange(&the.queue, NO_RETRIES, false);
	the.packing.one_at_a_time = true;
	start_planned_jobs();
	assert_int_equal(kept_devices(), 0x03);
}

TEST(the_forecast_counts_the_gpus_that_each_test_takes)
{
	add_file(1, 80, 1);
	add_file(4, 80, 1);
	queue_arrange(&the.queue, NO_RETRIES, false);
	assert_near(160 / demand_jobs_at_once(&the.queue, 8, 1), 50, 1e-6);
	assert_near(160 / demand_jobs_at_once(&the.queue, 7, 1), 80, 1e-6);
}

#define HOST_CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
RUN(HOST_CASE(a_slot_gets_only_tests_of_its_width_which_follow_skips_and_limits),
    HOST_CASE(a_narrow_serial_test_and_a_wide_deferred_file_do_not_wait_for_each_other),
    HOST_CASE(the_widest_go_first_each_in_one_hive_and_narrow_work_fills_the_gaps),
    HOST_CASE(a_job_spans_hives_only_if_none_in_reach_could_hold_it),
    HOST_CASE(narrow_jobs_make_way_in_one_hive_but_not_again_at_once),
    HOST_CASE(no_job_is_stopped_for_one_that_cannot_begin),
    HOST_CASE(a_wide_file_that_was_deferred_comes_after_the_narrow_ones),
    HOST_CASE(a_run_of_one_job_at_a_time_leaves_the_gaps), HOST_CASE(the_forecast_counts_the_gpus_that_each_test_takes))
