/* claim.h - which piece of the queue a slot takes, so that all slots finish together. */
#pragma once

#include "daemon/core/queue.h"

struct claim {
	int owner;
	int slots;         /* with several, work goes longest first and is split; with one, in manifest order */
	double start_cost; /* of a process */
	double time_left;  /* a piece whose next node is known to take longer is passed over */
	int warm_suite;    /* the slot has a spare for it; or -1 */
	short domain;      /* the slot's, if the run has another; or 0 */
};

/* Claims a piece, splitting another slot's if that pays. NO_PIECE if there is nothing to do. */
int claim_piece(struct queue *queue, const struct claim *claim);

/* Whether only the time that is left keeps the slot from an unclaimed piece. */
bool claim_lacks_time(struct queue *queue, const struct claim *claim);

/* Whether an unclaimed piece must not run at that site. */
bool claim_shuns(const struct queue *queue, short domain);

/* Whether a slot that had all the time it needs would find work. */
bool claim_would_succeed(const struct queue *queue, double start_cost);

/* The owner of a batch that holds far more than it should, because its nodes turned out slow; or 0. */
int claim_hoarder(const struct queue *queue, double start_cost);

/* Sets up to `wanted` unclaimed pieces aside as the owner's next. Returns how many it has, in `pieces`. */
size_t claim_reserve(struct queue *queue, const struct claim *claim, int *pieces, size_t wanted);

/* Whether it is time to choose what follows the piece. Choosing earlier would keep long work from other slots. */
bool claim_is_due(const struct queue *queue, int piece, double start_cost);

/* The suite that the slot is likely to take a share of when its piece is done; or -1. */
int claim_likely_share(const struct queue *queue, int piece, const struct claim *claim);

/* Before any claim: the owner has a process for this suite, and gets it if it is among the first to run anyway. */
void claim_prefer(struct queue *queue, int owner, int suite, int slots);

/* The node that a single slot would take after `running`, which may be -1; or -1. */
int claim_next_node(const struct queue *queue, int running);

/*
 * For a process that has all files and has run out of tests, as a worker of xdist's does: adds the tail of another
 * slot's piece to its own, which costs no start. Returns whether there was any.
 */
bool claim_more(struct queue *queue, int own);
