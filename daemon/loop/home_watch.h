/* home_watch.h - noticing that the state folder has been deleted, moved or replaced. */
#pragma once

#include <stdbool.h>

/* Calls `lost` once, from the loop. The lock and the store must exist by now. */
void home_watch_start(void (*lost)(void));
void home_watch_stop(void);

/* Checks at once. If the folder is lost, write nothing under its path, which may now belong to another daemon. */
bool home_is_lost(void);
