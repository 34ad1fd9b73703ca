/* trim.h - giving the memory that a large run or import has freed back to the system. */
#pragma once

#include <stdbool.h>

void trim_start(void);

/* Called after each commit. While tests run the daemon soon needs that memory again, so it is then done seldom. */
void trim_soon(bool tests_run);
void trim_stop(void);
