/* pytest.h - one pytest process of a worker: discovery, a spare or a batch. */
#pragma once

#include "daemon/worker/attempt.h"
#include "daemon/worker/capture.h"
#include "daemon/worker/tap.h"
#include "daemon/worker/watchdog.h"
#include "daemon/worker/worker.h"

enum pytest_phase {
	PYTEST_COLLECTING,
	PYTEST_BETWEEN_NODES,
	PYTEST_IN_NODE,
	PYTEST_TEARING_DOWN,
	PYTEST_EXITING,
};

/* Why the worker is ending the process, if it is. From then on nothing that the plugin says counts. */
enum pytest_cut { CUT_NONE, CUT_TAKING_STACKS, CUT_DEADLINE, CUT_BLOCKED, CUT_INTERRUPTED, CUT_FINISHED, CUT_STALE };

struct leased_node {
	long key;
	double timeout;
};

struct pytest {
	struct pytest *next;
	struct worker *worker;
	long id;
	struct tree *tree;
	struct tree_end end; /* once the tree is gone */
	enum pytest_phase phase;
	enum pytest_cut cut;
	char *cut_cause;
	bool was_busy; /* at the deadline, the tree was using CPU */
	long ticks_at_deadline;
	bool is_spare, has_lease, has_last_lease, stopping, has_failed;
	bool waits;      /* after a failure, to hear whether it may go on */
	int exit_status; /* pytest's own, once it is done */
	char *oom_score; /* what to restore when a spare becomes a batch */

	struct tap *orders, *events, *output, *stacks;
	struct buf unsent_orders;
	struct lines event_lines;
	struct segments segments;
	struct capture stack_dump;
	char marker[40];
	uv_timer_t tick, rest;
	struct watchdog watchdog;

	struct leased_node *leased;
	size_t leased_count;
	struct attempt attempt;
	double began, node_began, collect_timeout, node_timeout;
};

void pytest_start(struct worker *worker, const cJSON *order);
struct pytest *pytest_find(const struct worker *worker, long id);
void pytest_lease(struct pytest *process, const cJSON *order);
void pytest_proceed(struct pytest *process);

/* At the next node boundary. */
void pytest_stop(struct pytest *process);
void pytest_interrupt(struct pytest *process, const char *cause, bool gently);

/* Between pytest.c, which owns the process, and events.c, which turns what happens into messages. */
void pytest_cut_short(struct pytest *process, enum pytest_cut cut, bool gently);
void pytest_expect_progress(struct pytest *process);
void events_handle(struct pytest *process, const cJSON *event);
void events_report_end(struct pytest *process);
