/* Finds the failures of a bundle, the test that stands for each cluster, and the script that repeats it. */
#include "common/index.h"
#include "daemon/core/ledger.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/model/attempt.h"
#include "daemon/report/bundle.h"
#include "daemon/triage/filter.h"

enum { MOST_NAMED = 5 };

struct gathering {
	struct bundle *bundle;
	struct filter filter;
	struct strv named;
	struct string_index found;     /* Which of `named` have a failure. */
	struct string_index positions; /* Of the clusters by signature, counted from 1. */
	struct string_index polluted;  /* The tests that fail after known others, by their position in `orders`. */
	cJSON *orders;
};

static void gathering_drop(struct gathering *gathering)
{
	filter_drop(&gathering->filter);
	strv_drop(&gathering->named);
	string_index_drop(&gathering->found);
	string_index_drop(&gathering->positions);
	string_index_drop(&gathering->polluted);
	cJSON_Delete(gathering->orders);
}

static void lead_drop(struct bundle_lead *lead)
{
	free(lead->nodeid);
	free(lead->cause);
	free(lead->message);
	free(lead->traceback);
	free(lead->output);
	free(lead->excerpt);
}

static void add_order(struct gathering *gathering, const char *nodeid, const cJSON *answer)
{
	if (!nodeid || !json_count(answer, "polluters"))
		return;
	cJSON_AddItemToArray(gathering->orders, json_copy(json_get(answer, "polluters")));
	*string_index_at(&gathering->polluted, nodeid) = (size_t)cJSON_GetArraySize(gathering->orders);
}

static void read_orders(struct gathering *gathering, const cJSON *model)
{
	JSON_EACH(finding, json_get(model, "findings"))
		add_order(gathering, cJSON_GetStringValue(json_first(json_get(finding, "nodeids"))), finding);
	JSON_EACH(run, json_get(model, "runs"))
		add_order(gathering, json_str(json_get(run, "bisection"), "nodeid"), json_get(run, "bisection"));
}

/* A difference of less than a tenth of a second is noise, so such tests keep the manifest's order. */
static bool is_better_lead(const struct gathering *gathering, const struct bundle_lead *new,
			   const struct bundle_lead *old)
{
	bool is_polluted = string_index_get(&gathering->polluted, new->nodeid);

	if (new->is_hazard != old->is_hazard)
		return old->is_hazard;
	if (is_polluted != (bool)string_index_get(&gathering->polluted, old->nodeid))
		return is_polluted;
	return floor(10 * new->seconds) < floor(10 * old->seconds);
}

static void add_failure(struct gathering *gathering, const struct result_row *row)
{
	struct bundle *bundle = gathering->bundle;
	SCOPED(str) char *signature = signature_of(bundle->source.signer, row);
	size_t *position = string_index_at(&gathering->positions, signature);
	SCOPED(lead) struct bundle_lead lead = { .nodeid = xstrdup(row->nodeid),
						 .node = row->node,
						 .attempt = row->attempt,
						 .outcome = row->outcome,
						 .run = row->run ? row->run : 1,
						 .seconds = isnan(row->duration) ? INFINITY : row->duration,
						 .is_flaky = row->flaky,
						 .is_hazard = ledger_is_hazard(cause_parse(row->cause)) };

	if (!*position) {
		ARRAY_PUSH(bundle->clusters, bundle->count)->signature = xstrdup(signature);
		*position = bundle->count;
	}
	struct bundle_cluster *cluster = &bundle->clusters[*position - 1];

	strv_push(&cluster->nodeids, row->nodeid);
	if (cluster->lead.nodeid && !is_better_lead(gathering, &lead, &cluster->lead))
		return;
	lead.cause = xstrdup(row->cause);
	lead.message = xstrdup(row->message);
	lead.traceback = xstrdup(row->traceback);
	lead.output = xstrdup(row->output);
	lead.excerpt = excerpt_of(bundle->source.signer, row);
	lead_drop(&cluster->lead);
	cluster->lead = lead;
	lead = (struct bundle_lead){ 0 };
}

/* A test that passed in the end is described by its last attempt that failed. */
static void add_flaky(struct gathering *gathering, const struct result_row *row)
{
	const struct report_source *source = &gathering->bundle->source;
	SCOPED(json) cJSON *attempts =
		store_attempts(source->store, (struct scope){ source->scope.campaign, row->run }, row->node);
	struct result_row failure = { .node = row->node, .nodeid = row->nodeid, .run = row->run, .flaky = true };

	JSON_EACH(json, attempts) {
		struct attempt attempt = attempt_from_json(row->node, json);

		if (!outcome_is_failure(attempt.outcome))
			continue;
		failure.attempt = json_int(json, "id", 0);
		failure.outcome = attempt.outcome;
		failure.cause = attempt.cause;
		failure.message = attempt.message;
		failure.traceback = attempt.traceback;
		failure.output = attempt.output;
		failure.duration = attempt.duration;
	}
	if (failure.attempt)
		add_failure(gathering, &failure);
}

static bool gather(void *context, const struct result_row *row)
{
	struct gathering *gathering = context;
	const struct result_row *failure = result_failure(row);
	bool is_named = !gathering->named.count;

	if ((!failure && !row->flaky) || !filter_passes(&gathering->filter, failure ? failure : row))
		return true;
	STRV_EACH(name, &gathering->named)
		if (nodeid_is_under(row->nodeid, name + (str_starts(name, "./") ? 2 : 0)))
			is_named = ++*string_index_at(&gathering->found, name);
	if (is_named && failure)
		add_failure(gathering, failure);
	else if (is_named)
		add_flaky(gathering, row);
	return true;
}

static int largest_first(const void *a, const void *b)
{
	const struct bundle_cluster *left = a, *right = b;

	if (left->nodeids.count != right->nodeids.count)
		return COMPARE(right->nodeids.count, left->nodeids.count);
	return strcmp(left->signature, right->signature);
}

static int check_choice(const struct gathering *gathering, bool is_narrowed, struct err *e)
{
	const struct bundle *bundle = gathering->bundle;
	long campaign = bundle->source.scope.campaign;
	SCOPED(strv) struct strv signatures = { 0 };

	STRV_EACH(name, &gathering->named)
		if (!string_index_get(&gathering->found, name))
			return err_input(
				e,
				"campaign %ld has no failure of '%.300s' in that selection: 'campaign results %ld "
				"--select unresolved' lists them all",
				campaign, name, campaign);
	if (!bundle->count)
		return err_input(e,
				 "there is nothing to bundle: no test of campaign %ld in that selection has failed; "
				 "'campaign results %ld --group-by signature' lists the signatures",
				 campaign, campaign);
	if (is_narrowed || bundle->count == 1)
		return 0;
	ARRAY_EACH(cluster, bundle->clusters, bundle->count)
		strv_push_owned(&signatures, xasprintf("'%.120s'", cluster->signature));
	SCOPED(str) char *list = strv_join_first(&signatures, MOST_NAMED);

	return err_input(e, "campaign %ld has %zu clusters of failures, so choose with --signature or name a test: %s",
			 campaign, bundle->count, list);
}

static double hang_limit_of(struct store *store, struct scope run, const struct bundle_lead *lead)
{
	SCOPED(json) cJSON *attempts =
		lead->outcome == OUTCOME_TIMEDOUT ? store_attempts(store, run, lead->node) : NULL;

	JSON_EACH(attempt, attempts)
		if (json_int(attempt, "id", 0) == lead->attempt)
			return json_num(attempt, "timeout", 0);
	return 0;
}

static void add_script(const struct gathering *gathering, struct bundle_cluster *cluster, const char *state_folder)
{
	struct bundle *bundle = gathering->bundle;
	struct store *store = bundle->source.store;
	const struct bundle_lead *lead = &cluster->lead;
	struct scope run = { .campaign = bundle->source.scope.campaign, .run = lead->run };
	size_t order = string_index_get(&gathering->polluted, lead->nodeid);
	SCOPED(repro_source) struct repro_source source = { 0 };
	SCOPED(strv) struct strv predecessors = { 0 };
	SCOPED(str) char *failure = xasprintf("%s\n%s", str_or(lead->message, ""), str_or(lead->traceback, ""));

	if (order)
		json_to_strv(cJSON_GetArrayItem(gathering->orders, (int)order - 1), &cluster->tests);
	strv_push(&cluster->tests, lead->nodeid);
	store_predecessors(store, run, lead->attempt, &predecessors);
	cluster->ran_after = predecessors.count;
	repro_source_load(&source, store, run);
	repro_source_find_gpus(&source, store, lead->nodeid);
	local_paths_add_run(&bundle->paths, &source, state_folder);
	cluster->script = repro_script_make(&source, &bundle->paths,
					    (struct repro_request){ .nodeids = &cluster->tests,
								    .failure = failure,
								    .hang_limit = hang_limit_of(store, run, lead) });
}

int bundle_choose(struct bundle *bundle, const cJSON *params, const char *state_folder, struct err *e)
{
	SCOPED(gathering) struct gathering gathering = { .bundle = bundle, .orders = cJSON_CreateArray() };

	json_to_strv(json_get(params, "nodes"), &gathering.named);
	if (filter_parse(&gathering.filter, params, gathering.named.count ? "unresolved,flaky" : "unresolved",
			 state_folder, e) < 0)
		return -1;
	bundle->model = report_model(&bundle->source);
	read_orders(&gathering, bundle->model);
	store_each_result(bundle->source.store, bundle->source.scope, 0, gather, &gathering);
	ARRAY_SORT(bundle->clusters, bundle->count, largest_first);
	if (check_choice(&gathering,
			 gathering.named.count || gathering.filter.signature || gathering.filter.regex ||
				 option_text(params, OPT_select),
			 e) < 0)
		return -1;
	bundle->is_lead_named = strv_contains(&gathering.named, bundle->clusters->lead.nodeid);
	for (size_t i = 0; i < bundle->count && i < MOST_SCRIPTS; i++)
		add_script(&gathering, &bundle->clusters[i], state_folder);
	return 0;
}

const char *bundle_obstacle(const struct bundle *bundle)
{
	SCOPED(json) cJSON *row = store_run(bundle->source.store, bundle_base(bundle));
	SCOPED(run_spec) struct run_spec spec = store_spec(bundle->source.store, bundle_base(bundle));

	if (run_kind_of(row) == KIND_IMPORT || spec.handed_over)
		return "the results were imported from another machine";
	if (bundle->clusters->lead.is_hazard && !bundle->is_lead_named)
		return "the test is known to break a GPU or its host";
	return NULL;
}

int bundle_read_trials(struct bundle *bundle, int number, struct err *e)
{
	struct scope run = { .campaign = bundle->source.scope.campaign, .run = number };

	bundle->trials = bundle_trials_load(bundle->source.store, run);
	bundle->logs = bundle_trials_logs(bundle->source.store, run);
	if (!bundle->trials.script)
		return err_input(e, "--from-run: run %ld:%d is not one of a bundle's trials", run.campaign, number);
	if (!str_equal(bundle->trials.script, bundle->clusters->script.text))
		return err_input(
			e,
			"run %ld:%d tried another script than this selection now gives: choose the same tests, "
			"or run the trials again",
			run.campaign, number);
	return 0;
}

struct path_text bundle_file_name(const struct bundle *bundle, const struct bundle_cluster *cluster, const char *name)
{
	int stem = (int)strcspn(name, ".");

	if (cluster == bundle->clusters)
		return format_path("%s", name);
	return format_path("%.*s-%td%s", stem, name, cluster - bundle->clusters + 1, name + stem);
}

void bundle_drop(struct bundle *bundle)
{
	ARRAY_EACH(cluster, bundle->clusters, bundle->count) {
		free(cluster->signature);
		strv_drop(&cluster->nodeids);
		lead_drop(&cluster->lead);
		strv_drop(&cluster->tests);
		repro_script_drop(&cluster->script);
	}
	free(bundle->clusters);
	cJSON_Delete(bundle->model);
	local_paths_drop(&bundle->paths);
	bundle_trials_drop(&bundle->trials);
	library_logs_drop(&bundle->logs);
}
