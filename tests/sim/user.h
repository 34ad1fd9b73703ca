/* user.h - someone who submits campaigns and then will not leave them alone. */
#pragma once

#include <stdbool.h>

/* `folder` is the seed's. */
void user_begin(const char *folder, int commands);
bool user_is_done(void);
