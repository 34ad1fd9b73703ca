/*
 * process.h - one test process of a worker. It discovers tests, waits as a spare, or runs a batch.
 *
 * Several files share this struct. Their functions are listed below, and each file calls only those listed before it.
 */
#pragma once

#include "daemon/worker/execution.h"
#include "daemon/worker/library_watch.h"
#include "daemon/worker/watchdog.h"
#include "daemon/worker/worker.h"

/* These are bits, so that the table of events can name several. They ascend in the order in which they happen. */
enum process_phase {
	PHASE_COLLECTING = 1,
	PHASE_BETWEEN_TESTS = 2,
	PHASE_IN_TEST = 4,
	PHASE_TEARING_DOWN = 8,
	PHASE_EXITING = 16,
};

/* Why the worker is cutting the process short, if it is. From then on, results from the plugin are ignored. */
enum process_cut {
	CUT_NONE,
	CUT_DEADLINE,
	CUT_BLOCKED, /* A process of its tree has been in state D for too long. */
	CUT_INTERRUPTED,
	CUT_FINISHED, /* It has nothing more to report. */
	CUT_STALE,    /* The interpreter or the project has changed since it started. */
	CUT_OVERLONG, /* It has sent too long a line. */
};

struct ctrl_c {
	enum { CTRL_C_UNUSED, CTRL_C_SIGNAL_DUE, CTRL_C_SIGNALLED, CTRL_C_TERMINATED, CTRL_C_KILLED } stage;
	bool is_tearing_down;
	double next_stage_at, kill_at;
};

struct hang_analysis {
	int samples; /* 0 until the stacks have been taken */
	bool was_printing, is_busy, has_moved;
	struct stacks stacks;               /* of the first sample */
	struct process_list before;         /* the CPU times at the first sample */
	const struct process_stacks *focus; /* the process that the finding is about */
	void (*done)(struct test_process *process);
};

/* All times are in seconds, by the monotonic clock. */
struct test_process {
	struct test_process *next;
	struct worker *worker;
	long id;
	struct tree *tree; /* NULL once it is gone, and `end` is filled in */
	struct tree_end end;
	enum process_phase phase;
	bool is_spare, has_lease, has_last_lease, stopping, has_failed, found_disk_full;
	bool is_preparing;    /* It is setting up its next test, which may take long. */
	bool waits;           /* A test has failed, and it waits for permission to go on. */
	bool is_only_process; /* It runs the whole suite as the suite's runner would, so it may exit by itself. */
	bool is_sampling;     /* Its driver has asked for the stacks of a test, and waits until they are taken. */
	int exit_status;      /* pytest's own, from its `done` event */
	char *last_failure;   /* the message of the latest failure after which it waited */
	bool failure_is_waived;
	char *oom_score;    /* to restore when a spare becomes a batch */
	bool needs_ports;   /* Its tests listen on fixed ports, and the keeper has yet to say that those are free. */
	cJSON *held_leases; /* the orders that have come meanwhile */
	struct env_baseline baseline;
	struct scratch_share *share;
	struct library_watch *libraries; /* NULL unless the GPU libraries are to log their calls */

	struct output_pipe *orders, *events, *output, *stacks;
	struct buf unsent_orders;
	struct lines event_lines;
	struct segments segments; /* its output, divided by test */
	struct capture stack_dump;
	char marker[40];

	LIST_OF(struct leased) leased; /* It has not yet started the `count` tests from `leased_first` on. */
	size_t leased_first;
	struct execution execution;
	double began, test_began, printed_at, collect_timeout;
	double test_timeout; /* from the lease */
	double test_limit;   /* the same, unless the test has a limit of its own */

	uv_timer_t tick, read_pause;
	uv_timer_t end_timer; /* paces the hang analysis, then the signals, and at last the report */
	int open_timers;
	struct watchdog watchdog;
	double next_shm_scan, next_vitals, vitals_at;
	long vitals_ticks;

	enum process_cut cut;
	enum cause cut_cause;
	struct ctrl_c ctrl_c;
	struct hang_analysis analysis;
	double wave_dump_deadline;   /* 0 unless ROCm's debug agent was asked to dump the GPU's waves */
	struct message *end_message; /* It may have to wait until temporary files are deleted. */
};

static inline void start_timer(uv_timer_t *timer, uv_timer_cb callback, double seconds)
{
	uv_timer_start(timer, callback, (uint64_t)ceil(1000 * seconds), 0);
}

/* The time limit that applies now. If the driver enforces a test's limit, the watchdog's own is longer. */
static inline double process_limit(const struct test_process *process)
{
	return process->phase == PHASE_IN_TEST ? process->test_limit : process->watchdog.limit;
}

/* hang_analysis.c */

/* Samples the stacks until it is clear whether the process is stuck, spinning or slow, and then calls `done`. */
void hang_analysis_begin(struct test_process *process, bool is_overdue, void (*done)(struct test_process *process));
const char *hang_analysis_summary(const struct hang_analysis *analysis);

/* Adds a line that begins "Stuck in", "Spinning in" or "Slow", or nothing if no location is known. */
void hang_analysis_print_finding(const struct hang_analysis *analysis, struct buf *out);
void hang_analysis_drop(struct hang_analysis *analysis);

/* process_control.c */

/* Frees `order`. */
void process_send(struct test_process *process, cJSON *order);
void process_write_orders(void *owner);

/* With `is_waived`, the process may also go on without asking after further failures with the same message. */
void process_proceed(struct test_process *process, bool is_waived);

/* Between two tests, this sets a deadline for the process's next event, unless it is waiting for the daemon. */
void process_expect_progress(struct test_process *process);

/* Ends the process, `gently` as Ctrl-C would, or else with SIGKILL. */
void process_cut_short(struct test_process *process, enum process_cut cut, bool gently);

/* Shortens the time that a gentle end may take. */
void process_kill_within(struct test_process *process, double seconds);

/* Handles the events that have been read since the cut. They only show how far the teardown has come. */
void process_follow_teardown(struct test_process *process);

/* Both take the stacks. The first then ends the process, and the second tells it to proceed. */
void process_end_hung(struct test_process *process, enum process_cut cut);
void process_sample(struct test_process *process);

/* process_report.c: the caller frees the strings that these return. */

char *process_bounded_text(const struct test_process *process, const char *text, size_t limit);

/* Takes what was printed up to the plugin's next marker. Returns NULL if that is nothing. */
char *process_take_output(struct test_process *process, size_t limit);
char *process_describe_timeout(const struct test_process *process);

/* The finding of the hang analysis or the location of the crash, followed by the native and the Python stacks. */
char *process_describe_stacks(const struct test_process *process);

/* If the environment has changed since the process started, this ends the process and returns true. */
bool process_end_if_stale(struct test_process *process);

/* The same after a test that did not pass, whose attempt then counts as interrupted. */
void process_discount_if_stale(struct test_process *process);

void process_report(struct test_process *process, struct message *message);

/* Reports all that the GPU libraries have logged in the process, if they were asked to. */
void process_report_logs(struct test_process *process);
void process_report_attempt(struct test_process *process, double duration);
void process_report_session_failure(struct test_process *process, const char *text, const char *details);

/* Reports whatever the end of the process has cut short. Returns `ended`, which the caller sends and frees. */
struct message *process_conclude(struct test_process *process);

/* plugin_events.c */

void process_handle_event(struct test_process *process, const cJSON *event);

/* process.c */

/* Reads the pipes, and handles all that the process has sent so far. Returns how many bytes that was. */
size_t process_drain(struct test_process *process);
void process_start(struct worker *worker, const struct order *order);
void process_lease(struct test_process *process, const struct order *order);

/* Stopping lets the present test finish, and interrupting does not. */
void process_stop(struct test_process *process);
void process_interrupt(struct test_process *process, enum cause cause, bool gently);
