/* results.h - reading verdicts and attempts. */
#pragma once

#include "daemon/store/store.h"
#include "proto/outcome.h"

struct tally {
	long nodes[OUTCOME_NOT_RUN + 1];
	long flaky, total;                               /* The total leaves out the excluded tests. */
	long skipped_for_gpus, passed_with_crashed_rank; /* These are among `nodes`. */
};

/* Counts that many tests apart, if the cause of this name is one for which the tally does so. */
void tally_add_cause(struct tally *tally, const char *cause, long tests);

struct tally store_tally(struct store *store, struct scope scope);

/* Returns an object with the count of each verdict, and with `not_run` if there are such tests. */
cJSON *tally_to_json(const struct tally *tally);

/* Sets `skipped_for_gpus` and `passed_with_crashed_rank` in a status or a report. */
void tally_set_causes(cJSON *object, const struct tally *tally);
long tally_unresolved(const struct tally *tally);

/* A test's result in a scope. Its texts are valid only during the visit. */
struct result_row {
	long node, suite, attempt;
	const char *nodeid, *cause, *message;
	const char *traceback, *output; /* Only a failed test has these. */
	enum outcome outcome;
	double duration, decided; /* They are NAN if unknown. */
	int attempts, run;
	bool flaky, retry_waived;
	const struct result_row *provisional; /* The test's provisional failure (see unfinished.h), or NULL. */
};

/* Returns the test's verdict if that is unresolved, or else its provisional failure, or NULL. */
static inline const struct result_row *result_failure(const struct result_row *row)
{
	return outcome_is_unresolved(row->outcome) ? row : row->provisional;
}

/* Visits the results in manifest order, from the test after the key `after` (or 0) until `visit` returns false. */
typedef bool result_visitor(void *context, const struct result_row *row);
void store_each_result(struct store *store, struct scope scope, long after, result_visitor *visit, void *context);

/* Visits the result of one test, if the scope has it. */
void store_visit_result(struct store *store, struct scope scope, long node, result_visitor *visit, void *context);

/* Visits the results that are unresolved or have a provisional failure, in manifest order. */
void store_each_failure(struct store *store, struct scope scope, result_visitor *visit, void *context);

/* These return a result as `campaign results` prints it. The second returns NULL if the scope lacks the test. */
cJSON *result_to_json(const struct result_row *row);
cJSON *store_result(struct store *store, struct scope scope, long node);

/* Returns the `id`, `path` and `note` of each suite, in manifest order. */
cJSON *store_suites(struct store *store, long campaign);

/* Returns the `path` of the suite whose file has that name, or of the only suite, or NULL. */
cJSON *store_suite_for_program(struct store *store, long campaign, const char *name);

/* Returns a test's settled attempts in one run, or for the latest view in all runs. */
cJSON *store_attempts(struct store *store, struct scope scope, long node);

/* Returns the test's newest settled attempt in a run, which may be a trial; or NULL. */
cJSON *store_last_attempt(struct store *store, struct scope run, long node);

/*
 * Visits each attempt of a run in order, with its `nodeid`. A failure that still waits for its GPU
 * check is given as a stop would leave it: interrupted and unchecked.
 */
void store_each_attempt(struct store *store, struct scope run, void (*visit)(void *context, const cJSON *attempt),
			void *context);

/* Appends the ids of the tests that ran before an attempt in its process, in order. */
void store_predecessors(struct store *store, struct scope run, long attempt, struct strv *nodeids);

/* Returns the `id` and `run` of the newest attempt that failed after other tests in its process, or NULL. */
cJSON *store_failure_after_others(struct store *store, struct scope scope, long node);

/* Returns the test's outcome in the `most` newest campaigns that have it, newest first. */
cJSON *store_node_history(struct store *store, const char *nodeid, int most);

/* Counts the tests that this run resolved, after the runs before it had left them unresolved. */
long store_resolved_by(struct store *store, struct scope run);
bool store_view_has_reruns(struct store *store, long campaign);

/* Whether a test has a verdict from running. One that is missed, or that stands for its file's collection, has not. */
bool store_some_test_ran(struct store *store, struct scope run);

/* Returns up to 400 points for a chart, each with a `time` and the number of tests `done` by then. */
cJSON *store_progress(struct store *store, struct scope run);

/* Returns each test's `passes` and `failures` in the campaign's week up to its verdict, and run 1's `exclusion`. */
cJSON *store_repeat_counts(struct store *store, struct scope run);
