/* work.h - a run's nodes in memory: the queue, the ETA's model, and the names that go with their indexes. */
#pragma once

#include "common/buf.h"
#include "common/index.h"
#include "daemon/core/circuit_breaker.h"
#include "daemon/core/eta.h"
#include "daemon/core/queue.h"
#include "daemon/core/waiver.h"

enum { NO_SIGNATURE, SEVERAL_SIGNATURES = -1 };

struct work_signature {
	char *text;
	struct signature_evidence evidence;
};

struct work_node {
	long key;
	size_t id_at; /* in `ids` */
	int group;    /* the ETA's */
	struct precedent precedent;
	char *stop_line; /* what one of its failures printed that matches a stop pattern */
	int signature;   /* of its ordinary failures without company, counted from 1 */
	int signature_on_shared_gpu;
	enum outcome outcome_on_shared_gpu;
	enum sampling { NO_SAMPLE, SAMPLE_DUE, SAMPLE_AGREES, SAMPLE_DIFFERS } sample;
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
	struct work_signature *signatures;
	size_t signature_count;
	struct string_index signature_numbers;
	int prevailing; /* the signature that most of what ran has failed with */
	bool may_waive; /* some signature has excused a batch, or would have */
};

void work_drop(struct work **work);
const char *work_nodeid(const struct work *work, int node);

/* The node needs nothing more. `seconds` is below 0 if it did not run. */
void work_close(struct work *work, int node, double seconds);
