/* clients.h - the processes that a scan saw on a GPU. `seen` is its entry there, and `ignored` a run's --ignore-client.
 */
#pragma once

#include "common/json.h"

/* `stuck` is a process of ours that would not die, or 0: a check deals with that one. */
bool clients_are_in_the_way(const cJSON *seen, long stuck, const struct strv *ignored);

/* Each returns an array of { pid, user, command }, which the caller deletes. The last two may be null. */
cJSON *clients_in_the_way(const cJSON *seen, const struct strv *ignored);
cJSON *clients_foreign(const cJSON *seen, const struct strv *ignored);
