/* serve.h - the daemon proper: takes the lock, opens the store and the socket, and runs the loop. */
#pragma once

#include <stdbool.h>

/* With `detached`, stderr is a pipe to the client that started it, which is closed once the socket listens. */
int serve(bool detached);
