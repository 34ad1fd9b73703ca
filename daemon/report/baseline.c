#include "daemon/report/baseline.h"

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

cJSON *compare_with_baseline(struct store *store, struct scope scope, struct scope baseline)
{
	SCOPED(stored_diff) struct stored_diff stored = { 0 };

	return baseline_of_diff(stored_diff_read(&stored, store, baseline, scope, NULL));
}
