/* work.h - a run's nodes in memory: the queue, the ETA's model, and the names that go with their indexes. */
#pragma once

#include "daemon/core/queue.h"
#include "daemon/engine/run.h"
#include "daemon/store/journal.h"

struct work_node {
	long key;
	size_t id_at; /* in `ids` */
	int group;    /* the ETA's */
	struct precedent precedent;
	char *stop_line; /* what one of its failures printed that matches a stop pattern */
};

struct work_suite {
	long key;
	char *path; /* NULL if it is all the files of a session */
	int batch_size;
	int early_deaths, spare_deaths;
};

struct work {
	struct queue queue;
	struct eta eta;
	struct work_node *nodes; /* parallel to the queue's */
	struct work_suite *suites;
	size_t node_count, suite_count;
	struct buf ids;
	long total;
	bool trial_begun, trial_judged, victim_failed; /* of a bisection */
};

/* Reads them off the loop. run->work is set when that is done. */
void work_load(struct run *run);
void work_drop(struct work **work);

bool work_is_left(const struct run *run);
const char *work_nodeid(const struct work *work, int node);

/* The node needs nothing more. `seconds` is below 0 if it did not run. */
void work_close(struct work *work, int node, double seconds);

/* Excludes the open nodes that these rules cover, and returns how many. */
long work_exclude(struct run *run, const cJSON *rules);

/* trial.c: a bisection is a run whose work is loaded afresh for each trial. */
void trial_arrange(struct run *run);
void trial_hear(struct run *run, int node, struct decision decision);

/* When the slot has nothing in hand. Returns whether it ended a trial, and with it the work that was loaded. */
bool trial_advance(struct run *run);
