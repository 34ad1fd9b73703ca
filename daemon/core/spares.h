/* spares.h - how many spares to start, and for which files. A spare is a process that has imported ahead of need. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct spare_facts {
	int chosen_cap; /* --spares, or -1 */
	int cores, slots_on_host;
	double memory, process_memory; /* available on the host, and what one process takes; 0 if unknown */
	double failure_rate;           /* of recent tests */
	int retries;
	int batch_size; /* the most tests in one process */
	double start_cost;
	int contexts; /* the slot's share of the processes that its GPU has queues for; 0 if unknown */
};

/* A piece that the slot has, or will take next. */
struct upcoming_piece {
	int open;
	double pace;         /* seconds for each test */
	bool has_process;    /* A batch is running it now. */
	int failures_so_far; /* of its first test */
	int wanted;          /* set by spares_plan */
};

/* The most spares that one slot may have. */
int spares_cap(const struct spare_facts *facts);

/* Shares the cap out over the pieces, which are in the order in which they will run. */
void spares_plan(const struct spare_facts *facts, struct upcoming_piece *upcoming, size_t count);

/* The failure rate after one more test's first attempt, the `seen`th. */
double spares_next_rate(double rate, int seen, bool failed);
