/* events.h - the stream of what happened. Sequence numbers only grow, across all campaigns. */
#pragma once

#include "daemon/store/store.h"

/* `node` is 0 for an event of the run. `data` is an object whose members become the event's, or NULL. */
void store_add_event(struct store *store, struct scope run, double now, const char *type, long node, const cJSON *data);

/* Calls `visit` with the JSON text of up to `limit` events after `after`. Returns the last one's number, or `after`. */
long store_each_event(struct store *store, struct scope scope, long after, long limit,
		      void (*visit)(void *context, const char *event), void *context);
long store_last_event(struct store *store, long campaign);

/* Returns the events of one type that are about a run and not about a test. */
cJSON *store_run_events(struct store *store, struct scope scope, const char *type);
