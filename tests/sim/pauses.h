/* pauses.h - sends pause and resume, and checks that nothing runs once a pause has been answered. */
#pragma once

#include "tests/sim/client.h"

/* Both take ownership of `params`. `run` is NULL for --all. */
void pauses_send_pause(struct run *run, cJSON *params);
void pauses_send_resume(struct run *run, cJSON *params);
