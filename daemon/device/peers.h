/* peers.h - this host's other daemons: the lock on each GPU, and the bulletins that we exchange with them. */
#pragma once

#include "common/hostlock.h"
#include "daemon/device/peer_status.h"

/* What the others have to do with one GPU. */
struct peers_view {
	struct lock_holder holder; /* its uid is that of its bulletin, where /proc does not show it */
	struct gpu_owner_info gpu_owner_info;
	enum recall recall; /* the most that a live daemon asks */
	long borrower;      /* the uid of that daemon */
	double passed_at;   /* the latest check that any of them passed */
	struct {
		struct peer_health news;
		const char *problem;
		long uid;
	} fence; /* the latest, whether or not it stands */
};

/* It is a moment old at most, and its strings last until the next call in this file. */
struct peers_view peers_view(size_t entry);

/* Asks, for this cycle, for another soon: nothing tells us when a lock or a bulletin changes. */
void peers_watch(void);

/* Takes all of these locks, or none. */
bool peers_lock(device_set set);

/* Gives up all the others. */
void peers_keep_locks(device_set set);
void peers_post(const struct peer_status *peer_status);

/* What marks our locks as ours. */
uint32_t peers_own_tag(void);

/* Why our locks keep nobody out, or NULL. */
const char *peers_lock_problem(void);
void peers_close(void);
