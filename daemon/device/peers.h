/*
 * peers.h - the other daemons on this host: the lock on each GPU, and the status files that we exchange with them.
 *
 * A peer's fence never becomes ours, so that another user's file cannot start our --recover-command. It only makes the
 * GPU our last choice, and the check that precedes any use then serves as the probe.
 */
#pragma once

#include "common/hostlock.h"
#include "common/timefmt.h"
#include "daemon/device/peer_status.h"

/* What all peers together say about one GPU. */
struct peers_view {
	struct lock_holder holder; /* If /proc hides its uid, that is taken from its status file. */
	struct gpu_owner_info owner;
	enum recall recall; /* the most urgent request of a live peer's borrower */
	long borrower;      /* the uid of that peer */
	double passed_at;   /* when the GPU last passed a peer's check */
	struct {
		struct peer_health health;
		const char *problem;
		long uid;
	} fence;        /* the latest fence of any peer */
	bool is_fenced; /* That fence still holds: no daemon's check has disproved it. */
};

/* The view is at most 0.1 s old. Its strings are valid until the next call. */
struct peers_view peers_view(size_t entry);

/* Asks for another cycle soon. We must poll, because nothing tells us when a lock or a status file changes. */
void peers_watch(void);

/* Takes the locks of all of these GPUs, or of none. */
bool peers_lock(device_set set);

/* Unlocks all GPUs but these. */
void peers_keep_locks(device_set set);

/* Why our locks keep nobody out, or NULL if they work. */
const char *peers_lock_problem(void);

/* The tag (peer_dir.h) that marks our locks and names our status file. */
uint32_t peers_own_tag(void);
void peers_post(const struct peer_status *status);

/* What our own checks have shown of the GPU. */
struct peer_health peers_own_health(size_t entry);

/* Lifts each fence of ours on a GPU that has since passed a peer's check. */
void peers_lift_fences(void);

/* Never waits for a directory server: the name is "uid 1234" until that has answered. */
struct short_text user_name(long uid);
void peers_close(void);
