/* idle_stop.h - stops a daemon that a CI job has started, once it serves nobody. The job itself does not end it. */
#pragma once

#include <stdbool.h>

void idle_stop_enable(bool is_enabled);

/* Call it when a client connects, since that client may be gone again before the next cycle. */
void idle_stop_postpone(void);

/* Call it in each cycle, after the services. */
void idle_stop_advance(void);

/* Whether this is why the daemon stops. */
bool idle_stop_has_begun(void);
