#include "daemon/experiment/culprit_results.h"

#include "daemon/engine/run_commands.h"
#include "daemon/engine/signatures.h"
#include "daemon/store/journal.h"
#include "daemon/store/results.h"
#include "daemon/triage/same_failure.h"
#include "daemon/triage/signature.h"

struct reading {
	struct signer *signer;
	struct failure_comparer comparer;
	struct sought_test *test;
	long node;
	int run; /* The one that gave the test its result in the campaign. */

	/* These are only for a trial. */
	bool is_bad_end;
	struct culprit_counts *counts;
	struct judged verdict;
};

static void read_test(struct store *store, struct scope scope, struct reading *reading, result_visitor *visit)
{
	reading->node = store_find_node(store, scope.campaign, reading->test->nodeid);
	store_visit_result(store, scope, reading->node, visit, reading);
}

static bool note_first_failure(void *context, const struct result_row *row)
{
	struct reading *reading = context;
	struct sought_test *test = reading->test;
	SCOPED(str) char *signature = outcome_is_failure(row->outcome) ? signature_of(reading->signer, row) : NULL;

	reading->run = row->run;
	test->has_vanished = !test->own_signature && cause_parse(row->cause) == CAUSE_VANISHED;
	test->is_file = cause_parse(row->cause) == CAUSE_COLLECTION && !strstr(row->nodeid, "::");
	test->is_hazard = ledger_is_hazard(cause_parse(row->cause));
	if (signature && str_equal(signature, test->own_signature))
		test->assertion = failed_assertion(&reading->comparer, row);
	return false;
}

void culprit_look_up_failures(struct store *reader, long campaign, struct culprit_state *state)
{
	SCOPED(signer) struct signer *signer = signer_new(NULL, NULL, IGNORE_ERROR);
	struct scope view = { .campaign = campaign, .run = LATEST_VIEW };
	struct reading reading = { .signer = signer };

	ARRAY_EACH(test, state->tests.items, state->tests.count) {
		reading.test = test;
		read_test(reader, view, &reading, note_first_failure);
		SCOPED(json) cJSON *failure = store_failure_after_others(reader, view, reading.node);
		SCOPED(json) cJSON *last = store_last_attempt(
			reader, (struct scope){ .campaign = campaign, .run = reading.run }, reading.node);

		test->batch = json_int(last, "batch", 0);
		test->attempt = json_int(failure, "id", 0);
		test->attempt_run = (int)json_int(failure, "run", 0);
	}
	failure_comparer_drop(&reading.comparer);
}

/* A test whose failure is not known, as one that the campaign missed, is sought for the one that it has at the bad end.
 */
static bool is_sought_failure(struct reading *reading, const struct result_row *row)
{
	struct sought_test *test = reading->test;
	SCOPED(str) char *signature = signature_of(reading->signer, row);
	SCOPED(str) char *assertion = failed_assertion(&reading->comparer, row);
	bool is_timeout = row->outcome == OUTCOME_TIMEDOUT && !row->cause;

	if (test->has_vanished)
		return false;
	if (!test->own_signature && reading->is_bad_end) {
		str_assign(&test->own_signature, signature);
		str_assign(&test->assertion, assertion);
		test->is_timeout = is_timeout;
	}
	/* Two statements that compare numbers have one signature, and are still different failures. */
	if (assertion && test->assertion)
		return str_equal(assertion, test->assertion);
	/* Where a timeout finds a test is partly chance, so any timeout is the same failure. */
	return !test->own_signature || (test->is_timeout && is_timeout) ||
	       signatures_are_alike(&reading->comparer, signature, test->own_signature);
}

/* The first is pytest's message for a test that passes against its mark, and the second unittest's and PyTorch's. */
static bool is_unexpected_success(const struct sought_test *test)
{
	const char *signature = str_or(test->own_signature, "");

	return strstr(signature, "[XPASS(strict)]") || strstr(signature, "Unexpected success");
}

static int *count_for(struct reading *reading, const struct result_row *row)
{
	struct culprit_counts *counts = reading->counts;
	enum cause cause = cause_parse(row->cause);

	if (cause == CAUSE_VANISHED)
		return reading->test->has_vanished ? &counts->failed : &counts->absent;
	if (cause == CAUSE_HOST_LOST)
		return reading->test->is_hazard ? &counts->failed : &counts->failed_other;
	if (cause == CAUSE_WINDOW || cause == CAUSE_ALLOCATION)
		return &counts->lost;
	if (outcome_is_failure(row->outcome))
		return is_sought_failure(reading, row) ? &counts->failed : &counts->failed_other;
	if (row->outcome == OUTCOME_SKIPPED)
		return &counts->skipped;
	/* An xfail may hide the failure as a skip does. As a pass, it would blame the commit that removed the mark. */
	if (row->outcome == OUTCOME_XFAILED)
		return is_unexpected_success(reading->test) ? &counts->passed : &counts->skipped;
	return row->outcome == OUTCOME_PASSED ? &counts->passed : &counts->lost;
}

static bool note_verdict(void *context, const struct result_row *row)
{
	struct reading *reading = context;

	reading->verdict = (struct judged){ .outcome = row->outcome, .cause = cause_parse(row->cause) };
	return false;
}

static bool count_result(void *context, const struct result_row *row)
{
	struct reading *reading = context;

	++*count_for(reading, row);
	reading->counts = NULL;
	return false;
}

/* In a trial with predecessors, `last` is the test for whose sake the one process had to live so long. */
static enum trial_ending ending_of(const struct run *trial, struct sought_test *last, bool *could_start)
{
	struct reading reading = { .test = last, .verdict.outcome = OUTCOME_PENDING };

	read_test(loop.store, run_scope(trial), &reading, note_verdict);
	struct trial_facts facts = { .last = reading.verdict,
				     .processes = store_count_processes(loop.store, run_scope(trial)) };

	*could_start = run_trial_facts(trial, &facts);
	if (!*could_start)
		return TRIAL_NO_TEST;
	return run_view(trial).plan->runs_each ? TRIAL_HAS_VERDICT : trial_judge(&facts);
}

void culprit_count_trial(const struct run *trial, struct culprit_state *state)
{
	const struct run_plan *plan = run_view(trial).plan;
	const cJSON *tests = plan->variation.search_step; /* Their positions, with the last to run at the end. */
	const cJSON *last = cJSON_GetArrayItem(tests, cJSON_GetArraySize(tests) - 1);
	struct past_build *build = culprit_latest_build(state);
	struct culprit_counts **all = plan->runs_each ? &build->alone : &build->after_predecessors;
	struct reading reading = { .signer = signatures_signer(),
				   .is_bad_end = build->revision == state->bad_position };
	bool could_start;
	enum trial_ending ending = ending_of(trial, &state->tests.items[last->valueint], &could_start);

	if (ending == TRIAL_DISTURBED)
		return;
	if (!*all)
		*all = xcalloc(state->tests.count, sizeof **all);
	JSON_EACH(position, tests) {
		/* The others may not have had their predecessors, so each gets a trial of its own. */
		if (could_start && ending != TRIAL_HAS_VERDICT && position != last)
			continue;
		reading.test = &state->tests.items[position->valueint];
		reading.counts = &(*all)[position->valueint];
		if (could_start && (ending == TRIAL_HAS_VERDICT || ending == TRIAL_NO_TEST))
			read_test(loop.store, run_scope(trial), &reading, count_result);
		if (reading.counts && could_start)
			reading.counts->lost++;
		else if (reading.counts)
			reading.counts->failed_other++;
	}
	failure_comparer_drop(&reading.comparer);
}
