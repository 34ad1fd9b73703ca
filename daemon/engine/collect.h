/* collect.h - --collect-only: discovery with a worker of its own. It keeps no campaign, and does not wait in the queue.
 */
#pragma once

#include "daemon/intake/submission.h"

/* `found` has total, excluded, files, manifest_sha256 and nodes; the callee owns it. It is NULL on failure. */
typedef void collect_done(void *owner, cJSON *found, const struct err *e);

/* `submission` must last until `done` is called. It gives up once `is_abandoned` says that nobody is listening. */
void collect_start(const struct submission *submission, collect_done *done, bool (*is_abandoned)(const void *owner),
		   void *owner);

/* Ends those that are abandoned, or all of them when the daemon stops. */
void collections_advance(void);

/* Ends all of them; and whether those that were ended are gone. */
void collections_pause(void);
bool collections_are_paused(void);
