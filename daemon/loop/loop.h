/*
 * loop.h - the daemon's one cycle: lock the store, handle what has happened, advance, commit, and only then speak.
 *
 * libuv's callbacks only put what happened on a list, so nothing is written outside a cycle. If a commit fails,
 * everything in memory is dropped and later rebuilt from the store, just as after a crash.
 */
#pragma once

#include <uv.h>

#include "daemon/store/store.h"

struct loop {
	uv_loop_t *uv;
	const char *home;
	struct store *store;
	bool stopping, shrinking;
	bool is_locked_out; /* another program has the store's lock */
	bool is_glancing;   /* see loop_glance */
	char *outage;       /* why the store cannot be written, or NULL */
	long outages;       /* how many there have been */
};
extern struct loop loop;

struct loop_handlers {
	void (*advance)(void);
	void (*discard)(void); /* an outage has begun */
	void (*speak)(bool all_is_committed);
};

void loop_start(uv_loop_t *uv, const char *home, struct store *store, const struct loop_handlers *handlers);

/* No cycle follows. What is put off from now on is done at once. */
void loop_close(void);

/* Does it in the next cycle, in order. */
void loop_later(void (*action)(void *context), void *context);
void loop_poke(void);

/* Asks for a cycle within this many seconds. It must be asked again in each cycle. */
void loop_wake_in(double seconds);

/* Makes the cycle commit, for a message that may not leave before that. */
void loop_commit_soon(void);

/* Frees the pages of the store that the loop has cached. */
void loop_release_memory(void);

/* Whether everything that has happened is handled and committed. */
bool loop_is_settled(void);

/* Calls `look` now, with `loop.store` a reader of what is committed. False, without a call, if the store is in trouble.
 */
bool loop_glance(void (*look)(void *context), void *context);
