#include "daemon/core/peer_health.h"

#include <math.h>

/* Peers round the times that they write, so one may lie slightly in the future. */
static const double ROUNDING = 0.01, OLDEST_FENCE = 24 * 3600, LONGEST_DISTRUST = 3600;

struct peer_health peer_health_believed(struct peer_health reported, double now)
{
	struct peer_health health = { .passed_at = reported.passed_at <= now + ROUNDING ? reported.passed_at : 0 };

	if (reported.fenced_at <= now + ROUNDING && reported.fenced_at > now - OLDEST_FENCE) {
		health.fenced_at = reported.fenced_at;
		health.distrusted_until = fmin(reported.distrusted_until, reported.fenced_at + LONGEST_DISTRUST);
	}
	return health;
}

bool peer_health_fence_stands(struct peer_health health, double passed_at, double now)
{
	return health.fenced_at > 0 &&
	       (now < health.distrusted_until || passed_at <= fmax(health.fenced_at, health.distrusted_until));
}
