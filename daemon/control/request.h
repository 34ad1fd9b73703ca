/*
 * request.h - the clients' connections, and the requests that wait for an answer.
 *
 * A request is answered exactly once, which frees it. An answer is sent only after what it reports is committed.
 */
#pragma once

#include "daemon/service/query.h"
#include "proto/link.h"

struct connection {
	struct connection *next;
	struct link *link; /* It is NULL once the connection is closed. */
	uv_timer_t resume;
	int pending; /* How many of its requests are not answered yet. */
	bool input_ended;
};

struct request;

/* A step answers its request or arranges for an answer, and returns 0. If it returns -1, the client gets the error. */
typedef int request_step(struct request *request, struct err *e);

struct request {
	struct request *next;
	struct connection *connection; /* It is NULL once the client has left. */
	struct client_state client;
	const struct method *method;
	cJSON *id, *params;
	struct scope scope, other; /* See struct query_input. */
	const cJSON *gpus; /* What the scan has found, while a handler with NEEDS_SCAN runs; NULL if it failed. */
	cJSON *answer;     /* It waits for a commit, or for `step` to complete it. */

	request_step *step;
	bool writes, is_waiting, awaits_commit;
	long outages;     /* The count when it began to wait. A later outage has undone its writes. */
	unsigned visited; /* The last round of visit_waiting that has seen it. */

	long cursor;    /* The last event that the client was sent. */
	bool caught_up; /* That was the newest event at the time. */
	void *context;  /* This is the method's own, and is dropped however the request ends. */
	void (*drop_context)(void *context);
};

extern size_t connection_count;

struct connection *connection_new(const struct link_handlers *handlers);
int connection_fd(const struct connection *connection);
void connection_close(struct connection *connection);
void connections_close(void);

/* Sends what is queued. It closes a connection that is finished, and pauses one that asks faster than it reads. */
void connection_settle(struct connection *connection);

struct request *request_new(struct connection *connection, cJSON *id, cJSON *params);

/* These take a step now, in the next cycle, or after each commit until it answers or the client leaves. */
void request_run(struct request *request, request_step *step);
int request_later(struct request *request, request_step *step);
int request_wait(struct request *request, request_step *step);

/* Frees `result`. Like the other functions here that return an int, it returns 0, so that a step can end with it. */
int request_reply(struct request *request, cJSON *result);

/* Sends the failure if there is one, and otherwise the result. */
void request_finish(void *request, cJSON *result, const struct err *failure);

/* For a call of the service. Its answer goes to the client, or else into `request->answer` to wait for `next`. */
struct caller request_caller(struct request *request, request_step *next);

/* Answers with what `function` writes in a helper process. Frees `status`, which may be NULL. */
int request_query(struct request *request, query_function *function, cJSON *status);

/* Sends the client a notification. */
void request_notify(const struct request *request, const char *method, const char *json);

/* Appends the client's environment, or the daemon's if the request has none. */
void request_environment(const struct request *request, struct strv *env);

/* Sets `request->other` to the campaign that the param "baseline" names, unless it is absent or is a file's path. */
int request_find_baseline(struct request *request, struct err *e);

/* Whether any request is unanswered, even one whose client has left. */
bool requests_are_pending(void);

/* The first takes the step of each waiting request, and the second tells their clients to ask the next daemon. */
void requests_recheck(void);
void requests_dismiss(void);
