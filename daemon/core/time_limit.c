#include "daemon/core/time_limit.h"

#include "common/mem.h"

/* A bad build has more retries than any limit could hold, so they get at most this share of it. */
static const double SHARE_FOR_RETRIES = 0.2;
/* The tests that are running must end first, and a failure often takes longer than the test's history says. */
static const double MARGIN_FOR_RETRIES = 2;

struct time_limit time_limit_of(double seconds, double submitted)
{
	struct opening opening = { .opens = submitted, .closes = seconds > 0 ? submitted + seconds : INFINITY };

	return (struct time_limit){ .seconds = seconds,
				    .ends = opening.closes,
				    .stop = stop_before_close(opening, CAUSE_TIME_LIMIT) };
}

double time_limit_timeout(const struct time_limit *limit, double usual, double now)
{
	return limit->seconds > 0 ? fmin(usual, fmax(limit->stop.at - now, 0)) : usual;
}

bool time_limit_is_untried(const struct queue *queue, int index)
{
	const struct queue_node *node = &queue->nodes[index];

	return node->piece != NO_PIECE && !node->leased && !node->pending && !node->ledger.recorded;
}

bool time_limit_passes_over(const struct time_limit *limit, const struct queue *queue, int node, double now)
{
	/* One hang makes the whole run seem slow, and must not cost the other tests their turn. */
	double expected = queue->nodes[node].history * fmin(queue_history_scale(queue), 1);

	return time_limit_is_untried(queue, node) && expected > 0 && expected > limit->stop.at - now;
}

double time_limit_earliest_retries(const struct time_limit *limit)
{
	return limit->stop.at - SHARE_FOR_RETRIES * limit->seconds;
}

double time_limit_retries_at(const struct time_limit *limit, const struct queue *queue, double start_cost, int slots)
{
	double seconds = 0, longest = 0;

	if (queue->repeat > 1)
		return INFINITY;
	ARRAY_EACH(node, queue->nodes, queue->node_count) {
		if (node->piece == NO_PIECE || node->leased || !node->ledger.recorded)
			continue;
		double each = node->history >= 0 ? node->history : queue_suite_pace(queue, node->suite, start_cost);
		int attempts = node->ledger.counted ? queue->retries + 1 - node->ledger.counted : 1;
		double own = fmax(attempts, 1) * (start_cost + each);

		seconds += own;
		longest = fmax(longest, own);
	}
	if (seconds <= 0)
		return INFINITY;
	return fmax(limit->stop.at - MARGIN_FOR_RETRIES * fmax(seconds / fmax(slots, 1), longest),
		    time_limit_earliest_retries(limit));
}

struct decision time_limit_verdict(const struct ledger *ledger, int repeat, long doubted, enum cause doubt)
{
	struct decision so_far = { .is_verdict = ledger->counted > 0,
				   .flaky = repeat > 1 && ledger->mixed,
				   .outcome = (enum outcome)ledger->leading_outcome,
				   .attempt = ledger->leading_attempt };

	if (!doubted || (so_far.is_verdict && outcome_is_unresolved(so_far.outcome)))
		return so_far;
	/* Where the GPU is known to have been at fault, the test is neither cleared nor blamed. */
	bool stands = doubt == CAUSE_UNCHECKED || doubt == CAUSE_SHARED_GPU || doubt == CAUSE_USED_PROCESS;

	return (struct decision){ .is_verdict = true,
				  .flaky = so_far.is_verdict && stands,
				  .outcome = stands ? OUTCOME_FAILED : OUTCOME_MISSED,
				  .attempt = doubted };
}
