/* survival.h - warns if a logout would end the daemon, or if removing a container would delete its state. */
#pragma once

#include "common/json.h"

/* Each returns "problem: fix" or NULL, which the caller frees. `pid` is the daemon's, or the caller's if none runs. */
char *survival_of_logout(int pid);
char *survival_of_container(const char *home);

/* Appends the daemon's own problems. The one about a container is given only once. */
void survival_add_warnings(const char *home, cJSON *warnings);
