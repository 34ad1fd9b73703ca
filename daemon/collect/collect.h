/*
 * collect.h - --collect-only: discovery with a worker of its own. It keeps no campaign.
 *
 * An import may open the GPU, so a collection takes one as a run does, and waits if none is free.
 */
#pragma once

#include "daemon/device/device.h"
#include "daemon/intake/submission.h"

struct collect_handlers {
	/*
	 * `found` has dir, total, excluded, files, manifest_sha256 and nodes, and with --shard also shard and warnings.
	 * The callee owns it. It is NULL on failure.
	 */
	void (*done)(void *owner, cJSON *found, const struct err *e);

	/* Called whenever the reason changes for which it has no GPU yet. */
	void (*waits)(void *owner, const char *detail);

	/* The collection gives up once this says that nobody is listening. */
	bool (*is_abandoned)(const void *owner);
};

/* `submission` must last until `done` is called. */
void collect_start(const struct submission *submission, const struct collect_handlers *handlers, void *owner);

/*
 * Gives GPUs to those that wait, unless `reservations` is NULL. Ends those that are abandoned, or all of them when the
 * daemon stops. It is called before the runs move: a collection is short and somebody is waiting for it, so it goes
 * first.
 */
void collections_advance(struct reservations *reservations);

/* The first ends all collections, for `pause --all`. The second says whether their processes are gone. */
void collections_pause(void);
bool collections_are_paused(void);
