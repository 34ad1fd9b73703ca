#include "daemon/core/peer_health.h"

#include <math.h>

/* Times are rounded on their way. */
static const double ROUNDING = 0.01, OLDEST_FENCE = 24 * 3600, LONGEST_DISTRUST = 3600;

struct peer_health peer_health_believed(struct peer_health said, double now)
{
	struct peer_health news = { .passed_at = said.passed_at <= now + ROUNDING ? said.passed_at : 0 };

	if (said.fenced_at <= now + ROUNDING && said.fenced_at > now - OLDEST_FENCE) {
		news.fenced_at = said.fenced_at;
		news.distrusted_until = fmin(said.distrusted_until, said.fenced_at + LONGEST_DISTRUST);
	}
	return news;
}

bool peer_health_fence_stands(struct peer_health news, double passed_at, double now)
{
	return news.fenced_at > 0 &&
	       (now < news.distrusted_until || passed_at <= fmax(news.fenced_at, news.distrusted_until));
}
