#include "daemon/core/tuning.h"

#include <math.h>

static const double SHORTEST_PERIOD = 2, LEAST_GAIN = 1.1, MOST_STRETCH = 2, FULL = 0.9, OVERLOADED = 0.98;
enum { FIRST_JOBS = 2, STARTS_IN_A_PERIOD = 3, NODES_PER_JOB = 3, PERIODS_TO_HOLD = 10, NODES_PER_LARGE_ONE = 50 };

bool tuning_is_due(const struct tuning *tuning, const struct tuning_counts *counts, double start_cost)
{
	bool has_evidence = counts->finished - tuning->since.finished >= NODES_PER_JOB * tuning->jobs ||
			    counts->oversubscribed > tuning->since.oversubscribed;

	return tuning->since.time <= 0 ||
	       (has_evidence &&
		counts->time - tuning->since.time >= fmax(SHORTEST_PERIOD, STARTS_IN_A_PERIOD * start_cost));
}

void tuning_restart_period(struct tuning *tuning)
{
	tuning->since.time = 0;
	tuning->jobs_before = 0;
}

static struct tuning_counts difference(struct tuning_counts now, struct tuning_counts then)
{
	return (struct tuning_counts){ .time = now.time - then.time,
				       .finished = now.finished - then.finished,
				       .out_of_memory = now.out_of_memory - then.out_of_memory,
				       .oversubscribed = now.oversubscribed - then.oversubscribed,
				       .seconds = now.seconds - then.seconds,
				       .expected_seconds = now.expected_seconds - then.expected_seconds,
				       .cpu_busy = now.cpu_busy - then.cpu_busy,
				       .cpu_all = now.cpu_all - then.cpu_all };
}

/* A few large tests run out of memory beside any other. Those are simply rerun alone, and do not lower the jobs. */
static enum bottleneck trouble_in(const struct tuning *tuning, struct tuning_counts period,
				  const struct tuning_facts *facts)
{
	if (period.oversubscribed)
		return BOTTLENECK_OVERSUBSCRIBED;
	if (period.out_of_memory > 1 + period.finished / NODES_PER_LARGE_ONE)
		return BOTTLENECK_OUT_OF_MEMORY;
	if (period.seconds > MOST_STRETCH * period.expected_seconds + SHORTEST_PERIOD)
		return BOTTLENECK_STRETCHED;
	if (tuning->jobs_before && period.finished / period.time < LEAST_GAIN * tuning->rate_before)
		return BOTTLENECK_NO_GAIN;
	if (period.cpu_busy > OVERLOADED * period.cpu_all && tuning->jobs * facts->devices > facts->cores)
		return BOTTLENECK_CPU;
	return BOTTLENECK_MEASURING;
}

/* How many jobs the resources allow, up to `wanted`. It also finds the resource that allows the fewest. */
static int jobs_that_fit(int jobs, int wanted, struct tuning_counts period, const struct tuning_facts *facts,
			 enum bottleneck *tightest)
{
	const double allowed[] = {
		[BOTTLENECK_MEASURING] = wanted,
		[BOTTLENECK_LIMIT] = facts->most,
		[BOTTLENECK_CPU] = period.cpu_busy > 0 ? jobs * FULL * period.cpu_all / period.cpu_busy : INFINITY,
		/* Half is left to the tests, and half of the rest to spares. */
		[BOTTLENECK_MEMORY] = facts->free_memory > 0 && facts->process_memory > 0
					      ? jobs + facts->free_memory / 4 / facts->process_memory / facts->devices
					      : INFINITY,
		[BOTTLENECK_GPU_MEMORY] =
			facts->gpu_memory_share > 0 ? jobs * FULL / facts->gpu_memory_share : INFINITY,
		[BOTTLENECK_GPU_QUEUES] = facts->contexts ? (double)facts->contexts : INFINITY,
	};

	*tightest = BOTTLENECK_MEASURING;
	for (enum bottleneck bottleneck = BOTTLENECK_LIMIT; bottleneck <= BOTTLENECK_GPU_QUEUES; bottleneck++)
		if (floor(allowed[bottleneck]) < floor(allowed[*tightest]) ||
		    (*tightest == BOTTLENECK_MEASURING && floor(allowed[bottleneck]) == wanted))
			*tightest = bottleneck;
	return (int)fmax(jobs, allowed[*tightest]);
}

static void grow(struct tuning *tuning, struct tuning_counts period, const struct tuning_facts *facts)
{
	int jobs = tuning->jobs;

	tuning->jobs = jobs_that_fit(jobs, 2 * jobs, period, facts, &tuning->bottleneck);
	tuning->jobs_before = tuning->jobs > jobs ? jobs : 0;
	tuning->rate_before = period.finished / period.time;
}

void tuning_observe(struct tuning *tuning, const struct tuning_facts *facts, struct headroom *headroom)
{
	struct tuning_counts period = difference(facts->counts, tuning->since);
	enum bottleneck unused;

	if (tuning->since.time > 0) {
		headroom->seconds += period.time;
		headroom->job_seconds += period.time * jobs_that_fit(1, facts->most, period, facts, &unused);
	}
	*tuning = (struct tuning){ .jobs = 1, .since = facts->counts };
}

int headroom_jobs(struct headroom headroom)
{
	return headroom.seconds > 0 ? (int)(headroom.job_seconds / headroom.seconds + 1e-6) : 0;
}

void tuning_step(struct tuning *tuning, const struct tuning_facts *facts)
{
	struct tuning_counts period = difference(facts->counts, tuning->since);
	bool is_first = tuning->since.time <= 0;

	tuning->since = facts->counts;
	tuning->jobs = (int)fmin(tuning->jobs ? tuning->jobs : FIRST_JOBS, facts->most);
	if (is_first)
		return;
	enum bottleneck trouble = trouble_in(tuning, period, facts);

	if (trouble) {
		tuning->jobs = tuning->jobs_before ? tuning->jobs_before : (int)fmax(1, floor(0.75 * tuning->jobs));
		tuning->jobs_before = 0;
		tuning->bottleneck = trouble;
		tuning->periods_to_hold = trouble == BOTTLENECK_CPU ? 1 : PERIODS_TO_HOLD;
	} else if (tuning->periods_to_hold) {
		tuning->periods_to_hold--;
	} else {
		grow(tuning, period, facts);
	}
}
