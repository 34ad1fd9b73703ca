#include "daemon/report/model_culprits.h"

#include "common/index.h"
#include "daemon/store/runs.h"
#include "daemon/store/series.h"
#include "daemon/store/series_results.h"
#include "daemon/triage/culprit_findings.h"

/* What the searches say about each test. The first that decides a test stands, so they are read newest first. */
struct attribution {
	cJSON **verdicts; /* Each has a `finding`, and if that is "culprit" also the culprit without its tests. */
	size_t count;
	struct string_index positions; /* By test id, counted from 1. */

	struct string_index since; /* By test id, the night on which a regression began. */
	long campaign;
};

static void attribution_drop(struct attribution *attribution)
{
	ARRAY_EACH(verdict, attribution->verdicts, attribution->count)
		cJSON_Delete(*verdict);
	free(attribution->verdicts);
	string_index_drop(&attribution->positions);
	string_index_drop(&attribution->since);
}

/* An earlier night's search speaks only for the regressions that had begun by that night. */
static void attribute(struct attribution *attribution, const cJSON *answer, const char *finding, const cJSON *culprit)
{
	cJSON *verdict = culprit ? json_copy(culprit) : cJSON_CreateObject();
	long campaign = json_int(answer, "id", 0);

	json_remove(verdict, "nodeids");
	json_set_str(verdict, "finding", finding);
	json_copy_members(verdict, answer, "id|run");
	*ARRAY_PUSH(attribution->verdicts, attribution->count) = verdict;
	JSON_EACH(nodeid, culprit ? json_get(culprit, "nodeids") : json_get(answer, finding)) {
		const char *id = str_or(cJSON_GetStringValue(nodeid), "");
		long since = (long)string_index_get(&attribution->since, id);

		if (!string_index_get(&attribution->positions, id) &&
		    (campaign == attribution->campaign || (since && since <= campaign)))
			*string_index_at(&attribution->positions, id) = attribution->count;
	}
}

/* Returns the answers of the scope's valid searches, newest first. */
static cJSON *read_searches(struct attribution *attribution, struct store *store, struct scope scope)
{
	cJSON *answers = cJSON_CreateArray();
	int first, last;

	for (scope_runs(store, scope, &first, &last); last >= first; last--) {
		struct scope run = { .campaign = scope.campaign, .run = last };
		SCOPED(json) cJSON *row = store_run(store, run);
		cJSON *answer = json_str(row, "invalid_reason") ? NULL : culprits_of_run(store, run);

		if (!answer)
			continue;
		cJSON_AddItemToArray(answers, answer);
		JSON_EACH(culprit, json_get(answer, "culprits"))
			if (cJSON_IsObject(culprit))
				attribute(attribution, answer, "culprit", culprit);
		PIECE_EACH(finding, "flaky|fails_on_good|not_reproduced", "|")
			attribute(attribution, answer, finding, NULL);
	}
	return answers;
}

/* A series searches a regression once, so the nights that still have it show what an earlier night found. */
static void read_earlier_nights(struct attribution *attribution, struct store *store, const cJSON *regressions)
{
	long oldest = attribution->campaign;

	JSON_EACH(regression, regressions) {
		long since = json_int(regression, "since", 0);

		*string_index_at(&attribution->since, json_str(regression, "nodeid")) = (size_t)since;
		oldest = since < oldest ? since : oldest;
	}
	SCOPED(str) char *series =
		oldest < attribution->campaign ? store_series_of_night(store, attribution->campaign) : NULL;
	SCOPED(json) cJSON *nights = series ? store_nights(store, series) : NULL;

	for (int i = cJSON_GetArraySize(nights); i-- > 0;) {
		long night = json_int(cJSON_GetArrayItem(nights, i), "id", 0);

		if (night >= oldest && night < attribution->campaign)
			cJSON_Delete(read_searches(attribution, store,
						   (struct scope){ .campaign = night, .run = LATEST_VIEW }));
	}
}

static void add_finding(cJSON *cluster, const cJSON *verdict, bool is_culprit)
{
	SCOPED(str) char *brief = is_culprit ? culprit_in_brief(verdict) : NULL;
	SCOPED(str) char *text = brief ? xasprintf("culprit %s", brief) : xstrdup(json_str(verdict, "finding"));
	SCOPED(json) cJSON *finding = cJSON_CreateString(text);

	if (!json_contains(json_get(cluster, "findings"), finding))
		json_push_str(json_array_at(cluster, "findings"), text);
	if (is_culprit && !json_str(cluster, "confidence"))
		json_set_str(cluster, "confidence", "shown by trials");
}

static void add_to_cluster(const struct attribution *attribution, cJSON *cluster)
{
	SCOPED(mem) cJSON **tests = xcalloc(attribution->count + 1, sizeof(cJSON *)); /* The cluster's, by verdict. */
	cJSON *culprits = json_array_at(cluster, "culprits");

	JSON_EACH(nodeid, json_get(cluster, "nodeids")) {
		size_t position = string_index_get(&attribution->positions, nodeid->valuestring);

		if (!position)
			continue;
		if (!tests[position - 1])
			tests[position - 1] = cJSON_CreateArray();
		json_push_str(tests[position - 1], nodeid->valuestring);
	}
	for (size_t i = 0; i < attribution->count; i++) {
		SCOPED(json) cJSON *nodeids = tests[i];
		bool is_culprit = str_equal(json_str(attribution->verdicts[i], "finding"), "culprit");

		if (nodeids)
			add_finding(cluster, attribution->verdicts[i], is_culprit);
		if (!nodeids || !is_culprit)
			continue;
		cJSON *culprit = json_push_object(culprits);

		json_merge(culprit, attribution->verdicts[i]);
		json_remove(culprit, "finding");
		json_set(culprit, "nodeids", json_steal(&nodeids));
	}
}

void model_add_culprits(cJSON *model, const struct report_source *source)
{
	SCOPED(attribution) struct attribution attribution = { .campaign = source->scope.campaign };

	json_set(model, "culprit_searches", read_searches(&attribution, source->store, source->scope));
	read_earlier_nights(&attribution, source->store, json_get(json_get(model, "baseline"), "regressions"));
	JSON_EACH(cluster, json_get(model, "clusters"))
		add_to_cluster(&attribution, cluster);
}
