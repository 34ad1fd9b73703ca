/* pauses.h - pause and resume, and what an answered pause promises. */
#pragma once

#include "tests/sim/client.h"

/* Each owns `params`. `run` is NULL with --all. */
void pauses_send_pause(struct run *run, cJSON *params);
void pauses_send_resume(struct run *run, cJSON *params);
