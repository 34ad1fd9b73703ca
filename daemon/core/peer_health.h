/* peer_health.h - a GPU's health, as other users' daemons report it. Times are by the wall clock. */
#pragma once

#include <stdbool.h>

/* Each is 0 if it does not apply. */
struct peer_health {
	double passed_at;
	double fenced_at;
	double distrusted_until; /* It gave wrong results, so until this time a passed check proves nothing. */
};

/* Drops what cannot be believed of a peer's report: times in the future, an old fence, and a long distrust. */
struct peer_health peer_health_believed(struct peer_health reported, double now);

/* Whether the fence still holds, given that the GPU last passed a check, with any daemon, at `passed_at`. */
bool peer_health_fence_stands(struct peer_health health, double passed_at, double now);
