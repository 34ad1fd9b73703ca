#include "daemon/report/diff.h"

#include "daemon/model/shard.h"
#include "daemon/store/notices.h"
#include "daemon/store/runs.h"
#include "daemon/store/unfinished.h"
#include "proto/options.h"

enum { LONGEST_MESSAGE = 1000 };

void diff_side_add(struct diff_side *side, struct diff_test test)
{
	*ARRAY_PUSH(side->tests, side->count) = test;
	*string_index_at(&side->positions, test.nodeid) = side->count;
	side->has_failures |= outcome_is_unresolved(test.outcome);
}

static void drop_test(struct diff_test *test)
{
	free(test->nodeid);
	free(test->message);
	free(test->signature);
}

void diff_side_drop(struct diff_side *side)
{
	ARRAY_EACH(test, side->tests, side->count)
		drop_test(test);
	free(side->tests);
	string_index_drop(&side->positions);
}

static char *beginning_of(const char *message)
{
	char kept[LONGEST_MESSAGE];

	str_copy(kept, sizeof kept, message);
	return message ? xstrdup(kept) : NULL;
}

struct reading {
	struct diff_side *side;
	struct signer *signer;
};

void diff_side_set(struct diff_side *side, const struct result_row *row, struct signer *signer)
{
	size_t position = string_index_get(&side->positions, row->nodeid);
	struct diff_test test = {
		.nodeid = xstrdup(row->nodeid),
		.outcome = row->outcome,
		.message = row->outcome == OUTCOME_PASSED ? NULL : beginning_of(row->message),
		.signature = signer && outcome_is_unresolved(row->outcome) ? signature_of(signer, row) : NULL,
		.duration = row->duration,
		.attempt = row->attempt,
		.run = row->run,
		.is_of_missing_shard = str_equal(row->cause, MISSING_SHARD),
	};

	if (!position) {
		diff_side_add(side, test);
		return;
	}
	drop_test(&side->tests[position - 1]);
	side->tests[position - 1] = test;
	side->has_failures |= diff_fails(&test);
}

static bool add_row(void *context, const struct result_row *row)
{
	const struct reading *reading = context;

	diff_side_set(reading->side, row, reading->signer);
	return true;
}

/*
 * The message of a failure outside the tests changes from night to night, so its id is made from its file. A process
 * that ran all files has no such file, and there the signature tells one failure from another.
 */
static void add_outside_failure(const struct reading *reading, const char *file, const char *message)
{
	struct result_row row = { .nodeid = "", .outcome = OUTCOME_ERROR, .message = message };
	SCOPED(str) char *signature = signature_of(reading->signer, &row);
	SCOPED(str) char *nodeid =
		file ? xasprintf("%s (outside the tests)", file) : xasprintf("(outside the tests) %s", signature);

	if (!string_index_get(&reading->side->positions, nodeid))
		diff_side_add(reading->side, (struct diff_test){ .nodeid = xstrdup(nodeid),
								 .outcome = OUTCOME_ERROR,
								 .message = beginning_of(message),
								 .signature = xstrdup(signature),
								 .is_outside = true });
}

void diff_side_add_outside(struct diff_side *side, const cJSON *failures, struct signer *signer)
{
	struct reading reading = { .side = side, .signer = signer };

	JSON_EACH(failure, failures) {
		const char *message = str_or(json_str(failure, "message"), "?");

		if (!json_count(failure, "files"))
			add_outside_failure(&reading, NULL, message);
		JSON_EACH(file, json_get(failure, "files"))
			add_outside_failure(&reading, file->valuestring, message);
	}
}

void diff_side_read(struct diff_side *side, struct store *store, struct scope scope, struct signer *signer)
{
	SCOPED(json) cJSON *first = store_run(store, (struct scope){ .campaign = scope.campaign, .run = 1 });
	SCOPED(json) cJSON *failures = store_session_failures(store, scope);
	struct err ignored; /* Only a file of rules can be wrong, and none is read. */
	SCOPED(signer) struct signer *built_in = signer ? NULL : signer_new(NULL, NULL, &ignored);
	struct reading reading = { .side = side, .signer = signer ? signer : built_in };

	side->scope = scope;
	side->has_all = scope.run <= 1 && json_str(first, "manifest_sha256");
	side->is_shard = run_kind_of(first) == KIND_PRIMARY && option_value(json_get(first, "options"), OPT_shard);
	store_each_result(store, scope, 0, add_row, &reading);
	diff_side_add_outside(side, failures, reading.signer);
}

/* PyTorch's CI spells ids from the folder test/, and a campaign spells them from the checkout. */
static size_t position_of_other_spelling(const struct diff_side *side, const char *nodeid)
{
	SCOPED(str) char *longer = xasprintf("test/%s", nodeid);
	size_t position =
		str_starts(nodeid, "test/") ? string_index_get(&side->positions, nodeid + strlen("test/")) : 0;

	return position ? position : string_index_get(&side->positions, longer);
}

const struct diff_test *diff_side_find(const struct diff_side *side, const char *nodeid)
{
	size_t position = string_index_get(&side->positions, nodeid);

	position = position ? position : position_of_other_spelling(side, nodeid);
	return position ? &side->tests[position - 1] : NULL;
}

/* Shortens an id to the class or file that holds it, and a path to its folder. False if nothing holds it. */
static bool cut_last_part(char *nodeid)
{
	char *end = NULL;

	for (char *next = nodeid; (next = strstr(next, "::")); next += 2)
		end = next;
	end = end ? end : strrchr(nodeid, '/');
	if (end)
		*end = '\0';
	return end;
}

/* Finds the failure to collect the class, file or folder that holds a test. "." is the whole project. */
static const struct diff_test *error_around(const struct diff_side *side, const char *nodeid)
{
	SCOPED(str) char *outer = xstrdup(nodeid);

	for (bool is_root = false; !is_root;) {
		is_root = !cut_last_part(outer);
		const struct diff_test *test = diff_side_find(side, is_root ? "." : outer);

		if (diff_fails(test))
			return test;
	}
	return NULL;
}

struct diff diff_of(const struct diff_side *a, const struct diff_side *b)
{
	struct diff diff = { .a = a, .b = b, .pairs = xcalloc(a->count + b->count + 1, sizeof *diff.pairs) };
	SCOPED(mem) bool *is_paired = xcalloc(a->count + 1, sizeof *is_paired);

	/* Equal ids come first, since a project may have both test/a.py and a.py. */
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < b->count; i++) {
			const char *nodeid = b->tests[i].nodeid;

			if (diff.pairs[i].a)
				continue;
			size_t position =
				round ? position_of_other_spelling(a, nodeid) : string_index_get(&a->positions, nodeid);

			diff.pairs[i].b = &b->tests[i];
			if (position && !is_paired[position - 1]) {
				diff.pairs[i].a = &a->tests[position - 1];
				is_paired[position - 1] = true;
			}
		}
	}
	diff.count = b->count;
	for (size_t i = 0; i < a->count; i++)
		if (!is_paired[i])
			diff.pairs[diff.count++].a = &a->tests[i];
	ARRAY_EACH(pair, diff.pairs, diff.count) {
		if (diff_is_outside(pair))
			continue;
		if (diff_has_verdict(pair->a) && diff_has_verdict(pair->b))
			diff.compared++;
		if (b->has_failures && pair->a && (!pair->b || pair->b->outcome == OUTCOME_PENDING))
			pair->error = error_around(b, pair->a->nodeid);
	}
	return diff;
}

void diff_drop(struct diff *diff)
{
	free(diff->pairs);
}

const struct diff *stored_diff_read(struct stored_diff *stored, struct store *store, struct scope a, struct scope b,
				    struct signer *signer)
{
	diff_side_read(&stored->a, store, a, signer);
	diff_side_read(&stored->b, store, b, signer);
	stored->diff = diff_of(&stored->a, &stored->b);
	return &stored->diff;
}

void stored_diff_drop(struct stored_diff *stored)
{
	diff_drop(&stored->diff);
	diff_side_drop(&stored->a);
	diff_side_drop(&stored->b);
}

bool diff_is_worse(const struct diff *diff, const struct diff_pair *pair)
{
	if (pair->error)
		return diff_has_outcome(pair->a, OUTCOME_PASSED);
	/* A rerun says nothing of the tests that it did not select, so their failures are not new. */
	if (!pair->a && diff->a->scope.run > 1 && !diff_is_outside(pair))
		return false;
	return diff_fails(pair->b) && !diff_fails(pair->a);
}

static bool fails_differently(const struct diff_pair *pair)
{
	if (!diff_fails(pair->a) || !diff_fails(pair->b) || !pair->a->signature || !pair->b->signature ||
	    diff_is_outside(pair))
		return false;
	const char *before = pair->a->signature, *now = pair->b->signature;

	/* Whether a timeout is seen as slow or as spinning is partly chance. */
	if (str_starts(before, "timeout") && str_starts(now, "timeout") &&
	    (str_starts(before, "timeout,") || str_starts(now, "timeout,")))
		return false;
	return !str_equal(before, now);
}

enum change_kind diff_change_of(const struct diff *diff, const struct diff_pair *pair)
{
	if (diff_fails(pair->b) && !diff_fails(pair->a))
		return CHANGE_NEW;
	if (diff->b->has_all && diff_has_outcome(pair->a, OUTCOME_PASSED) &&
	    (pair->b ? pair->b->outcome == OUTCOME_SKIPPED : !diff->b->is_shard))
		return CHANGE_LOST;
	return fails_differently(pair) ? CHANGE_CHANGED : CHANGE_NONE;
}

static cJSON *describe_test(const struct diff_test *test)
{
	if (!test)
		return NULL;
	cJSON *shown = cJSON_CreateObject();

	json_set_str(shown, "outcome", outcome_name(test->outcome));
	json_set_str(shown, "message", test->message);
	return shown;
}

static bool was_not_run(const struct diff_pair *pair)
{
	return diff_has_outcome(pair->a, OUTCOME_NOT_RUN) || diff_has_outcome(pair->b, OUTCOME_NOT_RUN);
}

static bool differs(const struct diff *diff, const struct diff_pair *pair)
{
	if (was_not_run(pair))
		return diff_is_worse(diff, pair);
	if (pair->a && pair->b)
		return pair->a->outcome != pair->b->outcome || fails_differently(pair);
	return pair->a ? (diff->b->has_all && !diff->b->is_shard) || pair->error
		       : diff->a->has_all || diff_is_worse(diff, pair);
}

void diff_describe(const struct diff *diff, cJSON *object)
{
	cJSON *tests = json_array_at(object, "tests"), *outside = json_array_at(object, "new_session_failures");
	const char *last_message = NULL;

	ARRAY_EACH(pair, diff->pairs, diff->count) {
		if (diff_is_outside(pair)) {
			/* One failure in the processes of several files is listed once. */
			if (!diff_is_worse(diff, pair) || (last_message && str_equal(last_message, pair->b->message)))
				continue;
			last_message = str_or(pair->b->message, pair->b->nodeid);
			json_push_str(outside, last_message);
		} else if (differs(diff, pair)) {
			cJSON *shown = json_push_object(tests);

			json_set_str(shown, "nodeid", diff_nodeid(pair));
			json_set(shown, "a", describe_test(pair->a));
			json_set(shown, "b", describe_test(pair->b));
			json_set_str(shown, "error_in", pair->error ? pair->error->nodeid : NULL);
		}
	}
}

static void add_if_unfinished(cJSON *reasons, struct store *store, const char *letter, struct scope scope)
{
	SCOPED(json) cJSON *provisional = store_provisional_failures(store, scope);
	SCOPED(str) char *why = store_why_unfinished(store, scope, json_int(provisional, "count", 0));

	if (why)
		json_push_format(reasons, "%s is unfinished: %s.", letter, why);
}

void diff_conclude(const struct diff *diff, struct store *store, cJSON *object)
{
	enum { FINE = 0, FAILED = 1, UNFINISHED = 3 };
	int exit_code = diff->compared ? FINE : FAILED;
	long not_run = 0;

	json_set_int(object, "compared", diff->compared);
	diff_describe(diff, object);
	cJSON *reasons = json_array_at(object, "incomplete");

	add_if_unfinished(reasons, store, "A", diff->a->scope);
	add_if_unfinished(reasons, store, "B", diff->b->scope);
	if (json_first(reasons))
		exit_code = UNFINISHED;
	if (!diff->compared)
		json_push_str(reasons, "Nothing was compared: no test has a verdict on both sides.");
	ARRAY_EACH(pair, diff->pairs, diff->count) {
		if (diff_is_worse(diff, pair))
			exit_code = FAILED;
		not_run += was_not_run(pair);
	}
	json_set_int(object, "not_run", not_run);
	json_set_int(object, "exit_code", exit_code);
}
