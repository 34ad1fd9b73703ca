#include <math.h>

#include "daemon/core/tuning.h"
#include "tests/unit/unit.h"

/* Nodes take a second. Each job keeps `cores_per_job` busy, and no more than `most_useful` make progress at once. */
struct machine {
	double cores_per_job;
	int most_useful, out_of_memory_above, oversubscribed_above, stretched_above;
	struct tuning_facts facts;
};

static void pass_period(struct machine *machine, int jobs)
{
	struct tuning_counts *counts = &machine->facts.counts;
	int finished = 10 * (machine->most_useful && jobs > machine->most_useful ? machine->most_useful : jobs);

	counts->time += 10;
	counts->finished += finished;
	counts->expected_seconds += finished;
	counts->seconds += machine->stretched_above && jobs > machine->stretched_above ? 3 * finished : finished;
	counts->out_of_memory += machine->out_of_memory_above && jobs > machine->out_of_memory_above ? 5 : 1;
	counts->oversubscribed += machine->oversubscribed_above && jobs > machine->oversubscribed_above;
	counts->cpu_busy += fmin(32, jobs * machine->cores_per_job);
	counts->cpu_all += 32;
}

static void assert_settles(struct machine machine, int jobs, enum bottleneck bottleneck)
{
	struct tuning tuning = { 0 };

	machine.facts.most = 16;
	machine.facts.devices = 1;
	machine.facts.cores = 32;
	for (int period = 0; period < 8; period++) {
		pass_period(&machine, tuning.jobs);
		assert_true(tuning_is_due(&tuning, &machine.facts.counts, 1));
		tuning_step(&tuning, &machine.facts);
	}
	assert_int_equal(tuning.jobs, jobs);
	assert_int_equal(tuning.bottleneck, bottleneck);
}

TEST(jobs_grow_until_something_runs_short)
{
	assert_settles((struct machine){ .cores_per_job = 1 }, 16, BOTTLENECK_LIMIT);
	assert_settles((struct machine){ .cores_per_job = 5 }, 5, BOTTLENECK_CPU);
	assert_settles((struct machine){ .facts.contexts = 6 }, 6, BOTTLENECK_GPU_QUEUES);
	assert_settles((struct machine){ .facts.gpu_memory_share = 0.8 }, 2, BOTTLENECK_GPU_MEMORY);
	assert_settles((struct machine){ .facts = { .free_memory = 3e9, .process_memory = 1e9 } }, 2,
		       BOTTLENECK_MEMORY);
}

TEST(jobs_go_back_when_more_did_harm_or_no_good)
{
	assert_settles((struct machine){ .most_useful = 4 }, 4, BOTTLENECK_NO_GAIN);
	assert_settles((struct machine){ .out_of_memory_above = 5 }, 4, BOTTLENECK_OUT_OF_MEMORY);
	assert_settles((struct machine){ .oversubscribed_above = 3 }, 2, BOTTLENECK_OVERSUBSCRIBED);
	assert_settles((struct machine){ .stretched_above = 8 }, 8, BOTTLENECK_STRETCHED);
}

TEST(a_period_lasts_for_some_starts_and_some_nodes)
{
	struct tuning tuning = { .jobs = 4, .since.time = 100 };

	assert_false(tuning_is_due(&tuning, &(struct tuning_counts){ .time = 120, .finished = 50 }, 8));
	assert_false(tuning_is_due(&tuning, &(struct tuning_counts){ .time = 130, .finished = 5 }, 8));
	assert_true(tuning_is_due(&tuning, &(struct tuning_counts){ .time = 130, .finished = 50 }, 8));
}

TEST(a_run_with_one_job_measures_its_room)
{
	struct machine machine = { .cores_per_job = 5, .facts = { .most = 16, .devices = 1 } };
	struct tuning tuning = { 0 };
	struct headroom headroom = { 0 };

	assert_int_equal(headroom_jobs(headroom), 0);
	for (int period = 0; period < 4; period++) {
		pass_period(&machine, 1);
		tuning_observe(&tuning, &machine.facts, &headroom);
	}
	assert_int_equal(tuning.jobs, 1);
	assert_int_equal(headroom_jobs(headroom), 5);
}

RUN(CASE(a_run_with_one_job_measures_its_room), CASE(jobs_grow_until_something_runs_short),
    CASE(jobs_go_back_when_more_did_harm_or_no_good), CASE(a_period_lasts_for_some_starts_and_some_nodes))
