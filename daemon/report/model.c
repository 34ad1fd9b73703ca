/* The report's model, from one pass over the results. */
#include <math.h>
#include <string.h>

#include "common/regex.h"
#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/gpu/faults.h"
#include "daemon/report/analysis.h"
#include "daemon/report/compare.h"
#include "daemon/report/groups.h"
#include "daemon/report/history.h"
#include "daemon/report/report.h"
#include "daemon/report/series_judgement.h"
#include "daemon/store/annotations.h"
#include "daemon/store/notices.h"
#include "daemon/store/runs.h"
#include "daemon/triage/findings.h"

enum { SLOWEST_KEPT = 15, LONGEST_REASON = 200, MOST_WITH_TRACEBACK = 500 };

struct suite_figures {
	long id;
	const cJSON *row;
	struct tally tally;
	double seconds;
	long rocm_skips;
};

struct builder {
	const struct report_source *source;
	cJSON *model;
	struct suite_figures *suites;
	size_t suite_count;
	struct tally tally;
	struct groups clusters, provisional_clusters, classes, skips;
	struct regex *rocm;
	double slowest_floor;
};

double share_of(double part, double whole)
{
	return whole > 0 ? round(10000 * part / whole) / 100 : 0;
}

static int by_id(const void *key, const void *element)
{
	long wanted = *(const long *)key, id = ((const struct suite_figures *)element)->id;

	return (wanted > id) - (wanted < id);
}

static cJSON *list_node(const struct builder *builder, const char *list, const struct result_row *row)
{
	cJSON *entry = json_push_object(json_array_at(builder->model, list));

	json_set_str(entry, "nodeid", row->nodeid);
	json_set_str(entry, "outcome", outcome_name(row->outcome));
	return entry;
}

static cJSON *cluster_member(const struct builder *builder, const struct result_row *row)
{
	SCOPED(str) char *coarse = coarse_signature_of(builder->source->signer, row);
	SCOPED(str) char *fault = gpu_fault_line(row->output);
	cJSON *member = cJSON_CreateObject();

	json_set_int(member, "node", row->node);
	json_set_str(member, "nodeid", row->nodeid);
	json_set_str(member, "gpu_fault", fault);
	json_set_str(member, "coarse", coarse);
	return member;
}

static void add_provisional_failure(struct builder *builder, const struct result_row *failure)
{
	SCOPED(str) char *signature = signature_of(builder->source->signer, failure);

	groups_add(&builder->provisional_clusters, signature, cluster_member(builder, failure));
}

static void add_unresolved(struct builder *builder, const struct result_row *row)
{
	SCOPED(str) char *signature = signature_of(builder->source->signer, row);
	SCOPED(str) char *class = nodeid_class(row->nodeid);

	groups_add(&builder->clusters, signature, cluster_member(builder, row));
	if (*class)
		groups_add(&builder->classes, class, NULL);
	cJSON *entry = list_node(
		builder, outcome_is_failure(row->outcome) && row->outcome != OUTCOME_TIMEDOUT ? "p2" : "p1", row);

	json_set_str(entry, "signature", signature);
	json_set_int(entry, "attempts", row->attempts);
}

static void add_flaky(const struct builder *builder, const struct result_row *row)
{
	const struct report_source *source = builder->source;
	SCOPED(json) cJSON *failure =
		row->outcome == OUTCOME_PASSED
			? store_failure_after_others(source->store, (struct scope){ source->scope.campaign, row->run },
						     row->node)
			: NULL;
	cJSON *entry = list_node(builder, "flaky", row);

	json_set_int(entry, "attempts", row->attempts);
	json_set_bool(entry, "passed_only_alone", failure);
}

static void add_if_slow(struct builder *builder, const struct result_row *row)
{
	cJSON *slowest = json_array_at(builder->model, "slowest");

	if (!(row->duration > builder->slowest_floor))
		return;
	json_set_num(list_node(builder, "slowest", row), "duration", row->duration);
	json_sort_by(slowest, "duration");
	cJSON_DeleteItemFromArray(slowest, SLOWEST_KEPT);
	builder->slowest_floor = json_num(cJSON_GetArrayItem(slowest, SLOWEST_KEPT - 1), "duration", 0);
}

static void count(struct tally *tally, const struct result_row *row)
{
	tally->nodes[row->outcome]++;
	tally->total += row->outcome != OUTCOME_EXCLUDED;
}

static bool add_row(void *context, const struct result_row *row)
{
	struct builder *builder = context;
	struct suite_figures *suite = bsearch(&row->suite, builder->suites, builder->suite_count, sizeof *suite, by_id);

	if (!suite || row->outcome > OUTCOME_EXCLUDED)
		return true;
	count(&suite->tally, row);
	count(&builder->tally, row);
	suite->seconds += isnan(row->duration) ? 0 : row->duration;
	if (outcome_is_unresolved(row->outcome))
		add_unresolved(builder, row);
	if (row->provisional)
		add_provisional_failure(builder, row->provisional);
	if (row->flaky)
		add_flaky(builder, row);
	if (row->outcome == OUTCOME_EXCLUDED)
		json_set_str(list_node(builder, "exclusions", row), "reason", row->message);
	if (row->outcome == OUTCOME_SKIPPED) {
		SCOPED(str) char *line = text_first_line(row->message);
		char reason[LONGEST_REASON];

		str_copy(reason, sizeof reason, str_or(line, "(no reason)"));
		groups_add(&builder->skips, reason, NULL);
		suite->rocm_skips += regex_search(builder->rocm, reason);
	}
	add_if_slow(builder, row);
	return true;
}

static void add_suites(const struct builder *builder)
{
	cJSON *suites = json_array_at(builder->model, "suites");

	ARRAY_EACH(suite, builder->suites, builder->suite_count) {
		const long *nodes = suite->tally.nodes;
		bool is_empty_file = json_str(suite->row, "note") && builder->source->scope.run <= 1;

		if (!suite->tally.total && !nodes[OUTCOME_EXCLUDED] && !is_empty_file)
			continue;
		cJSON *entry = json_push_object(suites);

		json_set_str(entry, "suite", json_str(suite->row, "path"));
		json_set_int(entry, "total", suite->tally.total);
		json_set(entry, "counts", tally_to_json(&suite->tally));
		json_set_str(entry, "priority",
			     nodes[OUTCOME_TIMEDOUT] || nodes[OUTCOME_MISSED] ? "P1"
			     : tally_unresolved(&suite->tally)                ? "P2"
									      : NULL);
		json_set_int(entry, "unresolved", tally_unresolved(&suite->tally));
		json_set_int(entry, "pending", nodes[OUTCOME_PENDING]);
		json_set_int(entry, "excluded", nodes[OUTCOME_EXCLUDED]);
		json_set_int(entry, "rocm_skips", suite->rocm_skips);
		json_set_seconds(entry, "seconds", suite->seconds);
		json_set_str(entry, "note", suite->tally.total ? NULL : json_str(suite->row, "note"));
	}
}

static bool describe_example(void *context, const struct result_row *row)
{
	cJSON *example = context;

	row = row->provisional ? row->provisional : row;
	json_set_str(example, "nodeid", row->nodeid);
	json_set_str(example, "outcome", outcome_name(row->outcome));
	json_set_int(example, "run", row->run);
	json_set_str(example, "message", row->message);
	json_set_str(example, "traceback", row->traceback);
	return false;
}

static bool is_about(const cJSON *note, const cJSON *cluster, const cJSON *members)
{
	JSON_EACH(member, json_bool(note, "coarse") ? members : NULL)
		if (str_equal(json_str(note, "signature"), json_str(member, "coarse")))
			return true;
	return str_equal(json_str(note, "signature"), json_str(cluster, "signature"));
}

static void complete_cluster(const struct report_source *source, cJSON *cluster, const cJSON *notes)
{
	SCOPED(json) cJSON *members = cJSON_DetachItemFromObjectCaseSensitive(cluster, "members");
	const cJSON *chosen = json_first(members);
	cJSON *nodeids = json_array_at(cluster, "nodeids"), *example = json_object_at(cluster, "example");

	JSON_EACH(member, members) {
		json_push_str(nodeids, json_str(member, "nodeid"));
		if (json_str(member, "gpu_fault") && !json_str(chosen, "gpu_fault"))
			chosen = member;
	}
	store_each_result(source->store, source->scope, json_int(chosen, "node", 1) - 1, describe_example, example);
	SCOPED(str) char *repro =
		repro_of_node(source->store, (struct scope){ source->scope.campaign, (int)json_int(example, "run", 1) },
			      json_str(chosen, "nodeid"));

	json_set_str(cluster, "repro", repro);
	json_set_str(cluster, "gpu_fault", json_str(chosen, "gpu_fault"));
	json_array_at(cluster, "notes");
	JSON_EACH(note, notes)
		if (is_about(note, cluster, members))
			cJSON_AddItemToArray(json_get(cluster, "notes"), json_copy(note));
}

/* Returns how many tests the clusters hold. */
static long add_clusters(const struct builder *builder, const char *key, struct groups *groups, const cJSON *notes)
{
	long clusters = 0, tests = (long)groups->count;

	JSON_EACH(cluster, json_set(builder->model, key, groups_finish(groups, "signature", "members"))) {
		complete_cluster(builder->source, cluster, notes);
		if (++clusters > MOST_WITH_TRACEBACK)
			json_set(json_get(cluster, "example"), "traceback", NULL);
	}
	return tests;
}

static void add_groups(struct builder *builder)
{
	const struct report_source *source = builder->source;
	SCOPED(json) cJSON *notes = store_notes(source->store, source->scope.campaign);

	add_clusters(builder, "clusters", &builder->clusters, notes);
	json_set_int(builder->model, "provisional_failures",
		     add_clusters(builder, "provisional_clusters", &builder->provisional_clusters, notes));
	json_set(builder->model, "classes", groups_finish(&builder->classes, "class", NULL));
	JSON_EACH(skip, json_set(builder->model, "skips", groups_finish(&builder->skips, "reason", NULL))) {
		json_set_bool(skip, "rocm", regex_search(builder->rocm, json_str(skip, "reason")));
		json_set_num(skip, "share",
			     share_of(json_num(skip, "count", 0), (double)builder->tally.nodes[OUTCOME_SKIPPED]));
	}
	json_array_at(builder->model, "notes");
	JSON_EACH(note, notes)
		if (!json_get(note, "signature"))
			cJSON_AddItemToArray(json_get(builder->model, "notes"), json_copy(note));
}

/* For each signature, those of the newest diagnosis that tried it. */
static void add_findings(const struct report_source *source, cJSON *findings)
{
	SCOPED(strv) struct strv known = { 0 };
	int first, last;

	for (scope_runs(source->store, source->scope, &first, &last); last >= first; last--) {
		struct scope run = { source->scope.campaign, last };
		SCOPED(json) cJSON *row = store_run(source->store, run);
		SCOPED(json) cJSON *found =
			json_str(row, "invalid_reason") ? NULL : findings_of_run(source->store, run);

		JSON_EACH(finding, found)
			if (json_count(finding, "trials") && !strv_contains(&known, json_str(finding, "signature")))
				cJSON_AddItemToArray(findings, json_copy(finding));
		JSON_EACH(finding, found)
			if (json_count(finding, "trials"))
				strv_push(&known, json_str(finding, "signature"));
	}
}

static const char *classify(const cJSON *status, const struct tally *tally)
{
	enum run_state state = run_state_parse(json_str(status, "state"));

	bool is_unfinished = json_str(status, "unfinished") || tally->nodes[OUTCOME_PENDING];

	if (state == RUN_CANCELLED && (is_unfinished || !tally->total))
		return "cancelled and incomplete";
	if (run_state_is_live(state) || is_unfinished)
		return "unfinished";
	if (tally_unresolved(tally))
		return "completed with test failures";
	return json_count(status, "session_failures") ? "completed with failures outside the tests"
						      : "completed with no failures";
}

static void add_totals(const struct builder *builder)
{
	const struct tally *tally = &builder->tally;
	double total = (double)tally->total, unresolved = (double)tally_unresolved(tally),
	       pending = (double)tally->nodes[OUTCOME_PENDING];
	cJSON *model = builder->model, *rates = json_object_at(model, "rates");
	double unresolved_rate = share_of(unresolved, total),
	       non_failing = share_of(total - unresolved - pending, total);

	json_set_str(model, "classification", classify(builder->source->status, tally));
	json_set_bool(model, "complete", str_starts(json_str(model, "classification"), "completed"));
	json_set_int(model, "total", tally->total);
	json_set_num(model, "done", total - pending);
	json_set_num(model, "pending", pending);
	json_set_int(model, "excluded", tally->nodes[OUTCOME_EXCLUDED]);
	json_set(model, "counts", tally_to_json(tally));
	json_set_num(rates, "pass", share_of((double)tally->nodes[OUTCOME_PASSED], total));
	/* Two halves that both round up would add to 100.01. */
	json_set_num(rates, "non_failing",
		     pending > 0 || total == 0 ? non_failing : round(100 * (100 - unresolved_rate)) / 100);
	json_set_num(rates, "unresolved", unresolved_rate);
}

struct report_source report_source_for(struct report_source common, const cJSON *status)
{
	common.scope = (struct scope){ json_int(status, "id", 0), (int)json_int(status, "scope_run", 0) };
	common.status = status;
	return common;
}

cJSON *report_model(const struct report_source *source)
{
	static const char *const copied[] = { "id",  "name",   "state",     "reason", "detail", "manifest_sha256",
					      "eta", "series", "unfinished" };
	static const char *const filled[] = { "classification", "complete", "total",  "done",
					      "pending",        "excluded", "counts", "rates" };
	static const char *const lists[] = { "suites", "p1", "p2", "flaky", "slowest", "exclusions" };
	SCOPED(json) cJSON *suites = store_suites(source->store, source->scope.campaign);
	struct builder builder = {
		.source = source,
		.model = cJSON_CreateObject(),
		.rocm = regex_of(
			"(?i)rocm|(?<![a-z])(?:hip|amd|navi|rdna|cdna)(?![a-z])|hip(?:blas|sparse|solver|fft|rtc)|roc(?:blas|solver)|miopen|rccl|\\bgfx\\d|\\bmi\\d{3}")
	};

	for (size_t i = 0; i < ARRAY_LEN(copied); i++)
		json_set(builder.model, copied[i], json_copy(json_get(source->status, copied[i])));
	json_set_num(builder.model, "run", source->scope.run ? source->scope.run : NAN);
	for (size_t i = 0; i < ARRAY_LEN(filled); i++) /* so that they come first */
		json_set(builder.model, filled[i], NULL);
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		json_array_at(builder.model, lists[i]);
	JSON_EACH(row, suites)
		*ARRAY_PUSH(builder.suites, builder.suite_count) =
			(struct suite_figures){ .id = json_int(row, "id", 0), .row = row };
	if (builder.suite_count && json_str(source->status, "manifest_sha256"))
		store_each_result(source->store, source->scope, 0, add_row, &builder);
	add_totals(&builder);
	add_suites(&builder);
	add_groups(&builder);
	add_findings(source, json_array_at(builder.model, "findings"));
	json_set(builder.model, "session_failures", store_session_failures(source->store, source->scope));
	json_set(builder.model, "warnings", store_warnings(source->store, source->scope));
	json_set(builder.model, "corrections",
		 source->scope.run ? cJSON_CreateArray() : store_corrections(source->store, source->scope.campaign));
	json_set(builder.model, "runs", report_runs(source));
	json_set(builder.model, "environment",
		 store_document(source->store,
				(struct scope){ source->scope.campaign, source->scope.run ? source->scope.run : 1 },
				"fingerprint"));
	json_set(builder.model, "baseline",
		 source->baseline.campaign ? compare_with_baseline(source->store, source->scope, source->baseline)
		 : source->scope.run <= 1  ? night_judge(source->store, source->scope)
					   : NULL);
	analysis_add(source, builder.model);
	regex_drop(&builder.rocm);
	free(builder.suites);
	return builder.model;
}
