/* The method `page`, which answers the queries of the live page. daemon/report/page/types.js describes them. */
#include "daemon/control/methods.h"
#include "daemon/report/outline.h"
#include "daemon/report/page_answers.h"
#include "daemon/report/page_text.h"
#include "daemon/report/skips.h"
#include "daemon/service/run_status.h"
#include "daemon/store/journal.h"

/* The page's own text holds no secret, and a mask within it would no longer fit the hashes of its policy. */
static int write_document(struct query *query, struct err *e)
{
	SCOPED(buf) struct buf html = { 0 };
	SCOPED(str) char *policy = page_policy(true);
	cJSON *answer = cJSON_CreateObject();

	page_write(NULL, &html);
	json_set_str(answer, "html", html.data);
	json_set_str(answer, "policy", policy);
	query->is_masked = true;
	return query_answer(query, answer);
}

static cJSON *list_campaigns(void)
{
	SCOPED(json) cJSON *campaigns = store_campaigns(loop.store);
	SCOPED(json) cJSON *statuses = cJSON_CreateArray();

	JSON_EACH(campaign, campaigns) {
		cJSON *status = status_of((struct scope){ .campaign = json_int(campaign, "id", 0) });

		if (status)
			cJSON_InsertItemInArray(statuses, 0, status);
	}
	return page_campaigns(loop.store, statuses);
}

static cJSON *answer_report(struct report_source source, struct err *e)
{
	SCOPED(signer) struct signer *skip_rules = source.skip_rules = skip_rules_new(NULL, loop.home, e);
	SCOPED(json) cJSON *model = skip_rules ? report_model(&source) : NULL;
	SCOPED(json) cJSON *outline = cJSON_CreateArray();

	if (!model)
		return NULL;
	outline_add_campaign(outline, model, false);
	return page_report(outline);
}

static cJSON *answer_cluster(const struct page_campaign *campaign, const char *signature, struct err *e)
{
	const struct page_cluster *cluster = page_find_cluster(campaign, signature);

	if (!cluster)
		err_format(e, ERR_INPUT, "No test of this campaign fails with that signature.");
	return cluster ? page_cluster(campaign, cluster) : NULL;
}

static cJSON *answer_test(struct page_campaign *campaign, const char *nodeid, struct err *e)
{
	const struct report_source *source = campaign->source;
	cJSON *test = page_test(campaign, store_find_node(source->store, source->scope.campaign, nodeid));

	if (!test)
		err_format(e, ERR_INPUT, "This campaign has no such test.");
	return test;
}

static cJSON *answer_from_failures(const struct report_source *source, const cJSON *query, struct err *e)
{
	const char *ask = json_str(query, "ask");
	SCOPED(page_campaign) struct page_campaign campaign = { 0 };

	page_campaign_read(&campaign, source, str_equal(ask, "tests") ? PAGE_FAILURES : PAGE_CLUSTERS, NULL);
	if (str_equal(ask, "tests"))
		return page_tests(&campaign, query);
	if (str_equal(ask, "test"))
		return answer_test(&campaign, str_or(json_str(query, "test"), ""), e);
	if (str_equal(ask, "clusters"))
		return page_clusters(&campaign, query);
	if (str_equal(ask, "cluster"))
		return answer_cluster(&campaign, str_or(json_str(query, "signature"), ""), e);
	return page_overview(&campaign);
}

static int answer_about_campaign(struct query *query, struct err *e)
{
	static const struct {
		const char *ask;
		cJSON *(*answer)(const struct report_source *source);
	} sections[] = {
		{ .ask = "files", .answer = page_files },
		{ .ask = "series", .answer = page_series },
		{ .ask = "reruns", .answer = page_reruns },
		{ .ask = "runs", .answer = page_runs },
	};
	const char *ask = json_str(query->in.params, "ask");
	SCOPED(signer) struct signer *signer = signer_new(NULL, loop.home, e);
	struct report_source source =
		report_source_for((struct report_source){ .store = query->store, .signer = signer }, query->in.status);

	if (!signer)
		return -1;
	ARRAY_EACH(section, sections, ARRAY_LEN(sections))
		if (str_equal(ask, section->ask))
			return query_answer(query, section->answer(&source));
	return query_answer(query, str_equal(ask, "report") ? answer_report(source, e)
							    : answer_from_failures(&source, query->in.params, e));
}

static int handle_page(struct request *request, struct err *e)
{
	const char *ask = json_str(request->params, "ask");

	if (str_equal(ask, "document"))
		return request_query(request, write_document, NULL);
	if (str_equal(ask, "campaigns"))
		return request_reply(request, list_campaigns());
	cJSON *status = request->scope.campaign ? status_of(request->scope) : NULL;

	if (!status)
		return err_input(e, "the query '%s' needs a campaign", ask);
	json_set_int(status, "scope_run", request->scope.run);
	return request_query(request, answer_about_campaign, status);
}

const struct method PAGE_METHODS[] = {
	{ .name = "page", .handle = handle_page, .flags = NEEDS_NO_CAMPAIGN },
	{ 0 },
};
