/* spares.h - how many processes to start ahead, and for which files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MOST_SPARES = 64 };

struct spare_facts {
	int chosen_cap; /* --spares, or -1 */
	int cores, slots_on_host;
	double memory, process_memory; /* available on the host, and what one process takes; 0 if unknown */
	double failure_rate;           /* of recent nodes */
	int retries;
	int batch_size; /* the most nodes in one process */
	double start_cost;
	int contexts; /* a slot's share of those that its GPU has queues for; 0 if unknown */
};

/* A piece that the slot has, or will take next. */
struct outlook {
	int open;
	double pace;         /* seconds a node */
	bool has_process;    /* it is running now */
	int failures_so_far; /* of its first node */
	int wanted;          /* the answer */
};

int spares_cap(const struct spare_facts *facts);

/* Shares the cap out over the outlooks, which are in the order that they will run. */
void spares_plan(const struct spare_facts *facts, struct outlook *outlooks, size_t count);

/* The failure rate after one more node's first attempt, the `seen`th. */
double spares_next_rate(double rate, int seen, bool failed);
