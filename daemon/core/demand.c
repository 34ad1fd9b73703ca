#include "daemon/core/demand.h"

#include "daemon/core/claim.h"

static const double WAIT_FOR_DOMAIN = 30;

bool demand_wants_more(const struct demand *demand)
{
	if (demand->nothing_fits || demand->held >= demand->wanted)
		return false;
	if (demand->needs_other_domain)
		return true;
	if (!demand->queue)
		return demand->phase <= RUN_FREEZING;
	return demand->held / demand->per_job * demand->jobs < demand->queue->open &&
	       claim_would_succeed(demand->queue, demand->start_cost);
}

bool demand_keeps(const struct demand *demand, bool is_in_use, bool is_pending)
{
	const struct queue *queue = demand->queue;

	if (demand->held >= demand->wanted)
		return false;
	if (!queue || is_in_use)
		return true;
	if (demand->nothing_fits)
		return false;
	/* While other slots have tests that are not leased yet, an idle allocation may still get a share of them. */
	return is_pending ? claim_would_succeed(queue, demand->start_cost)
			  : queue->open * queue->repeat > queue->leased;
}

bool demand_awaits_other_domain(enum wait_reason wait_reason, double passed_over_since, double now)
{
	return wait_reason <= WAIT_REASON_UNKNOWN &&
	       (passed_over_since == 0 || now < passed_over_since + WAIT_FOR_DOMAIN);
}
