/* peer_health.h - what a GPU's health is taken to be, from what several daemons say of it. Times are by the wall clock.
 */
#pragma once

#include <stdbool.h>

/* Each is 0 if it does not apply. */
struct peer_health {
	double passed_at;
	double fenced_at;
	double distrusted_until; /* till then a passed check proves nothing */
};

/* What can be believed of another user's word: nothing from the future, no old fence, and no long distrust. */
struct peer_health peer_health_believed(struct peer_health said, double now);

/* Whether its fence outlasts a check that anyone passed then. */
bool peer_health_fence_stands(struct peer_health news, double passed_at, double now);
