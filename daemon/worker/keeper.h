/*
 * keeper.h - `campaignd keeper`: a subreaper above one process tree.
 *
 * It reads a spec and then orders from descriptor 0, a socket, and reports there (docs/protocol.md). It ends the tree
 * when told to, when the first process exits, or when the socket closes, and it exits only once the tree is gone.
 * As the ancestor of them all, it also takes their stacks.
 */
#pragma once

/* How long a process may outlive SIGKILL, and a third of how long it may stay in state D. */
double stuck_seconds(void);

int keeper_main(void);
