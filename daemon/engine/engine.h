/*
 * engine.h - the daemon's state, and its one cycle: advance every run, commit, then speak.
 *
 * Callbacks only note what happened and call engine_poke. Nothing reaches a worker or a client before the writes that
 * it rests on are committed. If a commit fails, everything in memory is dropped and later rebuilt from the store, just
 * as after a crash.
 */
#pragma once

#include <uv.h>

#include "daemon/store/store.h"
#include "daemon/triage/signature.h"

struct engine {
	uv_loop_t *loop;
	const char *home;
	struct store *store;
	struct run *runs; /* the live ones, by priority and then by age */
	struct run *cpu_owner;
	struct signer *signer;
	char boot_id[40];
	bool swept; /* nothing of an earlier daemon is left, so devices may be taken */
	bool stopping;
	char *outage;            /* why the store cannot be written, or NULL */
	long outages;            /* how many there have been */
	void (*committed)(void); /* called after each cycle that left nothing uncommitted */
	void (*stopped)(void);
};
extern struct engine engine;

void engine_start(uv_loop_t *loop, const char *home, struct store *store);

/* Interrupts all attempts, and calls engine.stopped once every process is gone. */
void engine_stop(void);

/* Closes the engine's handles, and once the loop has ended, frees what is left. */
void engine_close(void);
void engine_free(void);

void engine_poke(void);

/* Asks for a cycle within this many seconds. Runs ask again in each cycle. */
void engine_wake_in(double seconds);

/* Makes the current cycle commit, for a message that may not leave before that. */
void engine_commit_soon(void);

/* Commits now. */
int engine_commit(struct err *e);

/* Runs a cycle now, so that a reply can show what a request changed. */
void engine_cycle(void);

struct run *engine_find_run(long campaign);
void engine_add_run(struct run *run);
