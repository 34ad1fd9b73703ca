/* The methods that only read results. Any whose work grows with the campaign is a query, and runs in a helper. */
#include "common/fs.h"
#include "daemon/control/methods.h"
#include "daemon/report/audit_answer.h"
#include "daemon/report/compare.h"
#include "daemon/report/flaky.h"
#include "daemon/report/groups.h"
#include "daemon/report/history.h"
#include "daemon/report/markdown.h"
#include "daemon/report/parity.h"
#include "daemon/report/skip_export.h"
#include "daemon/report/skips.h"
#include "daemon/report/spec_origins.h"
#include "daemon/report/summary.h"
#include "daemon/service/run_status.h"
#include "daemon/store/documents.h"
#include "daemon/store/events.h"
#include "daemon/store/journal.h"
#include "daemon/triage/culprit_findings.h"
#include "daemon/triage/filter.h"
#include "daemon/triage/findings.h"
#include "proto/params.h"

static int handle_status(struct request *request, struct err *e)
{
	cJSON *status = status_of(request->scope);

	json_set_int(status, "seq", store_last_event(loop.store, request->scope.campaign));
	return request_reply(request, status);
}

static int add_sizes(struct query *query, struct err *e)
{
	JSON_EACH(status, query->in.status)
		json_set_num(status, "size",
			     fs_tree_size(json_str(status, "artifacts")) +
				     store_campaign_size(query->store, json_int(status, "id", 0)));
	json_print(&query->out.text, query->in.status);
	return 0;
}

static int handle_list(struct request *request, struct err *e)
{
	SCOPED(json) cJSON *campaigns = store_campaigns(loop.store);
	cJSON *statuses = cJSON_CreateArray();

	JSON_EACH(campaign, campaigns)
		cJSON_AddItemToArray(statuses, status_of((struct scope){ json_int(campaign, "id", 0), LATEST_VIEW }));
	if (json_bool(request->params, "no_sizes"))
		return request_reply(request, statuses);
	return request_query(request, add_sizes, statuses);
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

static int group_results(struct query *query, struct err *e)
{
	SCOPED(filter) struct filter filter;

	if (filter_parse(&filter, query->in.params, "all", loop.home, e) < 0)
		return -1;
	SCOPED(signer) struct signer *signer = query_signer(query, e);
	cJSON *groups = signer ? group_results_by(query->store, query->in.scope, &filter, signer,
						  json_str(query->in.params, "group_by"))
			       : NULL;

	for (int count = cJSON_GetArraySize(groups); groups && count > json_int(query->in.params, "limit", MAX_NODES);
	     count--)
		cJSON_Delete(cJSON_DetachItemViaPointer(groups, groups->child->prev));
	return query_answer(query, groups);
}

static int write_skip_list(struct query *query, struct err *e)
{
	const cJSON *params = query->in.params;
	const char *after = json_str(params, "after");
	SCOPED(filter) struct filter filter;

	if (filter_parse(&filter, params, "all", loop.home, e) < 0)
		return -1;
	if (json_get(params, "group_by"))
		return err_input(e, "--format lists tests, and --group-by lists groups; leave one of them out");
	SCOPED(signer) struct signer *signer = query_signer(query, e);
	struct skip_export request = {
		.store = query->store,
		.scope = query->in.scope,
		.filter = &filter,
		.signer = signer,
		.format = (enum skiplist_format)str_index(SKIPLIST_FORMAT_NAMES, SKIPLIST_FORMATS,
							  json_str(params, "format")),
		.after = signer && after ? find_node(query->store, query->in.scope.campaign, after, e) : 0,
		.limit = json_int(params, "limit", MAX_NODES),
	};

	return !signer || (after && !request.after) ? -1 : query_answer(query, skip_export(&request, e));
}

static int list_results(struct query *query, struct err *e)
{
	if (json_get(query->in.params, "format"))
		return write_skip_list(query, e);
	if (json_get(query->in.params, "group_by"))
		return group_results(query, e);
	struct listing listing = { .out = &query->out, .left = json_int(query->in.params, "limit", MAX_NODES) };
	const char *after = json_str(query->in.params, "after");
	long from = after ? find_node(query->store, query->in.scope.campaign, after, e) : 0;
	int status = after && !from ? -1 : filter_parse(&listing.filter, query->in.params, "all", loop.home, e);

	buf_putc(&query->out.text, '[');
	if (status == 0)
		store_each_result(query->store, query->in.scope, from, list_result, &listing);
	buf_putc(&query->out.text, ']');
	filter_drop(&listing.filter);
	return status;
}

/* Finds the test with this id, or else the only one whose id ends with it, or has it. */
static long find_node_by_part(struct store *store, long campaign, const char *part, struct err *e)
{
	long node = find_node(store, campaign, part, e);
	SCOPED(json) cJSON *like = node ? NULL : store_nodes_like(store, campaign, part);
	SCOPED(buf) struct buf names = { 0 };
	const cJSON *first = json_first(like);

	if (!first)
		return node;
	if (!first->next || json_int(first, "ends", 0) > json_int(first->next, "ends", 0))
		return json_int(first, "id", 0);
	JSON_EACH(row, like)
		buf_printf(&names, "%s%.200s", names.len ? ", " : "", json_str(row, "nodeid"));
	err_format(e, ERR_INPUT, "several tests have '%.200s' in their id, such as %s", part, names.data);
	return 0;
}

static int show_test(struct query *query, struct err *e)
{
	long node = find_node_by_part(query->store, query->in.scope.campaign, json_str(query->in.params, "node"), e);
	cJSON *shown = node ? history_of_test(query->store, query->in.scope, node, e) : NULL;

	if (!shown)
		return -1;
	json_set(shown, "running", NULL);
	JSON_EACH(active, json_get(query->in.status, "active"))
		if (str_equal(json_str(active, "nodeid"), json_str(shown, "nodeid")))
			json_set(shown, "running", json_copy(active));
	return query_answer(query, shown);
}

/* Returns what `read` gives for the newest run of that kind in the query's scope, or NULL. */
static cJSON *read_newest(const struct query *query, enum run_kind kind, cJSON *(*read)(struct store *, struct scope))
{
	int first, last;
	cJSON *found = NULL;

	for (scope_runs(query->store, query->in.scope, &first, &last); !found && last >= first; last--) {
		struct scope run = { .campaign = query->in.scope.campaign, .run = last };
		SCOPED(json) cJSON *row = store_run(query->store, run);

		if (run_kind_of(row) == kind)
			found = read(query->store, run);
	}
	return found;
}

static int list_findings(struct query *query, struct err *e)
{
	long campaign = query->in.scope.campaign;

	if (json_bool(query->in.params, "audit") || json_bool(query->in.params, "write"))
		return query_answer(query,
				    audit_answer(query->store, campaign, json_bool(query->in.params, "write"), e));
	if (json_bool(query->in.params, "culprits")) {
		cJSON *answer = read_newest(query, KIND_CULPRIT, culprits_of_run);

		return answer ? query_answer(query, answer)
			      : err_input(
					e,
					"there has been no search for culprits: 'campaign culprit %ld --build CMD' runs one",
					campaign);
	}
	cJSON *findings = read_newest(query, KIND_DIAGNOSIS, findings_of_run);
	SCOPED(json) cJSON *of_search = read_newest(query, KIND_CULPRIT, findings_of_run);

	if (!findings && !of_search && campaign_is_audit(query->store, campaign))
		return query_answer(query, audit_answer(query->store, campaign, false, e));
	if (!findings && !of_search)
		return err_input(e, "there has been no diagnosis: 'campaign diagnose %ld' runs one", campaign);
	if (!findings)
		findings = cJSON_CreateArray();
	JSON_EACH(finding, of_search)
		cJSON_AddItemToArray(findings, json_copy(finding));
	return query_answer(query, findings);
}

static int handle_env(struct request *request, struct err *e)
{
	struct scope run = settings_run_of(request->scope);
	cJSON *fingerprint = store_document(loop.store, run, "fingerprint");

	if (!fingerprint)
		return err_input(e, "run %ld:%d was imported, and its files say nothing of its environment",
				 run.campaign, run.run);
	SCOPED(json) cJSON *row = store_run(loop.store, run);
	SCOPED(run_record) struct run_record record = run_record_of(row);

	json_set(fingerprint, "in_company", json_copy(record.on_shared_gpu));
	json_set(fingerprint, "hosts", store_document(loop.store, run, "hosts"));
	json_set(fingerprint, "changes", store_run_events(loop.store, run, "environment"));
	return request_reply(request, fingerprint);
}

static int handle_spec(struct request *request, struct err *e)
{
	SCOPED(json) cJSON *row = store_run(loop.store, settings_run_of(request->scope));

	if (str_equal(json_str(row, "kind"), "import"))
		return err_input(e, "campaign %ld was imported, and has no options of its own",
				 request->scope.campaign);
	SCOPED(run_spec) struct run_spec spec = store_spec(loop.store, settings_run_of(request->scope));

	return request_reply(request, spec_with_origins(&spec, json_get(request->params, "origins")));
}

static int compare(struct query *query, struct err *e)
{
	const char *format = json_str(query->in.params, "format");
	SCOPED(buf) struct buf text = { 0 };

	if (!json_bool(query->in.params, "parity"))
		return format ? err_input(e, "--format goes with --parity")
			      : query_answer(query, compare_scopes(query->store, query->in.scope, query->in.other));
	SCOPED(signer) struct signer *signer = query_signer(query, e);
	SCOPED(json) cJSON *parity = signer ? parity_of(query->store, query->in.scope, query->in.other, signer) : NULL;

	if (!parity || !format)
		return query_answer(query, json_steal(&parity));
	SCOPED(json) cJSON *outline = parity_outline(parity);
	cJSON *reply = cJSON_CreateObject();

	if (str_equal(format, "csv"))
		parity_csv(parity, &text);
	else if (str_equal(format, "md"))
		markdown_of_outline(outline, &text);
	else
		parity_html(parity, &text);
	query->is_masked = str_equal(format, "html");
	json_set(reply, "counts", json_copy(json_get(parity, "counts")));
	json_set_int(reply, "exit_code", json_int(parity, "exit_code", 0));
	json_set_str(reply, "format", format);
	json_set_str(reply, "text", buf_str(&text));
	return query_answer(query, reply);
}

static int handle_compare(struct request *request, struct err *e)
{
	if (find_scope(json_str(request->params, "a"), false, &request->scope, e) < 0 ||
	    find_scope(json_str(request->params, "b"), false, &request->other, e) < 0)
		return -1;
	return request_query(request, compare, NULL);
}

static int list_known_failures(struct query *query, struct err *e)
{
	SCOPED(baseline_file) struct baseline_file file = { 0 };

	if (query_baseline_file(query, &file, e) < 0)
		return -1;
	return query_answer(query, baseline_failures(query->store, query->in.other, &file));
}

static int handle_baseline(struct request *request, struct err *e)
{
	return request_find_baseline(request, e) < 0 ? -1 : request_query(request, list_known_failures, NULL);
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
	const char *format = str_or(json_str(query->in.params, "format"), "md");
	SCOPED(signer) struct signer *signer = query_signer(query, e);
	SCOPED(signer) struct signer *skip_rules =
		signer ? skip_rules_new(json_str(query->in.params, "skip_rules"), loop.home, e) : NULL;
	bool has_several = json_count(query->in.params, "more");
	SCOPED(baseline_file) struct baseline_file file = { 0 };

	if (!skip_rules || query_baseline_file(query, &file, e) < 0)
		return -1;
	struct report_source source = { .store = query->store,
					.scope = query->in.scope,
					.baseline = query->in.other,
					.baseline_file = file.path ? &file : NULL,
					.status = json_first(query->in.status),
					.signer = signer,
					.skip_rules = skip_rules };
	SCOPED(json) cJSON *outline = str_equal(format, "md") ? report_outline(source, query->in.status) : NULL;

	if (str_equal(format, "json"))
		return query_answer(query, has_several ? models_of(source, query->in.status) : report_model(&source));
	query_begin_document(query, format);
	query->is_masked = str_equal(format, "html");
	if (outline)
		markdown_of_outline(outline, &query->out.text);
	else if (str_equal(format, "html"))
		report_html(source, query->in.status, &query->out.text);
	else if (has_several)
		return err_input(e, "--format %s takes one campaign at a time", format);
	else if (str_equal(format, "junit"))
		report_junit(&source, &query->out);
	else
		report_csv(&source, &query->out);
	return 0;
}

static void add_status(cJSON *statuses, struct scope scope)
{
	cJSON *status = status_of(scope);

	json_set_int(status, "scope_run", scope.run);
	cJSON_AddItemToArray(statuses, status);
}

/* Lists the status of the request's campaign and of each in "more". Returns NULL if one does not exist. */
static cJSON *statuses_of(const struct request *request, struct err *e)
{
	SCOPED(json) cJSON *statuses = cJSON_CreateArray();
	struct scope scope;

	add_status(statuses, request->scope);
	JSON_EACH(id, json_get(request->params, "more")) {
		if (find_scope(id->valuestring, false, &scope, e) < 0)
			return NULL;
		add_status(statuses, scope);
	}
	return json_steal(&statuses);
}

static int handle_report(struct request *request, struct err *e)
{
	cJSON *statuses = request_find_baseline(request, e) < 0 ? NULL : statuses_of(request, e);

	return statuses ? request_query(request, write_report, statuses) : -1;
}

/* In "A B ISSUE", the table of commands has taken B for the issue, and ISSUE for a further campaign. */
static void reorder_arguments(cJSON *params)
{
	cJSON *more = json_get(params, "more"), *last = json_first(more) ? more->child->prev : NULL;

	if (!last || !strchr(last->valuestring, '#') || strchr(json_str(params, "issue"), '#'))
		return;
	cJSON *second = cJSON_DetachItemFromObjectCaseSensitive(params, "issue");

	json_set(params, "issue", cJSON_DetachItemViaPointer(more, last));
	if (json_first(more))
		cJSON_InsertItemInArray(more, 0, second);
	else
		cJSON_AddItemToArray(more, second);
}

static int handle_publish(struct request *request, struct err *e)
{
	reorder_arguments(request->params);
	SCOPED(json) cJSON *statuses = statuses_of(request, e);
	SCOPED(strv) struct strv env = { 0 };

	request_environment(request, &env);
	return statuses ? publish_report(request->params, statuses, &env, request_caller(request, NULL), e) : -1;
}

static int write_summary(struct query *query, struct err *e)
{
	SCOPED(signer) struct signer *signer = query_signer(query, e);
	struct report_source source = {
		.store = query->store, .scope = query->in.scope, .status = query->in.status, .signer = signer
	};
	SCOPED(json) cJSON *model = signer ? report_model(&source) : NULL;

	if (!model)
		return -1;
	params_add_defaults(command_find("summary"), query->in.params);
	bool as_json = str_equal(json_str(query->in.params, "format"), "json");

	if (!as_json)
		query_begin_document(query, "text");
	summary_write(model, (size_t)json_int(query->in.params, "max_bytes", 0), as_json, &query->out.text);
	return 0;
}

static int write_export(struct query *query, struct err *e)
{
	query_begin_document(query, "jsonl");
	export_journals(query->store, query->in.scope, &query->out);
	return 0;
}

static int list_flaky(struct query *query, struct err *e)
{
	SCOPED(signer) struct signer *signer = signer_new(NULL, loop.home, e);

	if (signer)
		flaky_write(query->store, signer, option_text(query->in.params, OPT_regex),
			    json_str(query->in.params, "format"), &query->out);
	return signer ? 0 : -1;
}

const struct method RESULT_METHODS[] = {
	{ .name = "status", .handle = handle_status, .flags = NEEDS_NO_VIEW | NEEDS_JUDGEMENT },
	{ .name = "list", .handle = handle_list },
	{ .name = "results", .query = list_results },
	{ .name = "show", .query = show_test, .flags = NEEDS_STATUS },
	{ .name = "findings", .query = list_findings },
	{ .name = "env", .handle = handle_env },
	{ .name = "spec", .handle = handle_spec },
	{ .name = "compare", .handle = handle_compare },
	{ .name = "baseline", .handle = handle_baseline },
	{ .name = "report", .handle = handle_report, .flags = NEEDS_JUDGEMENT },
	{ .name = "publish", .handle = handle_publish },
	{ .name = "summary", .query = write_summary, .flags = NEEDS_STATUS | NEEDS_JUDGEMENT },
	{ .name = "export", .query = write_export },
	{ .name = "flaky", .query = list_flaky },
	{ 0 },
};
