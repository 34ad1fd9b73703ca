/* The page's list of campaigns, and the first screen of one: what is new, and what to do. */
#include "common/clock.h"
#include "daemon/report/model.h"
#include "daemon/report/page_answers.h"
#include "daemon/report/summary.h"
#include "daemon/store/notices.h"
#include "daemon/store/runs.h"

enum { MOST_ON_FIRST_SCREEN = 10 };

static void describe_campaign(cJSON *entry, struct store *store, const cJSON *status)
{
	struct scope scope = report_source_for((struct report_source){ 0 }, status).scope;
	SCOPED(json) cJSON *row = store_campaign(store, scope.campaign);
	SCOPED(str) char *key = page_key(scope);
	const char *series = json_str(json_get(status, "series"), "name");

	json_set_str(entry, "key", key);
	json_copy_members(entry, status, "id|state|submitted|finished|total|pending|counts");
	json_set_str(entry, "name", str_or(json_str(status, "name"), series));
	json_set_str(entry, "series", series);
	json_set_int(entry, "runs", scope.run ? 1 : json_int(row, "runs", 1));
}

cJSON *page_campaigns(struct store *store, const cJSON *statuses)
{
	cJSON *answer = cJSON_CreateObject(), *campaigns = json_array_at(answer, "campaigns");

	JSON_EACH(status, statuses)
		describe_campaign(json_push_object(campaigns), store, status);
	json_set_bool(answer, "has_parity", false);
	json_set_time(answer, "written", wall_now());
	return answer;
}

static cJSON *news_of(const struct page_campaign *campaign)
{
	const cJSON *baseline = json_get(campaign->model, "baseline");
	SCOPED(str) char *earlier = xasprintf("campaign %ld", json_int(baseline, "campaign", 0));
	long changed = json_count(baseline, "changed"), listed = 0;
	cJSON *news = cJSON_CreateObject(), *tests = json_array_at(news, "tests");

	json_set_str(news, "against", str_or(json_str(baseline, "file"), earlier));
	json_set_int(news, "new", json_count(baseline, "new_failures"));
	json_set_int(news, "changed", changed);
	json_set_int(news, "known", json_count(baseline, "known_failures") - changed);
	json_set_int(news, "fixed", json_count(baseline, "unexpected_passes"));
	json_set_num(news, "lost", campaign->knows_lost_tests ? (double)json_count(baseline, "lost") : NAN);
	ARRAY_EACH(test, campaign->failures, campaign->failure_count)
		if (test->is_new && listed++ < MOST_ON_FIRST_SCREEN)
			cJSON_AddItemToArray(tests, page_test_row(campaign, test->node));
	return news;
}

static cJSON *steps_for(const struct page_campaign *campaign, const cJSON *overview)
{
	SCOPED(json) cJSON *facts = cJSON_CreateObject();
	cJSON *steps = cJSON_CreateArray();
	struct scope scope = campaign->source->scope;

	json_copy_members(facts, overview, "id|state|pending");
	json_copy_members(facts, json_get(overview, "counts"), "not_run");
	json_set_int(facts, "provisional_failures", json_int(overview, "provisional", 0));
	PIECE_EACH(key, "clusters|findings|culprit_searches", "|")
		cJSON_AddItemReferenceToObject(facts, key, json_get(campaign->model, key));
	SCOPED(json) cJSON *of_report = summary_next_steps(facts);

	JSON_EACH(step, of_report) {
		cJSON *shown = json_push_object(steps);

		json_set_str(shown, "text", json_str(step, "why"));
		json_set_str(shown, "command", json_str(step, "command"));
	}
	if (json_bool(overview, "complete") && json_int(overview, "unresolved", 0))
		page_add_step(steps, scope,
			      (struct page_step){ .text = "Run the unresolved tests again", .verb = "rerun" });
	return steps;
}

cJSON *page_overview(const struct page_campaign *campaign)
{
	const struct report_source *source = campaign->source;
	bool has_tests = json_str(source->status, "manifest_sha256");
	struct tally tally = has_tests ? store_tally(source->store, source->scope) : (struct tally){ 0 };
	const char *classification = model_classification(source->status, &tally);
	SCOPED(json) cJSON *first_page = cJSON_CreateObject();
	cJSON *overview = cJSON_CreateObject();
	long provisional = 0;

	ARRAY_EACH(cluster, campaign->clusters, campaign->cluster_count)
		provisional += cluster->provisional;
	describe_campaign(overview, source->store, source->status);
	/* The status is a moment older than the failures, and its figures might not add up with them. */
	json_set_int(overview, "total", tally.total);
	json_set_int(overview, "pending", tally.nodes[OUTCOME_PENDING]);
	json_set(overview, "counts", tally_to_json(&tally));
	json_set_int(overview, "excluded", tally.nodes[OUTCOME_EXCLUDED]);
	json_set_int(overview, "flaky", tally.flaky);
	json_set_int(overview, "unresolved", tally_unresolved(&tally));
	json_set_int(overview, "provisional", provisional);
	json_set_str(overview, "classification", classification);
	json_set_bool(overview, "complete", str_starts(classification, "completed"));
	json_copy_members(overview, source->status, "unfinished|detail");
	json_set_int(overview, "corrections", cJSON_GetArraySize(campaign->corrections));
	json_set(overview, "news", page_has_baseline(campaign) ? news_of(campaign) : NULL);
	json_set_int(first_page, "limit", MOST_ON_FIRST_SCREEN);
	json_set(overview, "clusters", page_clusters(campaign, first_page));
	json_set(overview, "steps", steps_for(campaign, overview));
	json_set(overview, "warnings", store_warnings(source->store, source->scope));
	json_set(overview, "session_failures", store_session_failures(source->store, source->scope));
	json_array_at(overview, "notes");
	JSON_EACH(note, json_get(campaign->model, "notes"))
		page_add_note(json_get(overview, "notes"), note);
	json_set_str(overview, "left_out", NULL);
	return overview;
}
