/*
 * loop.h - the daemon's cycle: lock the store, handle what has happened, advance the runs, commit, and only then send
 * anything to workers and clients.
 *
 * libuv's callbacks only queue what happened (loop_later), so nothing is written outside a cycle. If a commit fails, an
 * outage begins: all state in memory is dropped, and later rebuilt from the store as after a crash.
 */
#pragma once

#include <uv.h>

#include "daemon/store/store.h"

struct loop {
	uv_loop_t *uv;
	const char *home;
	struct store *store;
	bool stopping;
	bool shrinking;            /* The store's file is being made smaller, a little in each cycle. */
	bool is_locked_out;        /* another program has the store's lock */
	bool is_reading_committed; /* see loop_read_committed */
	char *outage;              /* why the store cannot be written, or NULL */
	long outages;              /* how many there have been */
};
extern struct loop loop;

struct loop_handlers {
	void (*advance)(void);
	void (*discard)(void);                       /* Drops the state in memory, because an outage has begun. */
	void (*flush_output)(bool all_is_committed); /* Sends what is queued for workers and clients. */
};

void loop_start(uv_loop_t *uv, const char *home, struct store *store, const struct loop_handlers *handlers);

/* After this no cycle runs, and loop_later calls its action at once. */
void loop_close(void);

/* Queues an action for the next cycle. Actions run in the order in which they were queued. */
void loop_later(void (*action)(void *context), void *context);

/* Asks for a cycle as soon as possible. */
void loop_poke(void);

/* Asks for a cycle within this many seconds. Each cycle forgets the earlier requests. */
void loop_wake_in(double seconds);

/* Makes this cycle commit without the usual delay, for a message that must wait for the commit. */
void loop_commit_soon(void);

/* Schedules giving freed memory back to the system. While tests run we would need it again, so that waits longer. */
void loop_trim_soon(bool tests_run);

/* Whether everything that has happened is handled and committed. */
bool loop_is_settled(void);

/*
 * Calls `read` now, outside a cycle, with `loop.store` set to a read-only view of what is committed. Returns false
 * instead if the store is not available.
 */
bool loop_read_committed(void (*read)(void *context), void *context);
