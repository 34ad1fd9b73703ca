/* engine.h - the live runs' part in the loop's cycle, from the daemon's start to its stop. */
#pragma once

#include "daemon/engine/run.h"

struct engine_handlers {
	void (*plan)(void);      /* in each cycle, before the runs move */
	void (*committed)(void); /* after each cycle that left nothing uncommitted */
	void (*stopped)(void);
};

void engine_start(uv_loop_t *uv, const char *home, struct store *store, const struct engine_handlers *handlers);

/* Interrupts all attempts, and calls `stopped` once every process is gone. */
void engine_stop(void);

/* Closes the engine's handles, and once the loop has ended, frees what is left. */
void engine_close(void);
void engine_free(void);

/* Makes a run live that has just been stored. */
struct run *engine_add_run(struct scope scope);

/* Whether nothing of an earlier daemon is left. */
bool engine_has_swept(void);
