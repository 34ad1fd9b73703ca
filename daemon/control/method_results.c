/* The commands that only read. Whatever grows with a campaign runs off the loop. */
#include "common/fs.h"
#include "common/text.h"
#include "daemon/control/methods.h"
#include "daemon/control/query.h"
#include "daemon/engine/run.h"
#include "daemon/engine/run_status.h"
#include "daemon/report/compare.h"
#include "daemon/report/flaky.h"
#include "daemon/report/groups.h"
#include "daemon/report/history.h"
#include "daemon/report/markdown.h"
#include "daemon/report/parity.h"
#include "daemon/report/report.h"
#include "daemon/report/skips.h"
#include "daemon/report/summary.h"
#include "daemon/store/events.h"
#include "daemon/store/runs.h"
#include "daemon/triage/filter.h"
#include "daemon/triage/findings.h"
#include "proto/params.h"

static const struct scope NO_OTHER = { 0 };

void handle_status(struct request *request)
{
	cJSON *status = status_of(request->scope);

	json_set_int(status, "seq", store_last_event(loop.store, request->scope.campaign));
	request_reply(request, status);
}

static int add_sizes(struct query *query, struct err *e)
{
	JSON_EACH(status, query->status)
		json_set_num(status, "size",
			     fs_tree_size(json_str(status, "artifacts")) +
				     store_campaign_size(query->store, json_int(status, "id", 0)));
	json_print(&query->out.text, query->status);
	return 0;
}

void handle_list(struct request *request)
{
	SCOPED(json) cJSON *campaigns = store_campaigns(loop.store);
	cJSON *statuses = cJSON_CreateArray();

	JSON_EACH(campaign, campaigns)
		cJSON_AddItemToArray(statuses, status_of((struct scope){ json_int(campaign, "id", 0), LATEST_VIEW }));
	if (json_bool(request->params, "no_sizes"))
		request_reply(request, statuses);
	else
		request_query(request, add_sizes, NO_OTHER, statuses);
}

struct listing {
	struct filter filter;
	struct output_stream *out;
	long left, written;
};

static bool list_result(void *context, const struct result_row *row)
{
	struct listing *listing = context;

	if (!filter_passes(&listing->filter, row) &&
	    !(row->provisional && filter_passes(&listing->filter, row->provisional)))
		return true;
	SCOPED(json) cJSON *result = result_to_json(row);

	buf_puts(&listing->out->text, listing->written++ ? "," : NULL);
	json_print(&listing->out->text, result);
	output_stream_flush_if_full(listing->out);
	return --listing->left > 0;
}

static int list_results(struct query *query, struct err *e)
{
	struct listing listing = { .out = &query->out, .left = json_int(query->params, "limit", MAX_NODES) };
	const char *after = json_str(query->params, "after");
	long from = after ? find_node(query->store, query->scope.campaign, after, e) : 0;
	int status = after && !from ? -1 : filter_parse(&listing.filter, query->params, "all", loop.home, e);

	buf_putc(&query->out.text, '[');
	if (status == 0)
		store_each_result(query->store, query->scope, from, list_result, &listing);
	buf_putc(&query->out.text, ']');
	filter_drop(&listing.filter);
	return status;
}

static int group_results(struct query *query, struct err *e)
{
	SCOPED(filter) struct filter filter;

	if (filter_parse(&filter, query->params, "all", loop.home, e) < 0)
		return -1;
	SCOPED(signer) struct signer *signer = signer_new(option_text(query->params, OPT_rules), loop.home, e);
	cJSON *groups = signer ? group_results_by(query->store, query->scope, &filter, signer,
						  json_str(query->params, "group_by"))
			       : NULL;

	for (int count = cJSON_GetArraySize(groups); groups && count > json_int(query->params, "limit", MAX_NODES);
	     count--)
		cJSON_Delete(cJSON_DetachItemViaPointer(groups, groups->child->prev));
	return query_answer(query, groups);
}

void handle_results(struct request *request)
{
	request_query(request, json_get(request->params, "group_by") ? group_results : list_results, NO_OTHER, NULL);
}

static int show_node(struct query *query, struct err *e)
{
	long node = find_node_by_part(query->store, query->scope.campaign, json_str(query->params, "node"), e);
	cJSON *shown = node ? history_of_test(query->store, query->scope, node, e) : NULL;

	if (!shown)
		return -1;
	json_set(shown, "running", NULL);
	JSON_EACH(active, json_get(query->status, "active"))
		if (str_equal(json_str(active, "nodeid"), json_str(shown, "nodeid")))
			json_set(shown, "running", json_copy(active));
	return query_answer(query, shown);
}

void handle_show(struct request *request)
{
	request_query(request, show_node, NO_OTHER, status_of(request->scope));
}

static int list_findings(struct query *query, struct err *e)
{
	int first, last;
	cJSON *findings = NULL;

	for (scope_runs(query->store, query->scope, &first, &last); !findings && last >= first; last--)
		findings = findings_of_run(query->store, (struct scope){ query->scope.campaign, last });
	if (!findings)
		return err_input(e, "there has been no diagnosis: 'campaign diagnose %ld' runs one",
				 query->scope.campaign);
	return query_answer(query, findings);
}

void handle_findings(struct request *request)
{
	request_query(request, list_findings, NO_OTHER, NULL);
}

void handle_env(struct request *request)
{
	struct scope run = { request->scope.campaign, request->scope.run ? request->scope.run : 1 };
	cJSON *fingerprint = store_document(loop.store, run, "fingerprint");

	if (!fingerprint) {
		request_refuse(request, "run %ld:%d was imported, and its files say nothing of its environment",
			       run.campaign, run.run);
		return;
	}
	SCOPED(json) cJSON *row = store_run(loop.store, run);
	SCOPED(run_record) struct run_record record = run_record_of(row);

	json_set(fingerprint, "in_company", json_copy(record.on_shared_gpu));
	json_set(fingerprint, "hosts", store_document(loop.store, run, "hosts"));
	json_set(fingerprint, "changes", store_run_events(loop.store, run, "environment"));
	request_reply(request, fingerprint);
}

void handle_spec(struct request *request)
{
	SCOPED(json) cJSON *row = store_run(
		loop.store, (struct scope){ request->scope.campaign, request->scope.run ? request->scope.run : 1 });

	if (str_equal(json_str(row, "kind"), "import"))
		request_refuse(request, "campaign %ld was imported, and has no options of its own",
			       request->scope.campaign);
	else
		request_reply(request, spec_of_options(json_get(row, "options")));
}

static int compare(struct query *query, struct err *e)
{
	const char *format = json_str(query->params, "format");
	SCOPED(buf) struct buf text = { 0 };

	if (!json_bool(query->params, "parity"))
		return format ? err_input(e, "--format goes with --parity")
			      : query_answer(query, compare_scopes(query->store, query->scope, query->other));
	SCOPED(signer) struct signer *signer = signer_new(option_text(query->params, OPT_rules), loop.home, e);
	SCOPED(json) cJSON *parity = signer ? parity_of(query->store, query->scope, query->other, signer) : NULL;

	if (!parity || !format)
		return query_answer(query, json_steal(&parity));
	SCOPED(json) cJSON *outline = parity_outline(parity);
	cJSON *reply = cJSON_CreateObject();

	if (str_equal(format, "csv"))
		parity_csv(parity, &text);
	else
		(str_equal(format, "md") ? markdown_of_outline : html_of_outline)(outline, &text);
	json_set(reply, "counts", json_copy(json_get(parity, "counts")));
	json_set_int(reply, "exit_code", json_int(parity, "exit_code", 0));
	json_set_str(reply, "format", format);
	json_set_str(reply, "text", buf_str(&text));
	return query_answer(query, reply);
}

void handle_compare(struct request *request)
{
	struct scope later;
	struct err e;

	if (request_find(request, "a", false, &request->scope, &e) < 0 ||
	    request_find(request, "b", false, &later, &e) < 0)
		request_fail(request, &e);
	else
		request_query(request, compare, later, NULL);
}

static cJSON *models_of(struct report_source common, const cJSON *statuses)
{
	cJSON *reply = cJSON_CreateObject();

	JSON_EACH(status, statuses) {
		struct report_source source = report_source_for(common, status);

		cJSON_AddItemToArray(json_array_at(reply, "campaigns"), report_model(&source));
	}
	return reply;
}

static int write_report(struct query *query, struct err *e)
{
	const char *format = str_or(json_str(query->params, "format"), "md");
	SCOPED(signer) struct signer *signer = signer_new(option_text(query->params, OPT_rules), loop.home, e);
	SCOPED(signer) struct signer *skip_rules =
		signer ? skip_rules_new(json_str(query->params, "skip_rules"), loop.home, e) : NULL;
	bool has_several = json_count(query->params, "more");

	if (!skip_rules)
		return -1;
	struct report_source source = { .store = query->store,
					.scope = query->scope,
					.baseline = query->other,
					.status = json_first(query->status),
					.signer = signer,
					.skip_rules = skip_rules };
	SCOPED(json) cJSON *outline = str_equal(format, "md") ? report_outline(source, query->status) : NULL;

	if (str_equal(format, "json"))
		return query_answer(query, has_several ? models_of(source, query->status) : report_model(&source));
	query_begin_document(query, format);
	if (outline)
		markdown_of_outline(outline, &query->out.text);
	else if (str_equal(format, "html"))
		report_html(source, query->status, &query->out.text);
	else if (has_several)
		return err_input(e, "--format %s takes one campaign at a time", format);
	else
		(str_equal(format, "junit") ? report_junit : report_csv)(&source, &query->out);
	return 0;
}

void handle_report(struct request *request)
{
	struct scope baseline;
	struct err e;
	cJSON *statuses = request_baseline(request, &baseline, &e) < 0
				  ? NULL
				  : request_statuses(request, json_get(request->params, "more"), &e);

	if (statuses)
		request_query(request, write_report, baseline, statuses);
	else
		request_fail(request, &e);
}

static int write_summary(struct query *query, struct err *e)
{
	SCOPED(signer) struct signer *signer = signer_new(option_text(query->params, OPT_rules), loop.home, e);
	SCOPED(json) cJSON *model = signer ? report_model(&(struct report_source){ .store = query->store,
										   .scope = query->scope,
										   .baseline = NO_OTHER,
										   .status = query->status,
										   .signer = signer })
					   : NULL;
	bool as_json = str_equal(json_str(query->params, "format"), "json");

	if (!model)
		return -1;
	if (!as_json)
		query_begin_document(query, "text");
	summary_write(model, (size_t)json_int(query->params, "max_bytes", 0), as_json, &query->out.text);
	return 0;
}

void handle_summary(struct request *request)
{
	params_add_defaults(command_find("summary"), request->params);
	request_query(request, write_summary, NO_OTHER, status_of(request->scope));
}

static int write_export(struct query *query, struct err *e)
{
	query_begin_document(query, "jsonl");
	export_journals(query->store, query->scope, &query->out);
	return 0;
}

void handle_export(struct request *request)
{
	request_query(request, write_export, NO_OTHER, NULL);
}

static int list_flaky(struct query *query, struct err *e)
{
	SCOPED(signer) struct signer *signer = signer_new(NULL, loop.home, e);

	if (signer)
		flaky_write(query->store, signer, option_text(query->params, OPT_regex),
			    json_str(query->params, "format"), &query->out);
	return signer ? 0 : -1;
}

void handle_flaky(struct request *request)
{
	request_query(request, list_flaky, NO_OTHER, NULL);
}
