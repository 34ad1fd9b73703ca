#include "daemon/core/demand.h"

#include "common/mem.h"
#include "daemon/core/claim.h"

static const double WAIT_FOR_DOMAIN = 30;
/* Stopping jobs for a wider one leaves GPUs idle, so it must be rare in comparison with the start of a process. */
static const double SHORTEST_PATIENCE = 10, STARTS_OF_PATIENCE = 60;

bool demand_is_mixed(const struct queue *queue, const struct packing *packing)
{
	width_set widths = queue ? queue_open_widths(queue) : 0;

	ARRAY_EACH(job, packing->jobs, packing->job_count)
		widths |= width_bit(job->width);
	return queue && __builtin_popcountll(widths) > 1;
}

static bool is_idle(const struct held_job *job)
{
	return job->use == JOB_UNUSED || job->use == JOB_STANDING_BY;
}

/* The run takes all the GPUs that it may, so that they are checked and have spares by the time the tests are known. */
static void assess_before_queue(const struct demand *demand, struct packing *packing)
{
	bool is_discovering = demand->phase <= RUN_FREEZING;

	ARRAY_EACH(job, packing->jobs, packing->job_count)
		if (is_idle(job))
			job->use = is_discovering && job->width != demand->discovery_width ? JOB_UNUSED : JOB_HAS_WORK;
	if (is_discovering && !demand->out_of_time)
		packing->widths[demand->discovery_width].more = packing->most_gpus;
}

/* How many jobs of this width, beside those at work, would find tests to run. */
static int count_openings(const struct demand *demand, int width, int at_work)
{
	struct queue *queue = demand->queue;
	struct claim claim = {
		.width = width, .start_cost = demand->start_cost, .time_left = demand->time_left, .warm_suite = -1
	};
	int slots;

	if (demand->out_of_time & width_bit(width))
		return 0;
	/* The narrowest jobs take GPUs from no others, so they may be begun on the chance that a piece is split. */
	if (queue_open_widths(queue) & (width_bit(width) - 1))
		slots = claim_count_openings(queue, &claim, demand->jobs);
	else if (claim_would_succeed(queue, &claim))
		slots = (int)fmax(queue->widths[width].open - at_work * demand->jobs, 0);
	else
		return 0;
	return (slots + demand->jobs - 1) / demand->jobs;
}

/*
 * While other slots have tests that are not leased yet, an idle job may still get a share of them. It must not wait for
 * tests that are held back for those of another width, since those may need its GPUs.
 */
static bool may_get_share(const struct demand *demand, int width, int at_work)
{
	const struct queue *queue = demand->queue;

	return !(demand->out_of_time & width_bit(width)) &&
	       queue->widths[width].open * queue->repeat > queue->widths[width].leased &&
	       (at_work || queue_open_widths(queue) == width_bit(width));
}

/*
 * A width may have narrower jobs stopped for as many jobs as it can keep busy for a good while. With less work it still
 * gets one, but not soon after its last. So tests that ask for more GPUs one after another are run together.
 */
static int count_entitled(const struct demand *demand, int width)
{
	double patience = fmax(SHORTEST_PATIENCE, STARTS_OF_PATIENCE * demand->start_cost);
	double seconds = claim_seconds_of_width(demand->queue, width, demand->start_cost) / demand->jobs;
	bool has_waited = demand->last_held[width] <= 0 || demand->now >= demand->last_held[width] + patience;

	return (int)fmin(fmax(has_waited, seconds / patience), MAX_SLOTS);
}

static void assess_width(const struct demand *demand, struct packing *packing, int width)
{
	int at_work = 0, idle = 0, room = packing->most_gpus;

	ARRAY_EACH(job, packing->jobs, packing->job_count) {
		at_work += job->width == width && job->use == JOB_AT_WORK;
		idle += job->width == width && is_idle(job);
		room -= job->width >= width && job->use == JOB_AT_WORK ? job->width : 0;
	}
	/* Looking for openings may walk the tests, so it is left out where the answer would change nothing. */
	int openings = idle || room >= width ? count_openings(demand, width, at_work) : 0;

	/* The second job must be kept once it is there, even if the first is idle and would seem to be enough. */
	bool needs_second = demand->needs_second & ~demand->out_of_time & width_bit(width);

	if (needs_second)
		openings = (int)fmax(openings, 2 - at_work);
	ARRAY_EACH(job, packing->jobs, packing->job_count) {
		if (job->width != width || !is_idle(job))
			continue;
		if (openings-- > 0)
			job->use = JOB_HAS_WORK;
		else if (!may_get_share(demand, width, at_work))
			job->use = JOB_UNUSED;
	}
	int more = (int)fmax(openings, 0);
	bool has_narrower = queue_open_widths(demand->queue) & (width_bit(width) - 1);
	int entitled = more && has_narrower ? (int)fmax(count_entitled(demand, width), needs_second ? 2 : 0) : 0;

	packing->widths[width] = (struct width_demand){ .more = more, .entitled = entitled };
}

void demand_assess(const struct demand *demand, struct packing *packing)
{
	if (!demand->queue) {
		assess_before_queue(demand, packing);
		return;
	}
	ARRAY_EACH(job, packing->jobs, packing->job_count)
		if (is_idle(job) && !demand->queue->widths[job->width].open)
			job->use = JOB_UNUSED;
	for (int width = 1; width <= demand->queue->limits.most; width++)
		if (demand->queue->widths[width].open)
			assess_width(demand, packing, width);
}

bool demand_nothing_fits(const struct queue *queue, width_set out_of_time)
{
	for (size_t i = 0; out_of_time && i < queue->piece_count; i++) {
		const struct piece *piece = &queue->pieces[i];

		if (!(out_of_time & width_bit(piece->width)) && (piece->owner || queue_offers(queue, piece)))
			return false;
	}
	return out_of_time != 0;
}

/* Narrower jobs fill the gaps that wider ones leave, but the jobs of one width cannot fill their own. */
double demand_jobs_at_once(const struct queue *queue, int gpus, double start_cost)
{
	double seconds = 0, gpu_seconds = 0, longest = 0;

	for (int width = 1; width <= queue->limits.most; width++) {
		double own = queue->widths[width].open ? claim_seconds_of_width(queue, width, start_cost) : 0;

		seconds += own;
		gpu_seconds += own * width;
		longest = fmax(longest, own / fmax(1, floor((double)gpus / width)));
	}
	return seconds > 0 ? fmax(1, seconds / fmax(longest, gpu_seconds / gpus)) : 1;
}

bool demand_awaits_other_domain(enum wait_reason wait_reason, double passed_over_since, double now)
{
	return wait_reason <= WAIT_REASON_UNKNOWN &&
	       (passed_over_since == 0 || now < passed_over_since + WAIT_FOR_DOMAIN);
}
