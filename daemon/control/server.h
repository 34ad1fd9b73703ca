/* server.h - the control socket. It serves the daemon's own user and root. */
#pragma once

/* `fd` is listening already. */
void server_start(int fd);

/* Takes no new connection, and tells the clients that are waiting that the daemon stops. */
void server_stop_listening(void);
