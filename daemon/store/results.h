/* results.h - reading verdicts and attempts. */
#pragma once

#include "daemon/store/store.h"
#include "proto/outcome.h"

struct tally {
	long nodes[OUTCOME_EXCLUDED + 1];
	long flaky, total; /* the total leaves out what is excluded */
};

struct tally store_tally(struct store *store, struct scope scope);

/* The count of each verdict, by its name. */
cJSON *tally_to_json(const struct tally *tally);
long tally_unresolved(const struct tally *tally);

/* Valid during the visit only. */
struct result_row {
	long node, suite, attempt;
	const char *nodeid, *cause, *message;
	const char *traceback, *output; /* only of an unresolved node */
	enum outcome outcome;
	double duration, decided; /* NAN if unknown */
	int attempts, run;
	bool flaky, retry_waived;
	const struct result_row *provisional; /* the test's provisional failure (see unfinished.h), or NULL */
};

/* What went wrong with a test: its verdict if that is unresolved, or else its provisional failure. NULL if nothing. */
static inline const struct result_row *result_failure(const struct result_row *row)
{
	return outcome_is_unresolved(row->outcome) ? row : row->provisional;
}

/* In manifest order, from the node after `after` (0: from the first), until `visit` returns false. */
typedef bool result_visitor(void *context, const struct result_row *row);
void store_each_result(struct store *store, struct scope scope, long after, result_visitor *visit, void *context);

/* As `results` prints it. */
cJSON *result_to_json(const struct result_row *row);
cJSON *store_result(struct store *store, struct scope scope, long node);

/* id, path and note, in manifest order. */
cJSON *store_suites(struct store *store, long campaign);

/* The path of the suite whose file has that name, or of the only one; or NULL. */
cJSON *store_suite_for_program(struct store *store, long campaign, const char *name);

/* A node's settled attempts in one run, or in all. */
cJSON *store_attempts(struct store *store, struct scope scope, long node);

/*
 * Each attempt of a run, with its nodeid, in order. `visit` does not own it. A failure that still waits for its GPU
 * check is given as a stop would leave it: interrupted and unchecked.
 */
void store_each_attempt(struct store *store, struct scope run, void (*visit)(void *context, const cJSON *attempt),
			void *context);

/* The ids that ran before an attempt in its process, in order. */
void store_predecessors(struct store *store, struct scope run, long attempt, struct strv *nodeids);

/* The newest attempt of a node that failed after others in its process: its id and run. NULL if there is none. */
cJSON *store_failure_after_others(struct store *store, struct scope scope, long node);

/* The node's outcome in each campaign that has it, newest first. */
cJSON *store_node_history(struct store *store, const char *nodeid);

/* How many nodes this run resolved that the counted runs before it had left unresolved. */
long store_resolved_by(struct store *store, struct scope run);
bool store_view_has_reruns(struct store *store, long campaign);

/* Up to a few hundred points { time, done }. */
cJSON *store_progress(struct store *store, struct scope run);

/* For each node of the run: its passes and failures in the campaign's week up to the run's end, and why run 1 excluded
 * it. */
cJSON *store_repeat_counts(struct store *store, struct scope run);
