#include "daemon/core/loan.h"

static device_set with_prospect(const enum prospect *prospects, device_set among, enum prospect prospect)
{
	device_set found = 0;

	for (size_t i = 0; i < 8 * sizeof among; i++)
		if ((among & device_bit(i)) && prospects[i] == prospect)
			found |= device_bit(i);
	return found;
}

struct loan_plan loan_plan(const enum prospect *prospects, device_set eligible, int wanted, device_set recalled)
{
	device_set idle = with_prospect(prospects, eligible, PROSPECT_FREE),
		   own = with_prospect(prospects, eligible, PROSPECT_OWN),
		   lent = with_prospect(prospects, eligible, PROSPECT_LENT), chosen = 0;
	/* GPUs that were recalled before are preferred, so that no further campaign has to stop its processes. */
	const device_set by_preference[] = { idle, with_prospect(prospects, eligible, PROSPECT_SOON),
					     (own | lent) & recalled, own, lent };

	for (size_t rank = 0; rank < ARRAY_LEN(by_preference); rank++)
		for (size_t i = 0; i < 8 * sizeof eligible && __builtin_popcountll(chosen) < wanted; i++)
			chosen |= by_preference[rank] & device_bit(i);
	/* No campaign is stopped for a loan that could not begin anyway. */
	if (__builtin_popcountll(chosen) < wanted)
		return (struct loan_plan){ .awaited = with_prospect(prospects, eligible, PROSPECT_WITHHELD) };
	return (struct loan_plan){ .take = chosen & ~idle ? 0 : chosen, .recalled = chosen };
}
