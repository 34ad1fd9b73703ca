/* process.h - one test process of a worker: discovery, a spare or a batch. */
#pragma once

#include "daemon/worker/capture.h"
#include "daemon/worker/ctrl_c.h"
#include "daemon/worker/execution.h"
#include "daemon/worker/hang_analysis.h"
#include "daemon/worker/output_pipe.h"
#include "daemon/worker/watchdog.h"
#include "daemon/worker/worker.h"

enum process_phase {
	PHASE_COLLECTING,
	PHASE_BETWEEN_NODES,
	PHASE_IN_NODE,
	PHASE_TEARING_DOWN,
	PHASE_EXITING,
};

/* Why the worker is ending the process, if it is. From then on nothing that the plugin says counts. */
enum process_cut { CUT_NONE, CUT_DEADLINE, CUT_BLOCKED, CUT_INTERRUPTED, CUT_FINISHED, CUT_STALE, CUT_OVERLONG };

struct leased_node {
	int key;
	double timeout;
};

struct test_process {
	struct test_process *next;
	struct worker *worker;
	long id;
	struct tree *tree;
	struct tree_end end; /* once the tree is gone */
	enum process_phase phase;
	enum process_cut cut;
	enum cause cut_cause;
	struct hang_analysis hang_analysis;
	double dumps_waves_until; /* 0 unless a debug agent was asked to */
	struct vitals {
		double at, next_at;
		long ticks;
	} vitals;
	bool is_spare, has_lease, has_last_lease, stopping, has_failed;
	bool is_preparing;    /* for its next node, which may take long */
	bool waits;           /* after a failure, to hear whether it may go on */
	bool is_only_process; /* It runs as the suite's runner would, so it is left to exit by itself. */
	bool is_sampling;     /* Its driver has asked for the stacks of a test, and waits for them. */
	struct ctrl_c ctrl_c;
	int exit_status; /* pytest's own, once it is done */
	char *failure;   /* the message of its last */
	bool failure_is_excused;
	char *oom_score; /* what to restore when a spare becomes a batch */

	struct baseline baseline;
	struct scratch_share *share;
	double next_shm_look;
	bool found_disk_full;
	struct message *last_word; /* its `ended`, while that waits for a sweep */

	struct output_pipe *orders, *events, *output, *stacks;
	struct buf unsent_orders;
	struct lines event_lines;
	struct segments segments;
	struct capture stack_dump;
	char marker[40];
	uv_timer_t tick, rest;
	struct watchdog watchdog;

	struct leased_node *leased;
	size_t leased_first, leased_count; /* Those that it has not begun follow `leased_first`. */
	struct attempt attempt;
	double began, node_began, printed_at, collect_timeout, node_timeout;
	double node_limit; /* that, or a shorter one of the node's own */
};

void process_start(struct worker *worker, const struct order *order);
struct test_process *process_find(const struct worker *worker, long id);
void process_lease(struct test_process *process, const struct order *order);
void process_proceed(struct test_process *process, bool is_excused);

/* The limit that a deadline stands for. The watchdog's own is later if the driver enforces the test's. */
static inline double process_limit(const struct test_process *process)
{
	return process->phase == PHASE_IN_NODE ? process->node_limit : process->watchdog.limit;
}

/* Handles all that it has said so far. */
void process_drain(struct test_process *process);

/* At the next node boundary. */
void process_stop(struct test_process *process);
void process_interrupt(struct test_process *process, enum cause cause, bool gently);

/* Gently is as by Ctrl-C (ctrl_c.h), and otherwise it is KILL. The second shortens the time for a gentle end. */
void process_cut_short(struct test_process *process, enum process_cut cut, bool gently);
void process_kill_within(struct test_process *process, double seconds);

/* Takes the stacks as at a timeout, but ends nothing, and then tells the process to proceed. */
void process_sample(struct test_process *process);
void process_expect_progress(struct test_process *process);
