/* retention.h - which campaigns are removed by `prune`, or by the --keep of a series. */
#pragma once

#include <stdbool.h>

struct retention {
	long keep;           /* This many of the newest campaigns stay. */
	double ended_before; /* Any that ended later stays. */
	long needed;         /* This one stays, because the next night will be compared with it. */
};

/* `finished` is 0 while the campaign has a live run. `newer` is how many campaigns follow it. */
static inline bool retention_removes(struct retention policy, long campaign, double finished, long newer)
{
	return finished && finished <= policy.ended_before && newer >= policy.keep && campaign != policy.needed;
}
