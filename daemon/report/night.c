#include "daemon/report/night.h"

#include <math.h>

#include "common/text.h"
#include "daemon/report/compare.h"
#include "daemon/store/runs.h"
#include "daemon/store/series.h"
#include "proto/judgement.h"

enum { EXAMPLES = 10 };

static const char *const KINDS[][2] = { { "new", "new_failures" }, { "changed", "changed" }, { "lost", "lost" } };

cJSON *night_judge(struct store *store, struct scope scope)
{
	SCOPED(json) cJSON *campaign = store_campaign(store, scope.campaign);

	if (!json_str(campaign, "series"))
		return NULL;
	SCOPED(json) cJSON *first = store_run(store, (struct scope){ scope.campaign, 1 });
	SCOPED(json) cJSON *fingerprint = store_document(store, (struct scope){ scope.campaign, 1 }, "fingerprint");
	SCOPED(json) cJSON *stored = store_document(store, (struct scope){ scope.campaign, LATEST_VIEW }, "judgement");
	long baseline = fingerprint ? store_previous_night(store, scope.campaign) : 0;

	if (stored && json_int(stored, "campaign", 0) > baseline)
		return json_steal(&stored);
	cJSON *judgement = compare_with_baseline(store, scope, (struct scope){ baseline, LATEST_VIEW });

	/* A night that could not be prepared has failed, whatever counts otherwise. */
	json_set_str(judgement, "fail_on",
		     fingerprint ? str_or(json_str(json_get(first, "options"), "fail_on"), "new,changed,lost") : "new");
	return judgement;
}

void night_store_judgement(struct store *store, long campaign, const cJSON *judgement)
{
	SCOPED(json) cJSON *brief = cJSON_CreateObject();

	json_set_num(brief, "baseline", json_int(judgement, "campaign", 0) ? json_num(judgement, "campaign", 0) : NAN);
	json_set_bool(brief, "failed", judgement_fails(judgement, json_str(judgement, "fail_on")));
	for (size_t i = 0; i < ARRAY_LEN(KINDS); i++) {
		cJSON *examples = json_array_at(json_object_at(brief, "examples"), KINDS[i][0]);

		json_set_int(brief, KINDS[i][0], judgement_count(judgement, KINDS[i][0]));
		for (const cJSON *nodeid = json_first(json_get(judgement, KINDS[i][1]));
		     nodeid && cJSON_GetArraySize(examples) < EXAMPLES; nodeid = nodeid->next)
			json_push_str(examples, nodeid->valuestring);
	}
	store_put_document(store, (struct scope){ campaign, LATEST_VIEW }, "judgement", judgement);
	store_put_document(store, (struct scope){ campaign, LATEST_VIEW }, "judgement_in_brief", brief);
}

cJSON *night_in_brief(struct store *store, const cJSON *campaign)
{
	if (!json_str(campaign, "series"))
		return NULL;
	SCOPED(json) cJSON *brief =
		store_document(store, (struct scope){ json_int(campaign, "id", 0), LATEST_VIEW }, "judgement_in_brief");
	cJSON *shown = cJSON_CreateObject();

	json_set_str(shown, "name", json_str(campaign, "series"));
	json_merge(shown, brief);
	return shown;
}
