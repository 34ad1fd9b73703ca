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

/* The odd large test runs out of memory beside any neighbour, and is simply run alone. */
static enum restraint trouble_in(const struct tuning *tuning, struct tuning_counts period,
				 const struct tuning_facts *facts)
{
	if (period.oversubscribed)
		return RESTRAINT_OVERSUBSCRIBED;
	if (period.out_of_memory > 1 + period.finished / NODES_PER_LARGE_ONE)
		return RESTRAINT_OUT_OF_MEMORY;
	if (period.seconds > MOST_STRETCH * period.expected_seconds + SHORTEST_PERIOD)
		return RESTRAINT_STRETCHED;
	if (tuning->jobs_before && period.finished / period.time < LEAST_GAIN * tuning->rate_before)
		return RESTRAINT_NO_GAIN;
	if (period.cpu_busy > OVERLOADED * period.cpu_all && tuning->jobs * facts->devices > facts->cores)
		return RESTRAINT_CPU;
	return RESTRAINT_MEASURING;
}

/* How many jobs there is room for, up to `wanted`. */
static int find_room(int jobs, int wanted, struct tuning_counts period, const struct tuning_facts *facts,
		     enum restraint *tightest)
{
	const double room[] = {
		[RESTRAINT_MEASURING] = wanted,
		[RESTRAINT_LIMIT] = facts->most,
		[RESTRAINT_CPU] = period.cpu_busy > 0 ? jobs * FULL * period.cpu_all / period.cpu_busy : INFINITY,
		/* Half is left to the tests, and half of the rest to spares. */
		[RESTRAINT_MEMORY] = facts->free_memory > 0 && facts->process_memory > 0
					     ? jobs + facts->free_memory / 4 / facts->process_memory / facts->devices
					     : INFINITY,
		[RESTRAINT_GPU_MEMORY] = facts->gpu_memory_share > 0 ? jobs * FULL / facts->gpu_memory_share : INFINITY,
		[RESTRAINT_GPU_QUEUES] = facts->contexts ? (double)facts->contexts : INFINITY,
	};

	*tightest = RESTRAINT_MEASURING;
	for (enum restraint restraint = RESTRAINT_LIMIT; restraint <= RESTRAINT_GPU_QUEUES; restraint++)
		if (floor(room[restraint]) < floor(room[*tightest]) + !*tightest)
			*tightest = restraint;
	return (int)fmax(jobs, room[*tightest]);
}

static void grow(struct tuning *tuning, struct tuning_counts period, const struct tuning_facts *facts)
{
	int jobs = tuning->jobs;

	tuning->jobs = find_room(jobs, 2 * jobs, period, facts, &tuning->restraint);
	tuning->jobs_before = tuning->jobs > jobs ? jobs : 0;
	tuning->rate_before = period.finished / period.time;
}

void tuning_observe(struct tuning *tuning, const struct tuning_facts *facts, struct headroom *headroom)
{
	struct tuning_counts period = difference(facts->counts, tuning->since);
	enum restraint unused;

	if (tuning->since.time > 0) {
		headroom->seconds += period.time;
		headroom->job_seconds += period.time * find_room(1, facts->most, period, facts, &unused);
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
	enum restraint trouble = trouble_in(tuning, period, facts);

	if (trouble) {
		tuning->jobs = tuning->jobs_before ? tuning->jobs_before : (int)fmax(1, floor(0.75 * tuning->jobs));
		tuning->jobs_before = 0;
		tuning->restraint = trouble;
		tuning->periods_to_hold = trouble == RESTRAINT_CPU ? 1 : PERIODS_TO_HOLD;
	} else if (tuning->periods_to_hold) {
		tuning->periods_to_hold--;
	} else {
		grow(tuning, period, facts);
	}
}
