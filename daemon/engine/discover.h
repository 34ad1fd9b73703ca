/* discover.h - a run's discovery, in one of its slots. */
#pragma once

#include "daemon/engine/place.h"

bool discover_is_in(const struct place *place);
bool discover_may_use(const struct place *place);

/* The job of the next process; or NULL, as discovery is over. The device must have been found healthy since the last.
 */
cJSON *discover_next(struct place *place);
void discover_hear(struct place *place, const struct message *message);
void discover_abandon(struct place *place);

/* The file that is being collected there, or NULL. */
const char *discover_file(const struct place *place);
