/* colleague.h - the host's locks and board, and another user's daemon on them. It defines hostlock_* and board_*. */
#pragma once

#include "tests/sim/worker.h"

/* It asks for one GPU, takes its lock as soon as it can, and keeps it for a while. False if it is already about. */
bool colleague_arrive(struct worker *unused);

/* Whether the daemon has the lock of each, and the colleague of none. */
bool colleague_is_locked_out(gpu_set set);

/* The daemon's process is gone, and its locks with it. */
void colleague_forget_daemon(void);
