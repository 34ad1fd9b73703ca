/* engine.h - the live runs' part in the loop's cycle, from the daemon's start to its stop. */
#pragma once

#include "daemon/engine/run.h"

struct engine_handlers {
	void (*plan)(void);      /* in each cycle, before the runs move */
	void (*committed)(void); /* after each cycle that left nothing uncommitted */
	void (*stopped)(void);   /* in each cycle after engine_stop in which every process is gone */
	void (*discarded)(void); /* when a commit has failed, so that what happened since the last one is void */
	void (*update)(const struct run *run, enum run_update update);
};

void engine_start(uv_loop_t *uv, const char *home, struct store *store, const struct engine_handlers *handlers);

/* Interrupts all attempts, and calls `stopped` once every process is gone. */
void engine_stop(void);

/* The first closes the engine's handles. The second frees what is left once the loop has ended. */
void engine_close(void);
void engine_free(void);

/* Makes a run live that has just been stored. */
struct run *engine_add_run(struct scope scope);

/* Whether the search for processes that an earlier daemon left has ended. */
bool engine_has_swept(void);
