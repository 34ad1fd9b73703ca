/* colleagues.h - this host's other daemons: the lock on each GPU, and the bulletins that we exchange with them. */
#pragma once

#include "common/hostlock.h"
#include "daemon/device/bulletin.h"

/* What the others have to do with one GPU. */
struct colleagues_view {
	struct lock_holder holder; /* its uid is that of its bulletin, where /proc does not show it */
	struct tenure tenure;
	enum recall recall; /* the most that a live daemon asks */
	long borrower;      /* the uid of that daemon */
	double passed_at;   /* the latest check that any of them passed */
	struct {
		struct health_news news;
		const char *problem;
		long uid;
	} fence; /* the latest, whether or not it stands */
};

/* It is a moment old at most, and its strings last until the next call in this file. */
struct colleagues_view colleagues_view(size_t entry);

/* Asks, for this cycle, for another soon: nothing tells us when a lock or a bulletin changes. */
void colleagues_watch(void);

/* Takes all of these locks, or none. */
bool colleagues_lock(device_set set);

/* Gives up all the others. */
void colleagues_keep_locks(device_set set);
void colleagues_post(const struct bulletin *bulletin);

/* What marks our locks as ours. */
uint32_t colleagues_own_tag(void);

/* Why our locks keep nobody out, or NULL. */
const char *colleagues_lock_problem(void);
void colleagues_close(void);
