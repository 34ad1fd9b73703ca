#include "daemon/core/demand.h"

#include "daemon/core/claim.h"

bool demand_wants_more(const struct demand *demand)
{
	if (demand->nothing_fits || demand->held >= demand->wanted)
		return false;
	if (!demand->queue || demand->needs_other_domain)
		return demand->needs_other_domain || demand->phase <= RUN_FREEZING;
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
	/* While others have nodes that are not leased yet, a share of those may still come its way. */
	return is_pending ? claim_would_succeed(queue, demand->start_cost)
			  : queue->open * queue->repeat > queue->leased;
}
