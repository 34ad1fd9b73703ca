/*
 * peer.h - another user's daemon on the same host, and the GPU locks and status files that the two share. It defines
 * the hostlock_* and peer_dir_* functions.
 */
#pragma once

#include "tests/sim/worker.h"

/*
 * The peer asks for the GPU, takes its lock as soon as it can, and keeps it for up to 30 s. `recall` says how urgently
 * it asks, as in a status file. It gives up after `seconds`. `answered`, unless NULL, is called in either case.
 */
void peer_ask(int gpu, const char *recall, double seconds, void (*answered)(bool got_gpu));

/* A fault: the peer asks for a random GPU. Returns false if it is already there, or if the machine has no GPU. */
bool peer_arrive(struct worker *unused);

/* Whether the peer has ever asked that tests be interrupted for it. */
bool peer_was_urgent(void);

/* Whether the daemon under test holds the lock of each of these GPUs, and the peer holds none of them. */
bool peer_is_locked_out(gpu_set set);

/* Releases the daemon's locks. Call this when its process has ended. */
void peer_forget_daemon(void);
