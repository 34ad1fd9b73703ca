/*
 * peer.h - another user's daemon on the same host, and the GPU locks and status files that the two share. It defines
 * the hostlock_* and peer_dir_* functions.
 */
#pragma once

#include "tests/sim/worker.h"

/*
 * The peer asks for one GPU, takes its lock as soon as it can, and keeps it for a while. Returns false if the peer is
 * already there, or if the machine has no GPU.
 */
bool peer_arrive(struct worker *unused);

/* Whether the daemon under test holds the lock of each of these GPUs, and the peer holds none of them. */
bool peer_is_locked_out(gpu_set set);

/* Releases the daemon's locks. Call this when its process has ended. */
void peer_forget_daemon(void);
