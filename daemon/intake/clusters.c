#include "daemon/intake/clusters.h"

#include "common/fs.h"
#include "common/index.h"
#include "common/regex.h"
#include "daemon/intake/last_passes.h"
#include "daemon/intake/settings.h"
#include "daemon/store/journal.h"
#include "daemon/triage/filter.h"

/* A test that timed out is also tried with a limit that is this many times as long. */
enum { LONGER_LIMIT = 3 };
enum { MOST_SIGNATURES = 100, MOST_WARNINGS = 10 };

enum likelihood { CANNOT_HELP, POSSIBLE, LIKELY, LIKELIEST };

struct failure {
	char *nodeid, *signature, *excerpt;
	char *own_signature; /* It is made without the user's rules, as the signatures of trials are. */
	bool under_compiler, is_timeout;
	double seconds;
	size_t order, cluster_size;
};

struct gathering {
	struct submission *submission;
	struct filter filter;
	struct signer *signer, *plain_signer;
	struct regex *compiler;
	struct string_index sizes; /* How many failures have each signature. */
	struct failure *failures;
	size_t count, left_out;
};

static bool gather(void *context, const struct result_row *row)
{
	struct gathering *gathering = context;

	if (!outcome_is_failure(row->outcome) || str_equal(row->cause, "corrected") ||
	    !filter_passes(&gathering->filter, row))
		return true;
	if (ledger_is_hazard(cause_parse(row->cause))) {
		if (gathering->left_out++ < MOST_WARNINGS)
			json_push_format(gathering->submission->warnings, "%s is left out, since %s", row->nodeid,
					 cause_in_words(row->cause));
		return true;
	}
	struct failure failure = { .nodeid = xstrdup(row->nodeid),
				   .signature = signature_of(gathering->signer, row),
				   .excerpt = excerpt_of(gathering->signer, row),
				   .own_signature = signature_of(gathering->plain_signer, row),
				   .under_compiler = regex_search(gathering->compiler, row->nodeid) ||
						     regex_search(gathering->compiler, row->traceback),
				   .is_timeout = row->outcome == OUTCOME_TIMEDOUT,
				   .seconds = isnan(row->duration) ? INFINITY : row->duration,
				   .order = gathering->count };

	++*string_index_at(&gathering->sizes, failure.signature);
	*ARRAY_PUSH(gathering->failures, gathering->count) = failure;
	return true;
}

/* A difference of less than a tenth of a second is noise, so such tests keep the manifest's order. */
static int largest_cluster_then_quickest(const void *a, const void *b)
{
	const struct failure *left = a, *right = b;
	double own = floor(10 * left->seconds), others = floor(10 * right->seconds);

	if (left->cluster_size != right->cluster_size)
		return left->cluster_size > right->cluster_size ? -1 : 1;
	if (own != others)
		return own < others ? -1 : 1;
	return (left->order > right->order) - (left->order < right->order);
}

/* Sorts the failures into the clusters of the diagnosis's state, and frees their texts. */
static void make_clusters(struct gathering *gathering)
{
	struct diagnosis_state *state = &gathering->submission->diagnosis_state;
	SCOPED(string_index) struct string_index numbers = { 0 }; /* Each signature's cluster, counted from 1. */

	ARRAY_EACH(failure, gathering->failures, gathering->count)
		failure->cluster_size = *string_index_at(&gathering->sizes, failure->signature);
	qsort(gathering->failures, gathering->count, sizeof *gathering->failures, largest_cluster_then_quickest);
	ARRAY_EACH(failure, gathering->failures, gathering->count) {
		size_t *number = string_index_at(&numbers, failure->signature);

		if (!*number) {
			*ARRAY_PUSH(state->clusters, state->count) =
				(struct failure_cluster){ .signature = xstrdup(failure->signature),
							  .excerpt = xstrdup(failure->excerpt) };
			*number = state->count;
			strv_push(&gathering->submission->nodeids, failure->nodeid);
		}
		struct failure_cluster *cluster = &state->clusters[*number - 1];

		cluster->under_compiler |= failure->under_compiler;
		cluster->is_timeout |= failure->is_timeout;
		strv_push_owned(&cluster->nodeids, failure->nodeid);
		if (cluster->own_signatures.count < MOST_SIGNATURES &&
		    !strv_contains(&cluster->own_signatures, failure->own_signature))
			strv_push(&cluster->own_signatures, failure->own_signature);
		free(failure->signature);
		free(failure->own_signature);
		free(failure->excerpt);
	}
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
			   "there is nothing to diagnose: no test of campaign %ld in that selection has failed%s",
			   submission->base.campaign,
			   gathering.left_out ? ", except those that broke a GPU or a host" : "");
	if (gathering.count)
		make_clusters(&gathering);
	filter_drop(&gathering.filter);
	signer_drop(&gathering.signer);
	signer_drop(&gathering.plain_signer);
	regex_drop(&gathering.compiler);
	string_index_drop(&gathering.sizes);
	free(gathering.failures);
	return gathering.count ? 0 : -1;
}

/* Tries unsetting each variable of the GPU stack, except those that choose the tests, the GPU or a folder. */
static void add_unsettings(const struct strv *env, struct trial_changes *changes)
{
	SCOPED(regex) struct regex *of_gpu_stack = regex_of(
		"^(?!.*(?:_VISIBLE_DEVICES|_ORDINAL|_DIR|_HOME|_PATH|_ONLY_FOR|COREDUMP.*|_WITH_(?:INDUCTOR|DYNAMO|ROCM))$)"
		"(?:HSA_|HIP|ROC|AMD|GPU_|MIOPEN_|[NR]CCL_|TORCH|PYTORCH_|TRITON_|CUDA_|CUBLAS|CUDNN|OMP_|MKL_|OPENBLAS_|LD_PRELOAD$)");

	STRV_EACH(assignment, env) {
		SCOPED(str) char *name = env_name(assignment);
		SCOPED(str) char *key = xasprintf("env.%s", name);

		if (regex_search(of_gpu_stack, name))
			switches_add(changes, &(struct trial_change){ .key = key });
	}
}

/* Replaces the name in each --vary python=NAME with its full path. */
static int find_interpreters(const struct submission *submission, struct trial_changes *changes, struct err *e)
{
	ARRAY_EACH(change, changes->items, changes->count) {
		if (!str_equal(change->key, "python"))
			continue;
		SCOPED(str) char *found =
			path_find_program(change->text, env_get(&submission->env, "PATH"),
					  str_or(json_str(submission->params, "cwd"), submission->build.dir));

		if (!found)
			return err_input(e, "--vary: there is no interpreter '%s'", change->text);
		change_set_text(&change->text, found);
		change_set_text(&change->points_to, "a difference between the two builds");
	}
	return 0;
}

/* It also completes the change for this cluster. `limit` is the present limit of its lead, in seconds. */
static enum likelihood likelihood_of(struct trial_change *change, const struct failure_cluster *cluster,
				     const struct strv *env, double limit)
{
	SCOPED(str) char *pattern = change->suits ? xasprintf("(?i)%s", change->suits) : NULL;
	SCOPED(regex) struct regex *suits = regex_of(pattern);
	const char *variable = change_variable(change);
	bool is_limit = str_equal(change->key, "timeout");

	change_set_text(&change->suits, NULL);
	if (is_limit && change->seconds == 0) {
		if (!cluster->is_timeout)
			return CANNOT_HELP;
		change->seconds = LONGER_LIMIT * limit;
	}
	if (variable && str_equal(env_get(env, variable), change->text))
		return CANNOT_HELP;
	/* A longer limit is tried apart from the others, or each trial of a test that hangs would take that long. */
	change->apart |= is_limit;
	change->likely = is_limit || (suits && regex_search(suits, cluster->signature));
	if (change->earlier || is_limit)
		return LIKELIEST;
	return change->likely ? LIKELY : POSSIBLE;
}

/* Gives the cluster the changes that may help it: of `common`, of an earlier cure, and of runs in which it passed. */
static void choose_changes(const struct submission *submission, struct store *reader, struct failure_cluster *cluster,
			   const struct trial_changes *common, double limit)
{
	SCOPED(trial_changes) struct trial_changes changes = { 0 };
	SCOPED(json) cJSON *cure = store_cure(reader, cluster->signature);

	ARRAY_EACH(change, common->items, common->count)
		switches_add(&changes, change);
	JSON_EACH(stored, cure) {
		struct trial_change change = { .key = json_str(stored, "key"), .text = json_str(stored, "value") };

		if (change_variable(&change))
			switches_add(&changes, &change)->earlier = true;
	}
	last_passes_add_changes(submission, reader, cluster, limit, &changes);
	ARRAY_EACH(change, changes.items, changes.count)
		change->likelihood = likelihood_of(change, cluster, &submission->build.env, limit);
	for (int likelihood = LIKELIEST; likelihood > CANNOT_HELP; likelihood--)
		ARRAY_EACH(change, changes.items, changes.count)
			if (change->likelihood == likelihood && cluster->changes.count < MOST_CHANGES)
				switches_add(&cluster->changes, change);
}

int clusters_add_changes(struct submission *submission, struct store *reader, struct err *e)
{
	SCOPED(trial_changes) struct trial_changes common = { 0 };
	SCOPED(settings) struct settings settings = { 0 };
	const struct strv *env = &submission->build.env;
	bool is_wrapped = env_get(env, "PYTORCH_TEST_WITH_INDUCTOR") || env_get(env, "PYTORCH_TEST_WITH_DYNAMO");

	add_unsettings(env, &common);
	if (switches_read(&submission->spec, submission->home, &common, e) < 0 ||
	    find_interpreters(submission, &common, e) < 0 ||
	    settings_parse(&settings, submission_project(submission), e) < 0)
		return -1;
	ARRAY_EACH(cluster, submission->diagnosis_state.clusters, submission->diagnosis_state.count) {
		choose_changes(submission, reader, cluster, &common,
			       settings_timeout_for(&settings, &submission->build, cluster_lead(cluster)));
		cluster->under_compiler |= is_wrapped;
	}
	return 0;
}
