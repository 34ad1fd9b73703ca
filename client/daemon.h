/* daemon.h - reaching the daemon, and starting it when there is none. */
#pragma once

#include "common/err.h"
#include "common/json.h"

bool daemon_is_running(void);

/* The result, or NULL. If the daemon dies with the request, that may have been the cause, so it is not sent again. */
cJSON *daemon_call(const char *method, const cJSON *params, struct err *e);

/*
 * For wait, watch and log. It outlasts the daemon: one that died is started again, and one that was stopped is waited
 * for. Each event goes to `heard`, as JSON text, and params' "from" follows them, so none is lost or repeated.
 * It fails if its own request is what ends the daemon.
 */
typedef void event_listener(void *context, const char *event);
cJSON *daemon_follow(const char *method, cJSON *params, event_listener *heard, void *context, struct err *e);

/*
 * For a request that lasts: returns the first notification that `suffices`, and leaves *connection open for the caller
 * to close. A daemon that dies before that is started and asked again; one that is stopped is not.
 */
cJSON *daemon_await(const char *method, const cJSON *params, bool (*suffices)(const cJSON *news), int *connection,
		    struct err *e);

/* As daemon_call, but a daemon that was stopped on purpose stays so: that gives NULL with *stopped set. */
cJSON *daemon_poll(const char *method, const cJSON *params, bool *stopped, struct err *e);

/* start.c */
int daemon_connect(const char *home, struct err *e);

/* Whether the last daemon was stopped, rather than killed. */
bool daemon_was_stopped(const char *home);
int daemon_stop(struct err *e);

/* Replaces this process with the daemon. Returns only on failure. */
int daemon_become(struct err *e);

/*
 * Runs `campaignd ROLE ARGUMENT`, and returns the JSON that it prints. It shares our stderr. Ctrl-C is passed on to it,
 * and it gets SIGTERM if we die, so that it can clean up.
 */
cJSON *daemon_run_role(const char *role, const char *argument, struct err *e);
bool daemon_role_was_interrupted(void);

/* Like daemon_call, but a document's text goes to `takes_text` as it comes, and not into the reply. */
typedef void text_listener(void *context, const char *text);
cJSON *daemon_fetch(const char *method, const cJSON *params, text_listener *takes_text, void *context, struct err *e);
