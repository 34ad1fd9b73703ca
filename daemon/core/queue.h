/*
 * queue.h - the nodes of a run that still need a verdict, and which slot runs them.
 *
 * Work is handed out in pieces: contiguous nodes of one suite. A slot claims a piece and leases its nodes to its batch
 * in order. When the batch ends, what is still open is leased again from the front, so a retry is the first
 * node of the next process. Where the process goes on after a failure, retries form a piece of their own instead, which
 * comes after the first attempts. Owners are small positive numbers; 0 is nobody.
 */
#pragma once

#include <stddef.h>

#include "daemon/core/circumstances.h"

enum { NO_PIECE = -1 };

/* Lower goes first. */
enum rank { RANK_ELSEWHERE, RANK_INTERRUPTED, RANK_USUAL, RANK_SERIAL, RANK_DEFERRED, RANK_RETRY, RANK_ALONE };

struct queue_node {
	struct ledger ledger;
	int suite, piece; /* NO_PIECE once it needs nothing more */
	int leased;       /* executions that a batch holds and has not reported */
	float history;    /* seconds, or below 0 */
	bool is_listed;   /* `history` is only a figure from the project's own list */
	bool serial;
	bool hazard;     /* it has broken a GPU or a host before */
	bool sync_start; /* its start is stored before it may begin */
	short pending;   /* attempts that wait for a check */
};

struct queue_suite {
	int finished;
	double seconds, recent; /* of finished attempts: the sum, and a moving mean */
	double running_for;     /* the longest that an unfinished attempt has been seen to run */
};

struct piece {
	int suite, from, to, cursor; /* no node before `cursor` can be leased */
	int owner, reserved_by;
	enum rank rank;
	bool exclusive; /* needs its device to itself */
	short avoid;    /* a site */
	int open, leased, without_history;
	double history;
};

struct queue {
	struct queue_node *nodes;
	struct queue_suite *suites;
	struct piece *pieces;
	size_t node_count, suite_count, piece_count;
	bool keeps_suites_whole; /* since a node may rely on those before it */
	bool keeps_serial_whole; /* one process gets all of a suite's serial nodes, since they may rely on each other */
	bool retries_last;       /* so that no retry comes between a test and those that it relies on */
	bool shares_devices, has_several_domains;
	bool gathers; /* those that run alone idle a whole hive, so they wait until nothing else is left */
	int retries, repeat;
	int open, open_alone, ready_to_share, leased, pending;
	int finished;
	double seconds, paired_seconds, paired_history;
};

/* Nodes of a suite are added together, in order. Returns the node's index. */
int queue_add(struct queue *queue, int suite, double history, bool serial);

/* After the last queue_add, with ledgers in place. With `shared_devices`, serial nodes form pieces of their own. */
void queue_arrange(struct queue *queue, struct retry_policy policy, bool shared_devices);
void queue_drop(struct queue *queue);

/* Whether it has work, no owner, and no reason to wait. */
bool queue_offers(const struct queue *queue, const struct piece *piece);
bool queue_has_unclaimed(const struct queue *queue);

/* Makes the piece's nodes from `cut` on a piece of their own, and returns it. */
int queue_split(struct queue *queue, int piece, int cut);

/* Moves all nodes of one piece, of which none is leased, into another of the same suite. */
void queue_merge(struct queue *queue, int from, int into);

/* The piece's first open node at or after `from`, or -1. */
int queue_first_open(const struct queue *queue, int piece, int from);

/* How many more executions the piece's batch should be given now. */
int queue_lease_size(const struct queue *queue, int piece);

/* The same for a batch whose leases are never taken back: it holds only a small part of what is left for all slots. */
int queue_modest_lease_size(const struct queue *queue, int piece, int slots);

/* The same for a batch that gets only one lease. With several slots it leaves the others their shares. */
int queue_share_size(const struct queue *queue, int piece, int slots);

/* Whether the piece goes to one process, in one lease. */
bool queue_keeps_whole(const struct queue *queue, const struct piece *piece);

/* The next node to lease, or -1 if none is left or it is known to need more than `time_left`, leases included. */
int queue_peek(struct queue *queue, int piece, double time_left);
void queue_lease(struct queue *queue, int node);

/* The batch has reported on one leased execution. `seconds` is below 0 if it says nothing about speed. */
void queue_report(struct queue *queue, int node, double seconds);

/* An attempt of the node waits for a check, or no longer does. */
void queue_set_pending(struct queue *queue, int node, bool pending);

/* The piece's batch is over, and its leases with it. */
void queue_rewind(struct queue *queue, int piece);
void queue_release(struct queue *queue, int piece);
void queue_forget_owner(struct queue *queue, int owner);

/* The node has a verdict, or is excluded. */
void queue_close(struct queue *queue, int node);

struct placing queue_placing(const struct queue *queue, int node);

/* Whether the node must be the first of its process. */
bool queue_needs_fresh_process(const struct queue *queue, int node);

/* Puts an open node where its ledger says that it belongs. */
void queue_place(struct queue *queue, int node);
void queue_defer_suite(struct queue *queue, int suite);
void queue_defer_nodes(struct queue *queue, int from, int to);

double queue_suite_pace(const struct queue *queue, int suite, double start_cost);
double queue_history_scale(const struct queue *queue);
