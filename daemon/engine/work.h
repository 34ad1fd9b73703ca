/* work.h - a run's open tests in memory: the queue, the judge, the ETA's model, and the names behind their indexes. */
#pragma once

#include "common/buf.h"
#include "common/index.h"
#include "common/strv.h"
#include "daemon/core/eta.h"
#include "daemon/core/judge.h"

struct work_node {
	long key;     /* its id in the store */
	size_t id_at; /* where its nodeid begins in `ids` */
	int group;    /* the ETA's */
	struct eta_prior prior;
	char *stop_line; /* a line of one of its failures that matches a stop pattern */
};

struct work_suite {
	long key;
	char *path; /* NULL if the suite is all the files of a session */
	int batch_size;
	int spare_deaths;
};

struct work {
	struct queue queue;
	struct judge judge;
	struct eta eta;
	struct work_node *nodes; /* parallel to the queue's */
	struct work_suite *suites;
	size_t node_count, suite_count;
	struct buf ids;
	long total;             /* tests that are not excluded, those with a verdict included */
	struct strv signatures; /* their texts, in the order of their numbers */
	struct string_index signature_numbers;
};

void work_drop(struct work **work);
const char *work_nodeid(const struct work *work, int node);

/* The test has a verdict or is excluded. `seconds` is below 0 if it did not run. */
void work_close(struct work *work, int node, double seconds);

/* The test needs another attempt, after one that took `seconds`. */
void work_requeue(struct work *work, int node, struct judged judged, double seconds);
