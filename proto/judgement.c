#include "proto/judgement.h"

const char *const CHANGE_NAMES[CHANGE_NONE] = { "new", "changed", "lost" };
static const char *const LIST_KEYS[CHANGE_NONE] = { "new_failures", "changed", "lost" };

long judgement_count(const cJSON *baseline, enum change_kind kind)
{
	return json_count(baseline, LIST_KEYS[kind]) +
	       (kind == CHANGE_NEW ? json_count(baseline, "new_session_failures") : 0);
}

cJSON *judgement_examples(const cJSON *baseline, enum change_kind kind, int most)
{
	cJSON *examples = cJSON_CreateArray();

	JSON_EACH(nodeid, json_get(baseline, LIST_KEYS[kind]))
		if (most-- > 0)
			json_push_str(examples, nodeid->valuestring);
	return examples;
}

const cJSON *judgement_oldest_regression(const cJSON *baseline)
{
	const cJSON *oldest = NULL;

	JSON_EACH(regression, json_get(baseline, "regressions"))
		if (!oldest || json_int(regression, "since", 0) < json_int(oldest, "since", 0))
			oldest = regression;
	return oldest;
}

bool judgement_fails(const cJSON *baseline, const char *fail_on)
{
	SCOPED(strv) struct strv chosen = { 0 };
	SCOPED(strv) struct strv red = { 0 };

	strv_split(&chosen, fail_on, ",");
	json_to_strv(json_get(baseline, "red"), &red);
	for (enum change_kind kind = 0; kind < CHANGE_NONE; kind++) {
		bool is_red = json_get(baseline, "red") ? strv_contains(&red, CHANGE_NAMES[kind])
							: judgement_count(baseline, kind) > 0;

		if (is_red && strv_contains(&chosen, CHANGE_NAMES[kind]))
			return true;
	}
	return false;
}
