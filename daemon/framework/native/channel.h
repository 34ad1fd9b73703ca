/*
 * channel.h - the driver's connection to its worker. It speaks the same protocol as the pytest plugin: the worker sends
 * a job and then leases tests to run, and the driver sends events about them. A process has one connection.
 */
#pragma once

#include "common/json.h"

/* A test that the worker has given to this process to run. */
struct lease {
	int key;
	char *id;
	double timeout;          /* the worker's limit for this test, in seconds */
	bool is_default_timeout; /* the user did not choose that limit, so the project's own replaces it */
	bool sync_start;         /* the test must not begin until the daemon has committed its start */
};

/* Connects and waits for the job. Returns NULL if no worker started this process. */
const cJSON *channel_open(void);
const cJSON *channel_job(void);

/* Both free `fields`, which may be NULL. The second attaches all that was printed since the last such event. */
void channel_send(const char *type, cJSON *fields);
void channel_send_with_output(const char *type, cJSON *fields);

/* Reports a program whose tests cannot be listed. With `fatal`, the worker ends this process. */
void channel_uncollectable(const char *file, const char *message, bool fatal);

/* Reports a failure that belongs to no test, such as that of a global teardown. `traceback` may be NULL. */
PRINTF_LIKE(2, 3) void channel_fail_session(const char *traceback, const char *format, ...);

/*
 * These return the first unused lease whose id begins with `prefix`, or equals `id`. If there is no lease at all and
 * more may come, they wait for one. They return NULL if none matches, or if the batch must stop.
 */
const struct lease *channel_next(const char *prefix);
const struct lease *channel_find(const char *id);

/* Like channel_find(), for a test that runs out of turn. If it is not leased yet, this asks for all the rest. */
const struct lease *channel_request(const char *id);

/*
 * Returns the ids that this batch is likely to be leased, one a line; a repeated test has several lines. The caller
 * frees them. A very long list is cut short, but the count covers all of it.
 */
char *channel_upcoming(void);
long channel_upcoming_count(void);

/* When this descriptor is readable, call channel_is_stopping(), which reads the worker's orders. */
int channel_orders_fd(void);
bool channel_is_stopping(void);

/* Until the next test begins, the worker applies --collect-timeout if `is_limited`, and otherwise no limit. */
void channel_prepare(bool is_limited);

/* These report one test, which has passed unless a phase says otherwise. `pid` is 0 if it has no process. */
void channel_begin(const struct lease *lease, int pid);
void channel_phase(const char *when, const char *outcome, const char *message, const char *traceback);
void channel_end(double duration);

/* Fails the running test because its process died with this wait status. The worker adds the stack of the crash. */
void channel_phase_died(int status);

/* Reports a leased test that will not be run. Its outcome is `missed`. */
void channel_report_missed(const struct lease *lease, const char *message);

/* Gives the running test its project's time limit. With `by_driver` the driver enforces it, and else the worker. */
void channel_limit(double seconds, bool by_driver);

/* Waits while the worker takes the stacks of a hung test. It adds them to a later phase that is "timedout". */
void channel_take_stacks(void);

/* Makes the driver survive SIGINT from now on. Returns a descriptor that is readable when one has come. */
int channel_catch_sigint(void);

/*
 * Returns whether the worker has sent SIGINT to stop the batch; one that a test sends to its own process group does
 * not count. The first time, this tells the worker that the driver is tearing down, so that it is not killed at once.
 */
bool channel_is_interrupted(void);

/* Returns the latest answer of channel_is_interrupted(), without a system call. */
bool channel_was_interrupted(void);

/* Tells the worker that no more tests follow. Calling it again does nothing. */
void channel_close(void);
