/* routes.h - what `campaign web` replies to each path, by asking the daemon. It knows no HTTP library. */
#pragma once

#include "common/json.h"

enum { WEB_QUERY_SECONDS = 60 };

struct web_reply {
	unsigned status;
	char *body;
	char *page_policy; /* If the body is the page, what that may load and run. Every other body is JSON. */
};
void web_reply_drop(struct web_reply *reply);

/* The page tells errors apart by their `kind`, and shows the message. */
struct web_reply web_error(unsigned status, const char *kind, const char *message);

/* Fetches the page's text. It starts the daemon if need be, as any command does. */
int routes_open(struct err *e);
void routes_close(void);

/*
 * Waits for the daemon's answer, unless the peer of the socket `browser` leaves first. `params` is JSON text, or NULL.
 * Several threads may call this at once.
 */
struct web_reply routes_reply(const char *path, const char *params, int browser);

/* Starts the daemon again if a request has found it dead. Only the main thread calls this, and does so often. */
void routes_revive_daemon(void);
