/*
 * keeper.h - `campaignd keeper`, the parent of one process tree.
 *
 * It is a subreaper, so no descendant can leave the tree, and as their ancestor it may take their stacks. It takes
 * orders and reports on a socket at descriptor 0 (see docs/internals/worker-protocol.md). It kills the tree when it is
 * told to, when the first process exits, or when the socket closes, and it exits only once the tree is gone.
 *
 * For tests that listen on fixed ports, it moves to a network of its own (netns.h) or else holds a lock (port_lock.h).
 */
#pragma once

/* A process that outlives SIGKILL for this long counts as unkillable. */
double stuck_seconds(void);

int keeper_main(void);
