/* store_check.h - checking a large store after a crash, while the daemon serves. Damage stops the daemon. */
#pragma once

void inspection_start(void);
void inspection_stop(void);
