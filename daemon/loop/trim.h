/* trim.h - giving the memory that a large run or import has freed back to the system. */
#pragma once

#include <stdbool.h>

void trim_start(void);

/* Call it after each commit. It trims seldom while tests run, since the memory would soon be needed again. */
void trim_soon(bool tests_run);
void trim_stop(void);
