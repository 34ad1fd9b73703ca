/* user.h - a user who submits campaigns, and then gives random commands about them. */
#pragma once

#include <stdbool.h>

/* Starts a user who gives at least `commands` commands. `folder` is the seed's temporary folder. */
void user_begin(const char *folder, int commands);
bool user_is_done(void);
