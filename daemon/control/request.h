/*
 * request.h - one client request, from its handler's side.
 *
 * A handler answers exactly once, now or later; that frees the request. An answer is sent only after a commit.
 */
#pragma once

#include "daemon/engine/engine.h"
#include "proto/link.h"

struct connection {
	struct connection *next;
	struct link *link;
	uv_timer_t resume;
	int pending; /* requests not yet answered */
	bool input_ended;
};

struct request {
	struct request *next;
	struct connection *connection; /* NULL once the client has gone */
	struct task *helper;           /* that reads for it just now; it is killed if the client goes */
	cJSON *id, *params;
	struct scope scope;
	bool (*is_answered)(struct request *request); /* while it waits */
	const struct method *method;
	char *reply; /* that waits for a commit */
	bool writes, awaits_commit;
	long outages; /* as it began to wait for that */
	unsigned visited;
	long cursor;    /* the last event sent */
	bool caught_up; /* it had every event when it was last sent any */
	void *context;  /* the handler's, dropped when the request ends in any way */
	void (*drop_context)(void *context);
	void (*refused)(void *context,
			const char *why); /* for a request of the daemon's own, which has no connection */
};

struct request *request_new(struct connection *connection, cJSON *id, cJSON *params);

/* One without a client or params. `ended` is called in any case, after `refused` if that is. */
struct request *request_of_our_own(struct scope scope, void *context, void (*refused)(void *context, const char *why),
				   void (*ended)(void *context));

/* Frees `result`. */
void request_reply(struct request *request, cJSON *result);
void request_reply_text(struct request *request, const char *json);

/* For query.c: the result is in the file. It closes the file. */
void request_reply_masked(struct request *request, int file);

/* Tells the client that the daemon is stopping, and that it may ask the next one. */
void request_dismiss(struct request *request);
void request_fail(struct request *request, const struct err *e);
PRINTF_LIKE(2, 3) void request_refuse(struct request *request, const char *format, ...);

/* Calls `is_answered` after each commit, until it answers and returns true. A client that goes away ends the wait. */
void request_wait(struct request *request, bool (*is_answered)(struct request *request));
void requests_recheck(void);
void requests_orphan(const struct connection *connection);

/* Tells the clients that are waiting that the daemon is stopping. */
void requests_dismiss(void);

/* Resolves the param `key`, "ID" or "ID:RUN". Without one: the only live campaign, or else the newest. */
int request_find(const struct request *request, const char *key, bool changes_it, struct scope *scope, struct err *e);

int find_scope(const char *given, struct scope *scope, struct err *e);

/* The key of the campaign's node that the param "node" names, or 0. */
long find_node(struct store *store, long campaign, const char *nodeid, struct err *e);

/* The same, or else of the only node whose id ends with that, or has it. */
long find_node_by_part(struct store *store, long campaign, const char *part, struct err *e);

/* server.c */
void connection_settle(struct connection *connection);
