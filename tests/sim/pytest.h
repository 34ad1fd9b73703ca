/* pytest.h - a pytest process with the plugin in it, and the worker's watch over it. */
#pragma once

#include "tests/sim/worker.h"

enum pytest_phase {
	PYTEST_COLLECTING,
	PYTEST_BETWEEN_NODES,
	PYTEST_AWAITS_START, /* of a careful node, until the daemon has stored it */
	PYTEST_IN_NODE,
	PYTEST_AWAITS_CHECK, /* after a failure */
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
	enum pytest_phase phase;
	struct alarm step;
	double began;
	struct lease *queue, *current;
	const char *failure;          /* its last message */
	bool is_excused, was_excused; /* that failure, and any */
	struct execution *execution;  /* while a node has begun and not ended */
	bool has_last_lease, stopping, has_failed;
	bool is_blind, has_dead_context; /* it was imported during a reset; or it has lived through one */
	const char *ending;              /* the `how` of its last message */
	char *cause;                     /* of its interruption */
	int stuck_pid;
};

void pytest_start(struct worker *worker, const cJSON *order);
struct pytest *pytest_find(const struct worker *worker, long id);

/* A lease, proceed, stop or interrupt. */
void pytest_obey(struct pytest *process, const cJSON *order);
void pytest_interrupt(struct pytest *process, const char *cause, bool gently);

/* As the OOM killer would. False if it is neither in a node nor waiting for one. */
bool pytest_kill(struct pytest *process);

/* Its present node will never be killed, but by time. False if it is in no node on a GPU of this host. */
bool pytest_wedge(struct pytest *process);

/* Its hive is reset: the node that it is in aborts, and later ones fail. */
void pytest_lose_context(struct pytest *process);

/* Nothing more is heard of it, and it is gone after `lingering`. */
void pytest_abandon(struct pytest *process, enum mishap mishap, double lingering);
