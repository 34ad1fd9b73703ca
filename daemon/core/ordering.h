/*
 * ordering.h - the order of a run's tests under --order likely.
 *
 * Files go whole, by their chance of a new failure for each second, with the start of their processes counted. Those
 * that have to do with a change, and those with new tests, come before the others.
 *
 * A time limit adds a second aim, that every test has its turn over successive runs. The likely failures then get half
 * of the time, and the rest goes to what has waited longest. A file that is too long for that is cut into blocks, which
 * are chosen one by one. The blocks that are chosen from a file run together, in the file's order, as one part.
 */
#pragma once

#include <stddef.h>

#include "daemon/core/likelihood.h"

struct ordering_test {
	int file;
	double seconds; /* below 0 if that is unknown */
	struct track_record record;
	enum relation relation;
	bool is_done; /* It has its verdict already, so it takes no time. */
};

struct ordering_file {
	int batch_size;      /* the most tests in one of its processes; 0 if it shares the process of other files */
	double slots;        /* how many slots' worth of GPUs one of its tests takes; 0 counts as 1 */
	double seconds;      /* of the whole file, as --durations gives them; 0 if it does not */
	bool is_indivisible; /* Its tests depend on each other. */
};

struct ordering_facts {
	const struct ordering_test *tests; /* in the usual order; those of a file need not be together */
	const struct ordering_file *files;
	size_t test_count, file_count;
	double start_cost; /* the seconds that a process takes to start */
	double time_left;  /* until the time limit; INFINITY without one */
	int slots;
};

/* Tests of one file that run one after another, in the file's order. */
struct ordering_part {
	int file;
	size_t from, to; /* in the ordering's `tests` */
	bool is_extra;   /* The parts before it are expected to take nearly all of the time. */
};

struct ordering {
	int *tests; /* each index of the facts' tests, once */
	struct ordering_part *parts;
	size_t part_count;
};

struct ordering ordering_make(const struct ordering_facts *facts);
void ordering_drop(struct ordering *ordering);
