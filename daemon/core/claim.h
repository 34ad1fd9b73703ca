/* claim.h - which piece of the queue a slot takes, so that all slots finish together. */
#pragma once

#include "daemon/core/queue.h"

struct claim {
	int owner;
	int width; /* It takes only pieces of this width; with 0, of any. */
	int slots; /* of that width. With several, the longest work goes first and is split. One slot keeps the tests'
		      order, as all do in an ordered queue. */
	double start_cost; /* the seconds that a process takes to start */
	double time_left;  /* A piece whose next test is known to take longer is passed over. */
	int warm_suite;    /* a suite for which the slot has a spare; or -1 */
	struct domain_choice domains;
};

/* Claims a piece, splitting another slot's if that pays. NO_PIECE if there is nothing to do. */
int claim_piece(struct queue *queue, const struct claim *claim);

/* Whether only the time that is left keeps the slot from an unclaimed piece. */
bool claim_lacks_time(struct queue *queue, const struct claim *claim);

/* Whether an unclaimed piece must not run in the slot's failure domains. */
bool claim_avoids_domain(const struct queue *queue, const struct claim *claim);

/* Whether a further slot would find work. */
bool claim_would_succeed(struct queue *queue, const struct claim *claim);

/* About how many further slots would. A piece that needs its GPUs to itself takes up all their `jobs` slots. */
int claim_count_openings(struct queue *queue, const struct claim *claim, int jobs);

/* How long the open tests of this width are expected to take, one after another. */
double claim_seconds_of_width(const struct queue *queue, int width, double start_cost);

/* The owner of a batch that holds far too many leases, because its tests turned out slow; or 0. */
int claim_overleased_owner(const struct queue *queue, const struct claim *claim);

/* Sets up to `wanted` unclaimed pieces aside as the owner's next. Returns how many it has, in `pieces`. */
size_t claim_reserve(struct queue *queue, const struct claim *claim, int *pieces, size_t wanted);

/* Whether it is time to choose what follows the piece. Choosing earlier would keep long work from other slots. */
bool claim_is_due(const struct queue *queue, int piece, double start_cost);

/* The suite that the slot is likely to take a share of when its piece is done; or -1. */
int claim_likely_share(const struct queue *queue, int piece, const struct claim *claim);

/* Before the first claim, reserves the suite for a slot that has a spare for it, if it would run early anyway. */
void claim_prefer(struct queue *queue, int owner, int suite, int slots);

/* The test that a single slot would take after `running`, which may be -1; or -1. */
int claim_next_node(const struct queue *queue, int running);

/*
 * For a process that has collected all files and has run out of tests, like a worker of pytest-xdist. Adds the tail of
 * another piece to its own, which needs no new process. Returns whether there was any.
 */
bool claim_more(struct queue *queue, int own);
