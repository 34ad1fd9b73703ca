/*
 * web_server.h - the HTTP server of `campaign web`. It refuses what may not be asked, and passes the rest to
 * web_routes.h.
 *
 * Each connection has a thread, so a slow query delays no other. A process has one server.
 */
#pragma once

#include "common/err.h"

/* Listens on 127.0.0.1, on any free port if `port` is 0. Returns the port, or -1. The token must outlast the server. */
int web_server_start(int port, const char *token, struct err *e);

/* Ends the connections that have not shown the token in time. Call it often. */
void web_server_drop_strangers(void);

/* Ends all connections, and waits for their threads. */
void web_server_stop(void);
