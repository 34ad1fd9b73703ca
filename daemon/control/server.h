/* server.h - the control socket. It serves the daemon's own user and root. */
#pragma once

#include <stdbool.h>

/* `fd` is listening already. */
void server_start(int fd);

/* Takes no new connection, and tells those that wait. */
void server_stop_listening(void);
void server_close(void);
