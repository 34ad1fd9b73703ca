#include "daemon/report/baseline.h"

#include "daemon/core/time_limit.h"
#include "daemon/intake/idlist.h"
#include "daemon/report/known_list.h"
#include "proto/options.h"

static void add_change(cJSON *baseline, const struct diff_pair *pair)
{
	cJSON *change = json_push_object(json_get(baseline, "changes"));
	SCOPED(str) char *excerpt = text_excerpt(pair->b->message);

	json_push_str(json_get(baseline, "changed"), diff_nodeid(pair));
	json_set_str(change, "nodeid", diff_nodeid(pair));
	json_set_str(change, "a", pair->a->signature);
	json_set_str(change, "b", pair->b->signature);
	json_set_str(change, "excerpt", excerpt);
}

cJSON *baseline_of_diff(const struct diff *diff)
{
	cJSON *baseline = cJSON_CreateObject();

	PIECE_EACH(key, "new_failures|known_failures|unexpected_passes|changed|changes|lost", "|")
		json_array_at(baseline, key);
	json_set_int(baseline, "campaign", diff->a->scope.campaign);
	ARRAY_EACH(pair, diff->pairs, diff->count) {
		enum change_kind change = diff_change_of(diff, pair);
		const char *nodeid = diff_nodeid(pair);

		if (diff_is_outside(pair))
			continue;
		if (diff_fails(pair->b))
			json_push_str(json_get(baseline, change == CHANGE_NEW ? "new_failures" : "known_failures"),
				      nodeid);
		else if (diff_fails(pair->a) && diff_has_outcome(pair->b, OUTCOME_PASSED))
			json_push_str(json_get(baseline, "unexpected_passes"), nodeid);
		if (change == CHANGE_CHANGED)
			add_change(baseline, pair);
		if (change == CHANGE_LOST)
			json_push_str(json_get(baseline, "lost"), nodeid);
	}
	diff_describe(diff, baseline);
	return baseline;
}

/* Whether the failure says only that a job did not get to its tests. service/scheduled_run.c makes up the two ids. */
static bool stands_for_untested(const struct diff_test *test)
{
	if (test->is_outside)
		return str_starts(test->message, NOTHING_RAN);
	return test->is_of_missing_shard || is_choice("before-command|submission", test->nodeid);
}

/* Such a failure is never known, and makes no other known. Otherwise a job that tests nothing twice would be green. */
static void forget_untested(struct diff *diff)
{
	ARRAY_EACH(pair, diff->pairs, diff->count)
		if (pair->b && diff_fails(pair->a) && (stands_for_untested(pair->a) || stands_for_untested(pair->b)))
			pair->a = NULL;
}

cJSON *compare_with_baseline(struct store *store, struct scope scope, struct scope baseline)
{
	SCOPED(stored_diff) struct stored_diff stored = { 0 };

	stored_diff_read(&stored, store, baseline, scope, NULL);
	forget_untested(&stored.diff);
	return baseline_of_diff(&stored.diff);
}

static cJSON *add_reason(cJSON *list, const char *nodeid, const char *reason)
{
	cJSON *entry = json_push_object(list);

	json_set_str(entry, "nodeid", nodeid);
	json_set_str(entry, "reason", reason);
	return entry;
}

cJSON *compare_with_baseline_file(struct store *store, struct scope scope, const struct baseline_file *file)
{
	SCOPED(diff_side) struct diff_side now = { 0 };
	SCOPED(diff_side) struct diff_side listed = { 0 };
	cJSON *unmatched = cJSON_CreateArray(), *reasons = cJSON_CreateArray();

	diff_side_read(&now, store, scope, NULL);
	known_list_apply_stored(file, store, scope.campaign, &now, &listed, unmatched);
	SCOPED(diff) struct diff diff = diff_of(file->is_export ? &file->results : &listed, &now);

	forget_untested(&diff);
	cJSON *baseline = baseline_of_diff(&diff);

	ARRAY_EACH(pair, diff.pairs, file->is_export ? 0 : diff.count)
		if (pair->a && diff_fails(pair->b))
			add_reason(reasons, diff_nodeid(pair), pair->a->message);
	json_set(baseline, "campaign", NULL);
	json_set_str(baseline, "file", file->path);
	json_set(baseline, "reasons", reasons);
	json_set(baseline, "unmatched", unmatched);
	return baseline;
}

static void add_known_id(cJSON *list, const char *nodeid, const char *reason)
{
	cJSON *entry = add_reason(list, nodeid, reason);
	SCOPED(buf) struct buf quoted = { 0 };

	if (!idlist_needs_quotes(nodeid))
		return;
	idlist_add_quoted(&quoted, nodeid);
	json_set_str(entry, "quoted", buf_str(&quoted));
}

cJSON *baseline_failures(struct store *store, struct scope scope, const struct baseline_file *file)
{
	SCOPED(diff_side) struct diff_side stored = { 0 };
	const struct diff_side *side = file->path ? &file->results : &stored;
	cJSON *failures = cJSON_CreateArray();

	if (!file->path)
		diff_side_read(&stored, store, scope, NULL);
	ARRAY_EACH(test, side->tests, side->count)
		if (diff_fails(test) && !test->is_outside && !stands_for_untested(test))
			add_known_id(failures, test->nodeid, test->signature);
	ARRAY_EACH(entry, file->list.entries, file->list.count) {
		if (entry->pattern.syntax == SKIP_BY_ID)
			add_known_id(failures, entry->text, entry->reason);
		else
			add_reason(failures, entry->text, entry->reason);
	}
	return failures;
}
