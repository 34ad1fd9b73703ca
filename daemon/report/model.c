/* Builds the report's model, mostly in one pass over the results. */
#include "daemon/report/model.h"

#include "daemon/framework/pytest/nodeid.h"
#include "daemon/report/baseline.h"
#include "daemon/report/groups.h"
#include "daemon/report/model_clusters.h"
#include "daemon/report/model_culprits.h"
#include "daemon/report/model_notes.h"
#include "daemon/report/series_trend.h"
#include "daemon/report/skips.h"
#include "daemon/store/annotations.h"
#include "daemon/store/notices.h"
#include "daemon/store/runs.h"
#include "daemon/triage/findings.h"
#include "proto/cause.h"

enum { SLOWEST_KEPT = 15, LONGEST_REASON = 200 };

static const char NAMES_ROCM[] =
	"(?i)rocm|(?<![a-z])(?:hip|amd|navi|rdna|cdna)(?![a-z])|hip(?:blas|sparse|solver|fft|rtc)|"
	"roc(?:blas|solver)|miopen|rccl|\\bgfx\\d|\\bmi\\d{3}";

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
	struct clusters clusters, provisional_clusters;
	struct groups classes, skips;
	long skips_by_gpus_needed[MOST_GPUS_NEEDED + 1];
	struct regex *rocm;
	double slowest_floor; /* A test must have taken longer than this to be among the slowest. */
};

static int by_id(const void *key, const void *element)
{
	return COMPARE(*(const long *)key, ((const struct suite_figures *)element)->id);
}

static cJSON *list_test(const struct builder *builder, const char *list, const struct result_row *row)
{
	cJSON *entry = json_push_object(json_array_at(builder->model, list));

	json_set_str(entry, "nodeid", row->nodeid);
	json_set_str(entry, "outcome", outcome_name(row->outcome));
	return entry;
}

static void add_unresolved(struct builder *builder, const struct result_row *row)
{
	SCOPED(str) char *class = nodeid_class(row->nodeid);
	bool is_p1 = row->outcome == OUTCOME_TIMEDOUT || row->outcome == OUTCOME_MISSED;
	cJSON *entry = list_test(builder, is_p1 ? "p1" : "p2", row);

	json_set_str(entry, "signature", clusters_add(&builder->clusters, builder->source->signer, row));
	json_set_int(entry, "attempts", row->attempts);
	if (*class)
		groups_add(&builder->classes, class, NULL);
}

static void add_flaky(const struct builder *builder, const struct result_row *row)
{
	struct scope run = { .campaign = builder->source->scope.campaign, .run = row->run };
	SCOPED(json) cJSON *failure = store_failure_after_others(builder->source->store, run, row->node);
	cJSON *entry = list_test(builder, "flaky", row);

	json_set_int(entry, "attempts", row->attempts);
	json_set_bool(entry, "passed_only_alone", row->outcome == OUTCOME_PASSED && failure);
}

static void add_if_slow(struct builder *builder, const struct result_row *row)
{
	if (isnan(row->duration) || row->duration <= builder->slowest_floor)
		return;
	cJSON *slowest = json_array_at(builder->model, "slowest");

	json_set_num(list_test(builder, "slowest", row), "duration", row->duration);
	json_sort_by(slowest, "duration", NULL);
	cJSON_DeleteItemFromArray(slowest, SLOWEST_KEPT);
	builder->slowest_floor = json_num(cJSON_GetArrayItem(slowest, SLOWEST_KEPT - 1), "duration", 0);
}

static void add_skip(struct builder *builder, struct suite_figures *suite, const struct result_row *row)
{
	SCOPED(str) char *line = text_first_line(row->message);
	int gpus = cause_gpus_needed(cause_parse(row->cause));
	char reason[LONGEST_REASON];

	str_copy(reason, sizeof reason, str_or(line, "(no reason)"));
	cJSON *skip = groups_add(&builder->skips, reason, NULL);

	if (gpus) {
		json_set_str(skip, "cause", row->cause);
		builder->skips_by_gpus_needed[gpus]++;
	}
	if (regex_search(builder->rocm, reason))
		suite->rocm_skips++;
}

static void count(struct tally *tally, const struct result_row *row)
{
	tally->nodes[row->outcome]++;
	if (row->outcome != OUTCOME_EXCLUDED)
		tally->total++;
}

static bool add_row(void *context, const struct result_row *row)
{
	struct builder *builder = context;
	struct suite_figures *suite = bsearch(&row->suite, builder->suites, builder->suite_count, sizeof *suite, by_id);

	if (!suite || row->outcome > OUTCOME_NOT_RUN)
		return true;
	count(&suite->tally, row);
	count(&builder->tally, row);
	tally_add_cause(&builder->tally, row->cause, 1);
	suite->seconds += isnan(row->duration) ? 0 : row->duration;
	if (outcome_is_unresolved(row->outcome))
		add_unresolved(builder, row);
	if (row->provisional)
		clusters_add(&builder->provisional_clusters, builder->source->signer, row->provisional);
	if (row->flaky)
		add_flaky(builder, row);
	if (row->outcome == OUTCOME_EXCLUDED)
		json_set_str(list_test(builder, "exclusions", row), "reason", row->message);
	if (row->outcome == OUTCOME_NOT_RUN)
		json_push_str(json_get(builder->model, "not_run_tests"), row->nodeid);
	if (row->outcome == OUTCOME_SKIPPED)
		add_skip(builder, suite, row);
	if (str_equal(row->cause, CAUSE_NAMES[CAUSE_RANK_CRASHED]))
		json_set_str(list_test(builder, "crashed_ranks", row), "message", row->message);
	add_if_slow(builder, row);
	return true;
}

static void add_suites(const struct builder *builder)
{
	cJSON *suites = json_array_at(builder->model, "suites");

	ARRAY_EACH(suite, builder->suites, builder->suite_count) {
		const long *nodes = suite->tally.nodes;
		bool is_empty_file = json_str(suite->row, "note") && builder->source->scope.run <= 1;
		const char *priority = tally_unresolved(&suite->tally) ? "P2" : NULL;

		if (!suite->tally.total && !nodes[OUTCOME_EXCLUDED] && !is_empty_file)
			continue;
		cJSON *entry = json_push_object(suites);

		json_set_str(entry, "suite", json_str(suite->row, "path"));
		json_set_int(entry, "total", suite->tally.total);
		json_set(entry, "counts", tally_to_json(&suite->tally));
		json_set_str(entry, "priority", nodes[OUTCOME_TIMEDOUT] || nodes[OUTCOME_MISSED] ? "P1" : priority);
		json_set_int(entry, "unresolved", tally_unresolved(&suite->tally));
		json_set_int(entry, "pending", nodes[OUTCOME_PENDING]);
		json_set_int(entry, "excluded", nodes[OUTCOME_EXCLUDED]);
		json_set_int(entry, "rocm_skips", suite->rocm_skips);
		json_set_seconds(entry, "seconds", suite->seconds);
		json_set_str(entry, "note", suite->tally.total ? NULL : json_str(suite->row, "note"));
	}
}

static cJSON *finish_skips(struct builder *builder)
{
	cJSON *skips = groups_finish(&builder->skips, BY_NAME);

	JSON_EACH(skip, skips) {
		json_set_bool(skip, "rocm", regex_search(builder->rocm, json_str(skip, "reason")));
		json_set_num(skip, "share",
			     share_of(json_num(skip, "count", 0), builder->tally.nodes[OUTCOME_SKIPPED]));
	}
	return skips;
}

static cJSON *count_by_gpus_needed(const struct builder *builder)
{
	cJSON *needs = cJSON_CreateArray();

	for (int gpus = 1; gpus <= MOST_GPUS_NEEDED; gpus++) {
		if (!builder->skips_by_gpus_needed[gpus])
			continue;
		cJSON *need = json_push_object(needs);

		json_set_int(need, "gpus", gpus);
		json_set_int(need, "count", builder->skips_by_gpus_needed[gpus]);
	}
	return needs;
}

static cJSON *count_by_owner(const cJSON *clusters)
{
	struct groups owners = { .key = "owner" };

	JSON_EACH(cluster, clusters) {
		cJSON *owner = groups_at(&owners, json_str(cluster, "owner"));

		json_increase(owner, "clusters", 1);
		json_increase(owner, "count", json_int(cluster, "count", 0));
	}
	return groups_finish(&owners, AS_ADDED);
}

cJSON *model_findings(const struct report_source *source)
{
	SCOPED(string_index) struct string_index newest_run = { 0 }; /* By signature. */
	cJSON *findings = cJSON_CreateArray();
	int first, last;

	for (scope_runs(source->store, source->scope, &first, &last); last >= first; last--) {
		struct scope run = { .campaign = source->scope.campaign, .run = last };
		SCOPED(json) cJSON *row = store_run(source->store, run);
		SCOPED(json) cJSON *found =
			json_str(row, "invalid_reason") ? NULL : findings_of_run(source->store, run);

		JSON_EACH(finding, found) {
			size_t *newest = string_index_at(&newest_run, str_or(json_str(finding, "signature"), ""));

			if (json_count(finding, "trials") && *newest <= (size_t)last) {
				*newest = (size_t)last;
				cJSON_AddItemToArray(findings, json_copy(finding));
			}
		}
	}
	return findings;
}

const char *model_classification(const cJSON *status, const struct tally *tally)
{
	enum run_state state = run_state_parse(json_str(status, "state"));
	bool is_unfinished = json_str(status, "unfinished") || tally->nodes[OUTCOME_PENDING];

	if (state == RUN_CANCELLED && (is_unfinished || !tally->total))
		return "cancelled and incomplete";
	if (run_state_is_live(state) || is_unfinished)
		return "unfinished";
	if (tally_unresolved(tally))
		return "completed with test failures";
	if (json_count(status, "session_failures"))
		return "completed with failures outside the tests";
	return tally->nodes[OUTCOME_NOT_RUN] ? "completed with no failures among the tests that ran"
					     : "completed with no failures";
}

static void add_totals(const struct builder *builder)
{
	const struct tally *tally = &builder->tally;
	long total = tally->total, unresolved = tally_unresolved(tally), pending = tally->nodes[OUTCOME_PENDING];
	long not_run = tally->nodes[OUTCOME_NOT_RUN], done = total - pending - not_run;
	double unresolved_rate = share_of(unresolved, total), non_failing = share_of(done - unresolved, total);
	cJSON *model = builder->model, *rates = json_object_at(model, "rates");

	/* If both rates were rounded up, they would add up to 100.01. */
	if (total && done == total)
		non_failing = round(100 * (100 - unresolved_rate)) / 100;
	json_set_str(model, "classification", model_classification(builder->source->status, tally));
	json_set_bool(model, "complete", str_starts(json_str(model, "classification"), "completed"));
	json_set_int(model, "total", total);
	json_set_int(model, "done", done);
	json_set_int(model, "pending", pending);
	json_set_int(model, "not_run", not_run);
	json_set_int(model, "excluded", tally->nodes[OUTCOME_EXCLUDED]);
	json_set(model, "counts", tally_to_json(tally));
	tally_set_causes(model, tally);
	json_set_num(rates, "pass", share_of(tally->nodes[OUTCOME_PASSED], total));
	json_set_num(rates, "non_failing", non_failing);
	json_set_num(rates, "unresolved", unresolved_rate);
}

struct report_source report_source_for(struct report_source common, const cJSON *status)
{
	common.scope =
		(struct scope){ .campaign = json_int(status, "id", 0), .run = (int)json_int(status, "scope_run", 0) };
	common.status = status;
	return common;
}

/* A night is compared with its series, unless the request names another baseline. */
static cJSON *baseline_and_trend(const struct report_source *source, cJSON **trend)
{
	SCOPED(night) struct night night = { 0 };

	if (source->baseline_file)
		return compare_with_baseline_file(source->store, source->scope, source->baseline_file);
	if (source->baseline.campaign)
		return compare_with_baseline(source->store, source->scope, source->baseline);
	if (source->scope.run > 1 || !night_read(&night, source->store, source->scope, false))
		return NULL;
	if (trend)
		*trend = night_trend(&night);
	return night_describe(&night);
}

cJSON *model_baseline(const struct report_source *source)
{
	return baseline_and_trend(source, NULL);
}

/* Starts the model with what the status says. Figures get their keys now, so that they are printed before the lists. */
static cJSON *begin_model(const struct report_source *source)
{
	cJSON *model = cJSON_CreateObject();

	json_copy_members(model, source->status, "id|name|state|reason|detail|manifest_sha256|eta|series|unfinished");
	json_set_num(model, "run", source->scope.run ? source->scope.run : NAN);
	json_copy_members(model, NULL, "classification|complete|total|done|pending|not_run|excluded|counts|rates");
	json_copy_members(model, NULL, "skipped_for_gpus|passed_with_crashed_rank");
	PIECE_EACH(key, "suites|p1|p2|flaky|crashed_ranks|slowest|exclusions|not_run_tests", "|")
		json_array_at(model, key);
	return model;
}

cJSON *report_model(const struct report_source *source)
{
	struct store *store = source->store;
	struct scope scope = source->scope;
	SCOPED(json) cJSON *suites = store_suites(store, scope.campaign);
	SCOPED(json) cJSON *notes = store_notes(store, scope.campaign);
	SCOPED(regex) struct regex *rocm = regex_of(NAMES_ROCM);
	cJSON *model = begin_model(source), *findings = model_findings(source), *trend = NULL;
	struct builder builder = {
		.source = source, .model = model, .classes.key = "class", .skips.key = "reason", .rocm = rocm
	};

	JSON_EACH(row, suites)
		*ARRAY_PUSH(builder.suites, builder.suite_count) =
			(struct suite_figures){ .id = json_int(row, "id", 0), .row = row };
	if (builder.suite_count && json_str(source->status, "manifest_sha256"))
		store_each_result(store, scope, 0, add_row, &builder);
	add_totals(&builder);
	add_suites(&builder);
	free(builder.suites);
	json_set(model, "clusters", clusters_finish(&builder.clusters, source, notes, findings));
	json_set(model, "provisional_clusters", clusters_finish(&builder.provisional_clusters, source, notes, NULL));
	json_set_int(model, "provisional_failures", builder.provisional_clusters.tests);
	json_set(model, "classes", groups_finish(&builder.classes, BY_NAME));
	json_set(model, "skips", finish_skips(&builder));
	json_set(model, "gpus_needed", count_by_gpus_needed(&builder));
	json_set(model, "findings", findings);
	json_set(model, "session_failures", store_session_failures(store, scope));
	json_set(model, "warnings", store_warnings(store, scope));
	json_set(model, "corrections", scope.run ? cJSON_CreateArray() : store_corrections(store, scope.campaign));
	json_set(model, "runs", report_runs(source));
	json_set(model, "environment", store_document(store, settings_run_of(scope), "fingerprint"));
	json_set(model, "baseline", baseline_and_trend(source, &trend));
	json_set(model, "trend", trend);
	model_add_culprits(model, source);
	json_set(model, "owners", count_by_owner(json_get(model, "clusters")));
	json_set(model, "skip_groups", skips_group(json_get(model, "skips"), source->skip_rules));
	bool may_have_resolved = !scope.run && (json_count(model, "runs") > 1 || json_count(model, "corrections"));

	json_set(model, "resolved", may_have_resolved ? clusters_resolved(source, notes) : cJSON_CreateArray());
	model_place_notes(model, source, notes);
	return model;
}
