/* discover.h - a run's discovery, in one of its slots. */
#pragma once

#include "daemon/engine/slot_context.h"

bool discover_is_in(const struct slot_context *context);
bool discover_may_use(const struct slot_context *context);

/* The job of the next process; or NULL, as discovery is over. The device must have been found healthy since the last.
 */
cJSON *discover_next(struct slot_context *context);
void discover_hear(struct slot_context *context, const struct message *message);
void discover_abandon(struct slot_context *context);

/* The file that is being collected there, or NULL. */
const char *discover_file(const struct slot_context *context);
