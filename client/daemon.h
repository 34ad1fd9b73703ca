/*
 * daemon.h - requests to the daemon, which is started if none is running. Each returns the result, or NULL. Each also
 * fails once a caught signal has left no time for it (interrupt.h).
 */
#pragma once

#include "common/json.h"

typedef void text_listener(void *context, const char *text);

bool daemon_is_running(void);

/* Whether the state folder had a daemon that is gone, and was not stopped on purpose. */
bool daemon_has_died(const char *home);

int daemon_stop(struct err *e);

/* Returns params that only name a campaign, which may be NULL for the default one. */
cJSON *campaign_params(const char *campaign);

/* If the daemon dies during the request, that may have been the cause, so it is not sent again. */
cJSON *daemon_call(const char *method, const cJSON *params, struct err *e);

/* Like daemon_call, but a long document's text goes to `on_text` as it arrives, and not into the result. */
cJSON *daemon_fetch(const char *method, const cJSON *params, text_listener *on_text, void *context, struct err *e);

/* Like daemon_call, but does not restart a daemon that was stopped on purpose. *unreachable says if it is gone. */
cJSON *daemon_poll(const char *method, const cJSON *params, bool *unreachable, struct err *e);

/*
 * For wait, watch and log, which outlast the daemon: one that died is started again, and one that was stopped is waited
 * for. Each event goes to `on_event` as JSON text. The param "from" is kept at the last one, so that none is lost or
 * repeated. It fails if its own request is what ends the daemon.
 */
cJSON *daemon_follow(const char *method, cJSON *params, text_listener *on_event, void *context, struct err *e);

/* Like daemon_follow for `watch`. It also calls `on_tick` at least once a second while it is connected. */
cJSON *daemon_watch(cJSON *params, text_listener *on_event, void (*on_tick)(void *context), void *context,
		    struct err *e);

/*
 * For a request that sends notifications. The first for which `is_final` is true becomes the result, and *connection,
 * unless it is NULL, is left open for the caller to close. A daemon that dies before that is started and asked again.
 */
cJSON *daemon_await(const char *method, const cJSON *params, bool (*is_final)(const cJSON *notification),
		    int *connection, struct err *e);

enum relay_failure { RELAY_REFUSED, RELAY_GAVE_UP, RELAY_DAEMON_STOPPED, RELAY_DAEMON_GONE };

/* A request that is made for somebody else. It is given up after `seconds`, or when the socket `requester` closes. */
struct relay {
	const char *home;
	int requester;
	double seconds;
	enum relay_failure failure; /* This says why there is no result. */
};

/* Sends the request once, and never starts a daemon. Unlike the others, it may be called by several threads at once. */
cJSON *daemon_relay(const char *method, const cJSON *params, struct relay *relay, struct err *e);
