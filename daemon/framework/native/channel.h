/* channel.h - the driver's side of the plugin's protocol. A process has one. */
#pragma once

#include "common/json.h"

struct lease {
	int key;
	bool sync_start;
	char *id;
	double timeout; /* the worker's limit for this test, in seconds */
};

/* Returns the job. */
const cJSON *channel_open(void);
const cJSON *channel_job(void);

/* These free `fields`, which may be NULL. The second owns all output since the last such event. */
void channel_send(const char *type, cJSON *fields);
void channel_send_with_output(const char *type, cJSON *fields);
void channel_print(const char *bytes, size_t length);

/* A file that cannot be listed, or with `fatal` a batch that cannot begin. */
void channel_uncollectable(const char *file, const char *message, bool fatal);
void channel_fail_session(const char *message, const char *traceback);

/* The first leased node whose id begins so, or is that. It waits for any, and is NULL too if no more is to run. */
const struct lease *channel_next(const char *prefix);
const struct lease *channel_find(const char *id);

/* For a test that the program is about to run before its turn. If that is not leased, all the rest are asked for. */
const struct lease *channel_insist(const char *id);

/*
 * The ids that the batch is likely to be leased, each with a newline, and as often as it will be. The caller frees
 * them. A very long list is cut short, but the count is of all.
 */
char *channel_upcoming(void);
long channel_upcoming_count(void);

/* For poll, and what to do when that has something. Returns whether the batch is to stop. */
int channel_orders_fd(void);
bool channel_is_stopping(void);

/* Until the next node begins, only the limit for a collection holds; or none. */
void channel_prepare(bool is_limited);

/* A node's life. It has passed unless a phase says otherwise. `pid` may be 0. */
void channel_begin(const struct lease *lease, int pid);
void channel_limit(double seconds);
void channel_phase(const char *when, const char *outcome, const char *message, const char *traceback);
void channel_end(double duration);
void channel_vanish(const struct lease *lease, const char *message);

/*
 * For a driver that outlives its tests. The first shows `seconds` as the running test's limit, or none for 0, and
 * leaves enforcing it to the driver. The second has the worker take the stacks of a hung test, and returns once it
 * has; a phase with the outcome "timedout" then gets them. The third fails the test with the cause that a wait status
 * gives, and with the stack of its crash; `message` may be NULL.
 */
void channel_limit_by_driver(double seconds);
void channel_sample(void);
void channel_phase_died(const char *when, int status, const char *message);

/*
 * Whether the worker has sent its Ctrl-C, as opposed to a test that signals its own process group. The first time that
 * it has, this tells the worker that the driver is tearing down, which earns it the time to do so.
 */
bool channel_is_interrupted(void);

/* The same without a system call, as of the last wait. */
bool channel_was_interrupted(void);

/* No more nodes follow. It may be called again. */
void channel_close(void);
