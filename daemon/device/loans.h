/* loans.h - GPUs that this daemon's user has borrowed, or waits to borrow. Loans are served in order, before any run.
 */
#pragma once

#include "daemon/device/peer_status.h"

struct loan_terms {
	device_set eligible;
	int wanted;
	double seconds; /* 0 for no limit */
	struct strv ignored_clients;
	bool interrupts;
	bool takes_fenced; /* the borrower named the GPUs, perhaps to look into a sick one */
};

struct loan {
	struct loan *next;
	struct loan_terms terms;
	enum { LOAN_ASKED, LOAN_WAITING, LOAN_HELD, LOAN_EXPIRED } state;
	struct loan_plan plan; /* `take` is what it holds */
	device_set vacated;    /* by campaigns, for it: it accepts the clients that they did */
	double since, until;   /* by the wall clock; `until` is 0 for no end */
	double expires;        /* monotonic */
};

/* It takes the terms' list. */
struct loan *loan_ask(struct loan_terms terms);

/* Gives its GPUs back, and frees it. */
void loan_end(struct loan *loan);

/* Without `may_grant`, processes that no run accounts for may still be on the GPUs. */
void loans_advance(bool may_grant);

/* The loan that holds the GPU, or NULL. */
const struct loan *loans_held(size_t entry);
enum recall loans_recall(size_t entry);
