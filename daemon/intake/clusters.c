#include "daemon/intake/clusters.h"

#include <math.h>
#include <string.h>

#include "common/fs.h"
#include "common/index.h"
#include "common/regex.h"
#include "common/text.h"
#include "daemon/core/diagnosis_search.h"
#include "daemon/intake/last_passes.h"
#include "daemon/intake/settings.h"
#include "daemon/store/journal.h"
#include "daemon/triage/filter.h"
#include "daemon/triage/switches.h"

/* A test that timed out is also tried with a limit that is this many times as long. */
enum { LONGER_LIMIT = 3 };
enum { MOST_SIGNATURES = 100, MOST_WARNINGS = 10 };

enum likelihood { CANNOT_HELP, POSSIBLE, LIKELY, LIKELIEST };

struct member {
	char *nodeid;
	char *own_signature; /* It is made without the user's rules, as the signatures of trials are. */
	double seconds;
	size_t order;
};

struct cluster {
	char *signature;
	struct member *members;
	size_t count;
	bool under_compiler, is_timeout;
};

struct gathering {
	struct submission *submission;
	struct filter filter;
	struct signer *signer, *plain_signer;
	struct regex *compiler;
	struct string_index numbers; /* For each signature, the position of its cluster, counted from 1. */
	struct cluster *clusters;
	size_t count, seen, left_out;
};

static bool gather(void *context, const struct result_row *row)
{
	struct gathering *gathering = context;

	if (!outcome_is_failure(row->outcome) || str_equal(row->cause, "corrected") ||
	    !filter_passes(&gathering->filter, row))
		return true;
	if (ledger_is_hazard(cause_parse(row->cause))) {
		if (gathering->left_out++ < MOST_WARNINGS)
			json_push_format(gathering->submission->warnings, "%s is left out (%s)", row->nodeid,
					 row->cause);
		return true;
	}
	SCOPED(str) char *signature = signature_of(gathering->signer, row);
	size_t *number = string_index_at(&gathering->numbers, signature);

	if (!*number) {
		ARRAY_PUSH(gathering->clusters, gathering->count)->signature = xstrdup(signature);
		*number = gathering->count;
	}
	struct cluster *cluster = &gathering->clusters[*number - 1];

	*ARRAY_PUSH(cluster->members, cluster->count) =
		(struct member){ .nodeid = xstrdup(row->nodeid),
				 .own_signature = signature_of(gathering->plain_signer, row),
				 .seconds = isnan(row->duration) ? INFINITY : row->duration,
				 .order = gathering->seen++ };
	cluster->is_timeout |= row->outcome == OUTCOME_TIMEDOUT;
	cluster->under_compiler |=
		regex_search(gathering->compiler, row->nodeid) || regex_search(gathering->compiler, row->traceback);
	return true;
}

/* A difference of less than a tenth of a second is noise, so such tests keep the manifest's order. */
static int quickest_first(const void *a, const void *b)
{
	const struct member *left = a, *right = b;
	double own = floor(10 * left->seconds), others = floor(10 * right->seconds);

	if (own != others)
		return own < others ? -1 : 1;
	return (left->order > right->order) - (left->order < right->order);
}

static int largest_first(const void *a, const void *b)
{
	const struct cluster *left = a, *right = b;

	if (left->count != right->count)
		return left->count > right->count ? -1 : 1;
	return quickest_first(left->members, right->members);
}

/* Adds the cluster to the diagnosis's state, and frees it. */
static void add_cluster(struct submission *submission, struct cluster *cluster)
{
	cJSON *cluster_state = json_push_object(submission->diagnosis_state);
	SCOPED(strv) struct strv signatures = { 0 };

	json_set_str(cluster_state, "signature", cluster->signature);
	json_set_bool(cluster_state, "under_compiler", cluster->under_compiler);
	json_set_bool(cluster_state, "is_timeout", cluster->is_timeout);
	strv_push(&submission->nodeids, cluster->members->nodeid);
	for (size_t i = 0; i < cluster->count; i++) {
		json_push_str(json_array_at(cluster_state, "nodeids"), cluster->members[i].nodeid);
		if (!strv_contains(&signatures, cluster->members[i].own_signature) &&
		    signatures.count < MOST_SIGNATURES)
			strv_push(&signatures, cluster->members[i].own_signature);
		free(cluster->members[i].nodeid);
		free(cluster->members[i].own_signature);
	}
	json_set(cluster_state, "own_signatures", json_from_strv(&signatures));
	free(cluster->members);
	free(cluster->signature);
}

int clusters_choose(struct submission *submission, struct store *reader, struct err *e)
{
	struct gathering gathering = { .submission = submission,
				       .plain_signer = signer_new(NULL, NULL, e),
				       .compiler = regex_of("inductor|dynamo|torch\\.compile|BackendCompiler") };
	int status = filter_parse(&gathering.filter, submission->given.json, "unresolved", submission->home, e);

	if (status == 0)
		gathering.signer = signer_new(submission->given.rules, submission->home, e);
	if (gathering.signer)
		store_each_result(reader, submission->view, 0, gather, &gathering);
	if (gathering.signer && !gathering.count)
		err_format(e, ERR_INPUT,
			   "there is nothing to diagnose: no node of campaign %ld in that selection has failed%s",
			   submission->base.campaign,
			   gathering.left_out ? ", but for those that broke a GPU or a host" : "");
	for (size_t i = 0; i < gathering.count; i++)
		qsort(gathering.clusters[i].members, gathering.clusters[i].count, sizeof(struct member),
		      quickest_first);
	if (gathering.count)
		qsort(gathering.clusters, gathering.count, sizeof *gathering.clusters, largest_first);
	submission->diagnosis_state = cJSON_CreateArray();
	for (size_t i = 0; i < gathering.count; i++)
		add_cluster(submission, &gathering.clusters[i]);
	filter_drop(&gathering.filter);
	signer_drop(&gathering.signer);
	signer_drop(&gathering.plain_signer);
	regex_drop(&gathering.compiler);
	string_index_drop(&gathering.numbers);
	free(gathering.clusters);
	return gathering.count ? 0 : -1;
}

/* Tries unsetting each variable of the GPU stack, except those that say what is tested, on which GPU, or where files
 * are. */
static void add_unsettings(const struct strv *env, cJSON *changes)
{
	SCOPED(regex) struct regex *of_gpu_stack = regex_of(
		"^(?!.*(?:_VISIBLE_DEVICES|_ORDINAL|_DIR|_HOME|_PATH|_ONLY_FOR|COREDUMP.*|_WITH_(?:INDUCTOR|DYNAMO|ROCM))$)"
		"(?:HSA_|HIP|ROC|AMD|GPU_|MIOPEN_|[NR]CCL_|TORCH|PYTORCH_|TRITON_|CUDA_|CUBLAS|CUDNN|OMP_|MKL_|OPENBLAS_|LD_PRELOAD$)");

	STRV_EACH(assignment, env) {
		SCOPED(str) char *name = env_name(assignment);
		SCOPED(str) char *key = xasprintf("env.%s", name);

		if (regex_search(of_gpu_stack, name))
			switches_add(changes, key, NULL);
	}
}

/* Replaces the name in each --vary python=NAME with its full path. */
static int find_interpreters(const struct submission *submission, cJSON *changes, struct err *e)
{
	JSON_EACH(change, changes) {
		if (!str_equal(json_str(change, "key"), "python"))
			continue;
		SCOPED(str) char *found =
			path_find_program(json_str(change, "value"), env_get(&submission->env, "PATH"),
					  str_or(json_str(submission->params, "cwd"), submission->build.dir));

		if (!found)
			return err_input(e, "--vary: there is no interpreter '%s'", json_str(change, "value"));
		json_set_str(change, "value", found);
		json_set_str(change, "points_to", "a difference between the two builds");
	}
	return 0;
}

/* It also completes the change for this cluster. `limit` is the present limit of its lead, in seconds. */
static enum likelihood likelihood_of(cJSON *change, const cJSON *cluster_state, const struct strv *env, double limit)
{
	const char *key = json_str(change, "key");
	SCOPED(str) char *pattern = json_str(change, "suits") ? xasprintf("(?i)%s", json_str(change, "suits")) : NULL;
	SCOPED(regex) struct regex *suits = regex_of(pattern);
	bool is_limit = str_equal(key, "timeout");

	json_remove(change, "suits");
	if (is_limit && !json_get(change, "value")) {
		json_set_num(change, "value", LONGER_LIMIT * limit);
		if (!json_bool(cluster_state, "is_timeout"))
			return CANNOT_HELP;
	}
	if (str_starts(key, "env.") && str_equal(env_get(env, key + strlen("env.")), json_str(change, "value")))
		return CANNOT_HELP;
	/* A longer limit is tried apart from the other changes, or each trial of a test that hangs would take that
	 * long. */
	json_set_bool(change, "apart", json_bool(change, "apart") || is_limit);
	json_set_bool(change, "likely",
		      is_limit || (suits && regex_search(suits, json_str(cluster_state, "signature"))));
	if (json_bool(change, "earlier") || is_limit)
		return LIKELIEST;
	return json_bool(change, "likely") ? LIKELY : POSSIBLE;
}

static void rank_changes(cJSON *cluster_state, cJSON *changes, const struct strv *env, double limit)
{
	cJSON *ranked = json_array_at(cluster_state, "changes");

	JSON_EACH(change, changes)
		json_set_int(change, "likelihood", likelihood_of(change, cluster_state, env, limit));
	for (int likelihood = LIKELIEST; likelihood > CANNOT_HELP; likelihood--)
		JSON_EACH(change, changes)
			if (json_int(change, "likelihood", 0) == likelihood &&
			    cJSON_GetArraySize(ranked) < MOST_CHANGES)
				cJSON_AddItemToArray(ranked, json_copy(change));
}

int clusters_add_changes(struct submission *submission, struct store *reader, struct err *e)
{
	SCOPED(json) cJSON *all = cJSON_CreateArray();
	SCOPED(settings) struct settings settings = { 0 };
	const struct strv *env = &submission->build.env;
	bool is_wrapped = env_get(env, "PYTORCH_TEST_WITH_INDUCTOR") || env_get(env, "PYTORCH_TEST_WITH_DYNAMO");

	add_unsettings(env, all);
	if (switches_read(&submission->spec, submission->home, all, e) < 0 ||
	    find_interpreters(submission, all, e) < 0 ||
	    settings_parse(&settings, submission_project(submission), e) < 0)
		return -1;
	JSON_EACH(cluster_state, submission->diagnosis_state) {
		SCOPED(json) cJSON *changes = json_copy(all);
		SCOPED(json) cJSON *earlier = store_cure(reader, json_str(cluster_state, "signature"));

		JSON_EACH(change, earlier)
			if (str_starts(json_str(change, "key"), "env."))
				json_set_bool(switches_add(changes, json_str(change, "key"), json_get(change, "value")),
					      "earlier", true);
		double limit = settings_timeout_for(&settings, &submission->build,
						    json_first(json_get(cluster_state, "nodeids"))->valuestring);

		last_passes_add_changes(submission, reader, cluster_state, limit, changes);
		rank_changes(cluster_state, changes, env, limit);
		json_set_bool(cluster_state, "under_compiler",
			      is_wrapped || json_bool(cluster_state, "under_compiler"));
	}
	return 0;
}
