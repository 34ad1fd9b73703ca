/* loans.h - the GPUs that this daemon's user has borrowed or waits to borrow. Loans go in order, before any run. */
#pragma once

#include "daemon/device/peer_status.h"

struct loan_terms {
	device_set eligible;
	int wanted;
	double seconds; /* 0 for no limit */
	struct strv ignored_clients;
	bool interrupts;   /* --now: a running test is stopped for it */
	bool takes_fenced; /* The borrower named the GPUs, perhaps to examine a faulty one. */
};

struct loan {
	struct loan *next;
	struct loan_terms terms;
	enum { LOAN_ASKED, LOAN_WAITING, LOAN_HELD, LOAN_EXPIRED } state;
	struct loan_plan plan; /* `take` is what it holds */
	device_set vacated;    /* left by campaigns for this loan, which then accepts the clients that they did */
	double since, until;   /* by the wall clock; `until` is 0 for no end */
	double expires;        /* monotonic */
};

/* The loan takes over `terms.ignored_clients`. */
struct loan *loan_ask(struct loan_terms terms);

/* Gives its GPUs back, and frees it. */
void loan_end(struct loan *loan);

/* Pass false while stray processes of ours may still be on the GPUs. */
void loans_advance(bool may_grant);

/* The loan that holds the GPU, or NULL. */
const struct loan *loans_held(size_t entry);

/* The most urgent request for the GPU among the waiting loans. */
enum recall loans_recall(size_t entry);
