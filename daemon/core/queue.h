/*
 * queue.h - the tests of a run that still need a verdict, and which slot runs them.
 *
 * Work is handed out in pieces: contiguous tests of one suite. A slot claims a piece and leases its tests to its batch
 * in order. When the batch ends, what is still open is leased again from the front, so a retry is the first test of
 * the next process. Where the process goes on after a failure, retries form a piece of their own instead, which comes
 * after the first attempts. A piece's owner is the id of a slot, or 0 for nobody.
 *
 * A test's width is the number of GPUs that its process must see. All tests of a piece have the same.
 */
#pragma once

#include <stddef.h>

#include "daemon/core/circumstances.h"
#include "daemon/core/devices.h"
#include "proto/limits.h"

enum { NO_PIECE = -1 };

/* The kinds of piece, in the order in which they are claimed. */
enum rank {
	RANK_ELSEWHERE, /* one test that must avoid a failure domain */
	RANK_INTERRUPTED,
	RANK_USUAL,
	RANK_SERIAL,   /* tests that need a GPU to themselves */
	RANK_DEFERRED, /* by the circuit breaker */
	RANK_RETRY,
	RANK_ALONE, /* one test that is suspected of breaking a GPU or a worker */
};

/* There may be a million of these, so the flags share a byte. */
struct queue_node {
	struct ledger ledger;
	int suite, piece;   /* `piece` is NO_PIECE once the test has a verdict or is excluded */
	int part;           /* in an ordered queue; see ordering.h */
	int leased;         /* executions that a batch holds and has not reported */
	float history;      /* its usual duration in seconds, or below 0 */
	bool is_listed : 1; /* `history` is only a figure from the project's own list of slow tests. */
	bool serial : 1;
	bool hazard : 1;     /* It has broken a GPU or a host in an earlier run. */
	bool sync_start : 1; /* Its start must be committed to the store before it may begin. */
	unsigned char gpus;  /* what --gpus-for or its file's group gives it; 0 for the usual number */
	short pending;       /* attempts that wait for a check or a sample */
};

struct queue_suite {
	int finished;
	double seconds, recent; /* of finished attempts: the sum, and a moving mean */
	double running_for;     /* the longest that an unfinished attempt has been seen to run */
	int early_deaths;       /* processes in a row that died before their first test */
	bool takes_turns;       /* Its processes share a lock with those of all other such suites. */
	bool is_extra;          /* It runs only if the time limit leaves room after the others and their retries. */

	/* An ordered queue may have several suites of one file. If that is to be kept whole, they run one at a time. */
	int first_of_file; /* the first of them, plus one; or 0 */
	int file_turn;     /* in that first one: the piece that was last claimed of them all, plus one; or 0 */
};

struct piece {
	int suite, from, to, cursor; /* no test before `cursor` can be leased */
	int owner, reserved_by;
	enum rank rank;
	int width;
	bool has_old_width; /* The limits changed while it had an owner. Its tests are sorted anew when it is released.
			     */
	bool exclusive;     /* It needs its device to itself. */
	bool is_extra;      /* as its suite is */
	domain_set avoid;   /* see struct attempt_needs */
	int open, leased, pending, without_history;
	double history;
};

/* A field that is 0 counts as 1. */
struct width_limits {
	int usual, most;
	int most_after_skip; /* A test that has skipped for want of more GPUs than this keeps its width. */
};

struct width_tally {
	int open, leased;
	int early;          /* open tests that are neither pending nor put off, as by the circuit breaker */
	int ready_to_share; /* open tests that need no device to themselves, and are not pending */
};

struct queue {
	struct queue_node *nodes;
	struct queue_suite *suites;
	struct piece *pieces;
	size_t node_count, suite_count, piece_count;
	/* What must not be split between slots, because a test may rely on those before it. */
	enum kept_whole { WHOLE_NOTHING, WHOLE_SERIAL_PIECES, WHOLE_SUITES } kept_whole;
	bool is_ordered;   /* The tests were added in the order of their importance, which several slots keep too. */
	bool retries_last; /* No retry may come between a test and those that it relies on. */
	bool shares_devices, has_several_domains;
	bool holds_back_suspects; /* A suspect leaves its whole hive idle, so it waits until nothing else is left. */
	int retries, repeat;
	int turn; /* The piece that was last claimed among those that take turns, plus one; or 0. */
	struct width_limits limits;
	struct width_tally widths[MAX_GPUS + 1];
	int widest_given; /* the highest `gpus` of any test */
	int open, open_alone, leased, pending;
	int finished;
	double seconds;
	double paired_seconds, paired_history; /* what finished tests with a history took, and were expected to */
};

/* The tests of a suite must be added together, in order. Returns the test's index. */
int queue_add(struct queue *queue, int suite, double history, bool serial);

/* Forms the pieces, once all tests and ledgers are in place. With `shared_devices`, serial tests are set apart. */
void queue_arrange(struct queue *queue, struct retry_policy policy, bool shared_devices);
void queue_drop(struct queue *queue);

/* Gives each test the width that follows from new limits, or will do so when its piece is released. */
void queue_limit_widths(struct queue *queue, struct width_limits limits);
width_set queue_open_widths(const struct queue *queue);

/* Whether the piece takes turns, and a slot is at work on another that does. A second slot would only wait for it. */
bool queue_awaits_turn(const struct queue *queue, const struct piece *piece);

/* A slot has claimed the piece, so those that take turns with it have to wait. */
void queue_take_turn(struct queue *queue, int piece);

/* Whether any width has tests that are `ready_to_share`. */
bool queue_has_tests_to_share(const struct queue *queue);

/* Whether any open test has to avoid a failure domain. */
bool queue_avoids_any_domain(const struct queue *queue);

/* Whether the piece has work, no owner, and no reason to wait. */
bool queue_offers(const struct queue *queue, const struct piece *piece);
bool queue_has_unclaimed(const struct queue *queue, int width);

/* Makes the piece's tests from `cut` on a piece of their own, and returns it. */
int queue_split(struct queue *queue, int piece, int cut);

/* Moves all tests of one piece, of which none is leased, into another of the same suite and width. */
void queue_merge(struct queue *queue, int from, int into);

/* The piece's first open test at or after `from`, or -1. */
int queue_first_open(const struct queue *queue, int piece, int from);

enum lease_mode {
	LEASE_AHEAD,  /* enough to keep the process busy until the next lease arrives */
	LEASE_MODEST, /* the same, but only a small part of what is left, since the leases are never taken back */
	LEASE_ONCE,   /* the slot's whole share, since the process can be given tests only once */
};

/* How many more executions the piece's batch should be given now. The run has `slots` at the usual width. */
int queue_lease_size(const struct queue *queue, int piece, enum lease_mode mode, int slots);

/* Whether the piece must stay with one slot. */
bool queue_keeps_whole(const struct queue *queue, const struct piece *piece);

/* The next test to lease, or -1 if none is left or it is known to need more than `time_left`, leases included. */
int queue_peek(struct queue *queue, int piece, double time_left);
void queue_lease(struct queue *queue, int node);

/* The batch has reported on one leased execution. `seconds` is below 0 if it says nothing about speed. */
void queue_report(struct queue *queue, int node, double seconds);

/* An attempt of the test has begun, or has ceased, to be pending. */
void queue_set_pending(struct queue *queue, int node, bool pending);

/* The piece's batch is over, so its leases are taken back. With queue_release the piece also loses its owner. */
void queue_rewind(struct queue *queue, int piece);
void queue_release(struct queue *queue, int piece);

/* Releases all that the slot owns or has reserved. */
void queue_forget_owner(struct queue *queue, int owner);

/* The test has a verdict, or is excluded. */
void queue_close(struct queue *queue, int node);

struct attempt_needs queue_needs(const struct queue *queue, int node);

/* Whether the test must be the first of its process. */
bool queue_needs_fresh_process(const struct queue *queue, int node);

/* How many processes the piece's open tests need, if none of them fails. */
int queue_processes_needed(const struct queue *queue, int piece);

/* Moves an open test to the kind of piece that its next attempt needs. */
void queue_requeue(struct queue *queue, int node);
void queue_defer_suite(struct queue *queue, int suite);
void queue_defer_nodes(struct queue *queue, int from, int to);

/* The seconds that a test of the suite is expected to take if it has no history. */
double queue_suite_pace(const struct queue *queue, int suite, double start_cost);

/* How much longer tests take in this run than their history says. */
double queue_history_scale(const struct queue *queue);
