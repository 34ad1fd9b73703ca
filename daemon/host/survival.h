/* survival.h - whether the daemon outlives a logout, and its state a container. */
#pragma once

#include "common/json.h"

/* Each returns the problem with its fix, or NULL. The caller frees it. `pid` is the daemon's, or one in its place. */
char *survival_of_logout(int pid);
char *survival_of_container(const char *home);

/* For this process. */
void survival_add_warnings(const char *home, cJSON *warnings);
