#include "daemon/core/appetite.h"

#include "daemon/core/claim.h"

bool appetite_wants_more(const struct appetite *appetite)
{
	if (appetite->nothing_fits || appetite->held >= appetite->wanted)
		return false;
	if (!appetite->queue || appetite->needs_other_site)
		return appetite->needs_other_site || appetite->phase <= RUN_FREEZING;
	return appetite->held / appetite->per_job * appetite->jobs < appetite->queue->open &&
	       claim_would_succeed(appetite->queue, appetite->start_cost);
}

bool appetite_keeps(const struct appetite *appetite, bool is_in_use, bool is_pending)
{
	const struct queue *queue = appetite->queue;

	if (appetite->held >= appetite->wanted)
		return false;
	if (!queue || is_in_use)
		return true;
	if (appetite->nothing_fits)
		return false;
	/* While others have nodes that are not leased yet, a share of those may still come its way. */
	return is_pending ? claim_would_succeed(queue, appetite->start_cost)
			  : queue->open * queue->repeat > queue->leased;
}
