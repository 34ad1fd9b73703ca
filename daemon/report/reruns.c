#include "daemon/report/reruns.h"

#include "daemon/report/diff.h"
#include "daemon/report/groups.h"
#include "daemon/store/annotations.h"
#include "daemon/store/reruns.h"
#include "daemon/store/runs.h"

struct reading {
	struct diff_side *side;
	struct signer *signer;
};

static bool read_one(void *context, const struct result_row *row)
{
	const struct reading *reading = context;

	diff_side_set(reading->side, row, reading->signer);
	return false;
}

/* Only the tests that may have changed are read, so a small rerun of a large campaign costs little. */
static void read_sides(struct stored_diff *stored, struct store *store, struct scope run, struct signer *signer)
{
	SCOPED(json) cJSON *tests = store_tests_changed_by(store, run);

	JSON_EACH(test, tests) {
		struct scope before = { .campaign = run.campaign, .run = (int)json_int(test, "before", 0) };
		long node = json_int(test, "node", 0);

		if (before.run)
			store_visit_result(store, before, node, read_one,
					   &(struct reading){ .side = &stored->a, .signer = signer });
		store_visit_result(store, run, node, read_one,
				   &(struct reading){ .side = &stored->b, .signer = signer });
	}
	stored->diff = diff_of(&stored->a, &stored->b);
}

/* Returns the list that the test belongs in, or NULL. A test that had no verdict before has not regressed. */
static const char *list_of(const struct diff *diff, const struct diff_pair *pair)
{
	if (!diff_has_verdict(pair->a) || !diff_has_verdict(pair->b))
		return NULL;
	enum change_kind change = diff_change_of(diff, pair);

	if (change != CHANGE_NONE)
		return change == CHANGE_NEW ? "regressed" : "changed";
	if (pair->b->outcome == OUTCOME_SKIPPED)
		return "now_skipped";
	return diff_fails(pair->a) && !diff_fails(pair->b) ? "fixed" : NULL;
}

static cJSON *describe_side(const struct diff_test *test)
{
	cJSON *side = cJSON_CreateObject();

	json_set_str(side, "outcome", outcome_name(test->outcome));
	json_set_str(side, "message", test->message);
	json_set_str(side, "signature", test->signature);
	json_set_int(side, "run", test->run);
	return side;
}

static bool is_counted_rerun(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *row = run.run > 1 ? store_run(store, run) : NULL;

	return row && !json_str(row, "invalid_reason") && run_kind_counts(run_kind_of(row));
}

cJSON *rerun_changes(struct store *store, struct scope run, struct signer *signer)
{
	if (!is_counted_rerun(store, run))
		return NULL;
	SCOPED(stored_diff) struct stored_diff stored = { 0 };
	cJSON *changes = cJSON_CreateObject();
	long still_failing = 0;

	read_sides(&stored, store, run, signer);
	PIECE_EACH(key, "regressed|changed|fixed|now_skipped", "|")
		json_array_at(changes, key);
	ARRAY_EACH(pair, stored.diff.pairs, stored.diff.count) {
		const char *list = list_of(&stored.diff, pair);

		if (!list) {
			still_failing += diff_fails(pair->a) && diff_fails(pair->b);
			continue;
		}
		cJSON *test = json_push_object(json_get(changes, list));

		json_set_str(test, "nodeid", diff_nodeid(pair));
		json_set(test, "a", describe_side(pair->a));
		json_set(test, "b", describe_side(pair->b));
	}
	json_set_int(changes, "still_failing", still_failing);
	return changes;
}

/* Groups the tests by each signature that a rerun took from them. */
static cJSON *earlier_failures(const struct report_source *source)
{
	struct groups signatures = { .key = "signature" };
	SCOPED(json) cJSON *campaign = store_campaign(source->store, source->scope.campaign);

	for (int number = 2; number <= json_int(campaign, "runs", 0); number++) {
		SCOPED(stored_diff) struct stored_diff stored = { 0 };
		struct scope run = { .campaign = source->scope.campaign, .run = number };

		if (is_counted_rerun(source->store, run))
			read_sides(&stored, source->store, run, source->signer);
		ARRAY_EACH(pair, stored.diff.pairs, stored.diff.count)
			if (diff_fails(pair->a) && pair->b && !str_equal(pair->a->signature, pair->b->signature))
				groups_add(&signatures, pair->a->signature, diff_nodeid(pair));
	}
	return groups_finish(&signatures, AS_ADDED);
}

cJSON *notes_on_earlier_failures(const struct report_source *source)
{
	SCOPED(json) cJSON *notes = source->scope.run ? NULL : store_notes(source->store, source->scope.campaign);
	SCOPED(json) cJSON *failures = NULL;
	cJSON *found = cJSON_CreateArray();

	JSON_EACH(note, notes) {
		if (!json_str(note, "signature") || json_bool(note, "seen_before"))
			continue;
		failures = failures ? failures : earlier_failures(source);
		const cJSON *group = json_find(failures, "signature", json_str(note, "signature"));

		if (!group)
			continue;
		cJSON *copy = json_push_object(found);

		json_merge(copy, note);
		json_set_bool(copy, "earlier", true);
		json_copy_members(copy, group, "nodeids");
	}
	return found;
}
