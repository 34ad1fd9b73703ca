#include "daemon/report/baseline.h"

#include "common/text.h"

const char *baseline_news(const struct diff *diff, const struct diff_pair *pair)
{
	if (diff_fails(pair->b) && !diff_fails(pair->a))
		return "new";
	if (diff_fails_otherwise(pair))
		return "changed";
	return diff_is_lost(diff, pair) ? "lost" : NULL;
}

static void add_change(cJSON *baseline, const struct diff_pair *pair)
{
	cJSON *change = json_push_object(json_get(baseline, "changes"));

	json_push_str(json_get(baseline, "changed"), diff_nodeid(pair));
	json_set_str(change, "nodeid", diff_nodeid(pair));
	json_set_str(change, "a", pair->a->signature);
	json_set_str(change, "b", pair->b->signature);
}

cJSON *baseline_of_diff(const struct diff *diff)
{
	static const char *const lists[] = { "new_failures", "known_failures", "unexpected_passes",
					     "changed",      "changes",        "lost" };
	cJSON *baseline = cJSON_CreateObject();

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		json_array_at(baseline, lists[i]);
	json_set_int(baseline, "campaign", diff->a->scope.campaign);
	ARRAY_EACH(pair, diff->pairs, diff->count) {
		const char *news = baseline_news(diff, pair), *nodeid = diff_nodeid(pair);

		if (diff_is_outside(pair))
			continue;
		if (diff_fails(pair->b))
			json_push_str(json_get(baseline, str_equal(news, "new") ? "new_failures" : "known_failures"),
				      nodeid);
		else if (diff_fails(pair->a) && diff_has_outcome(pair->b, OUTCOME_PASSED))
			json_push_str(json_get(baseline, "unexpected_passes"), nodeid);
		if (str_equal(news, "changed"))
			add_change(baseline, pair);
		if (str_equal(news, "lost"))
			json_push_str(json_get(baseline, "lost"), nodeid);
	}
	diff_describe(diff, baseline);
	return baseline;
}

cJSON *compare_with_baseline(struct store *store, struct scope scope, struct scope baseline)
{
	struct err ignored; /* There are no rules that could be wrong. */
	SCOPED(signer) struct signer *signer = signer_new(NULL, NULL, &ignored);
	SCOPED(diff_side) struct diff_side before = { 0 };
	SCOPED(diff_side) struct diff_side now = { 0 };

	diff_side_read(&before, store, baseline, signer);
	diff_side_read(&now, store, scope, signer);
	SCOPED(diff) struct diff diff = diff_of(&before, &now);

	return baseline_of_diff(&diff);
}
