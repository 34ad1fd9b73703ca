/* pytest.h - a model of a pytest process with our plugin in it, and of how the worker supervises that process. */
#pragma once

#include "tests/sim/worker.h"

enum pytest_phase {
	PYTEST_COLLECTING,
	PYTEST_BETWEEN_TESTS,
	PYTEST_AWAITS_START, /* It waits until the daemon has stored the test's start. */
	PYTEST_IN_TEST,
	PYTEST_AWAITS_CHECK, /* A test has failed, and it waits for permission to go on. */
	PYTEST_CLOSING,
	PYTEST_DYING,
};

struct lease {
	struct lease *next;
	struct test *test;
	long key;
	double timeout;
	bool sync_start;
};

struct pytest {
	struct pytest *next;
	struct worker *worker;
	long id;
	cJSON *job;
	bool has_own_ports; /* The worker was told to keep it apart from other jobs' ports. */
	int width;          /* How many GPUs it sees. */
	enum pytest_phase phase;
	struct alarm step;
	double began, gone_at; /* `gone_at` is set once it is dying. */
	int revision;          /* The project's revision when it imported its files. */
	int tests_started;
	const struct execution *last_execution; /* The latest that has ended. */
	struct lease *queue, *current;
	const char *failure;             /* The message of its latest failure. */
	bool may_go_on, skipped_restart; /* It may go on after that failure; it has gone on after some. */
	struct execution *execution;     /* The test that is running, or NULL. */
	bool has_last_lease, stopping, has_failed;
	bool is_blind, has_dead_context; /* It sees no GPU; its hive was reset after it had started. */
	const char *ending;              /* The `how` of its `ended` message. */
	char *cause;                     /* Why it was interrupted or killed. */
	int stuck_pid;
};

void pytest_start(struct worker *worker, const cJSON *order);
struct pytest *pytest_find(const struct worker *worker, long id);

/* Handles a `lease`, `proceed`, `stop` or `interrupt` from the daemon. */
void pytest_handle_order(struct pytest *process, const cJSON *order);
void pytest_interrupt(struct pytest *process, const char *cause, bool gently);

/* Interrupts the process because the window is closing, and kills it if it has not exited after `time_left`. */
void pytest_close_window(struct pytest *process, double time_left);

/* Kills the process as the OOM killer would. Returns false, and does nothing, unless it is in a test or between two. */
bool pytest_kill(struct pytest *process);

/*
 * Makes the running test time out, and leaves a process that cannot be killed for a while. Returns false, and does
 * nothing, unless a test is running on a GPU of the daemon's host.
 */
bool pytest_wedge(struct pytest *process);

/* Call this when the process's hive is reset. The running test aborts, and later tests in this process fail. */
void pytest_lose_context(struct pytest *process);

/* Call this when its worker stops serving. The process exits after `lingering` seconds. */
void pytest_abandon(struct pytest *process, enum mishap mishap, double lingering);
