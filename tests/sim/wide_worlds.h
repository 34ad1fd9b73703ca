/* wide_worlds.h - seeds whose campaigns have tests of several widths. */
#pragma once

/* Takes several situations in turn. `folder` and `variant` are as in worlds.h. */
void world_of_widths(const char *folder, int variant);
