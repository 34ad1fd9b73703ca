/* pauses.h - sends pause and resume, and checks that nothing runs once a pause has been answered. */
#pragma once

#include "tests/sim/client.h"

/* Both take ownership of `params`. `run` is NULL for --all. */
void pauses_send_pause(struct run *run, cJSON *params);
void pauses_send_resume(struct run *run, cJSON *params);

/* Whether a `pause --now` has ever been sent that may apply to the run. */
bool pauses_was_urgent(const struct run *run);

/* Notes that the daemon has just stored something that must halt the run. It stems from a test that began then. */
void pauses_expect_halt(struct run *run, double cause_began);

/* Whether the run must be halted, and nobody can have resumed it since. */
bool pauses_halt_is_due(const struct run *run);
