/* Which tests a search for culprits is about, and the labels among which it searches. */
#include "common/fs.h"
#include "daemon/intake/exclusions.h"
#include "daemon/revisions/versions.h"
#include "daemon/service/culprit_start.h"
#include "daemon/store/runs.h"
#include "daemon/store/series.h"
#include "daemon/store/series_results.h"
#include "daemon/triage/culprit_findings.h"

static const char BASELINE_DOCUMENT[] = "baseline";

void culprit_remember_baseline(struct store *store, long campaign, struct scope baseline, const char *path)
{
	SCOPED(json) cJSON *document = cJSON_CreateObject();

	json_set_int(document, "campaign", baseline.campaign);
	json_set_int(document, "run", baseline.run);
	json_set_str(document, "file", baseline.campaign ? NULL : path);
	store_put_document(store, (struct scope){ .campaign = campaign, .run = LATEST_VIEW }, BASELINE_DOCUMENT,
			   document);
}

/* The baseline of `campaign run` may have been deleted since, and is then passed over. */
static void recall_baseline(const struct submission *submission, struct store *reader, struct scope *baseline,
			    struct baseline_file *file)
{
	struct scope view = { .campaign = submission->base.campaign, .run = LATEST_VIEW };
	SCOPED(json) cJSON *document = store_document(reader, view, BASELINE_DOCUMENT);
	SCOPED(json) cJSON *campaign = store_campaign(reader, json_int(document, "campaign", 0));
	struct err e;

	if (json_int(campaign, "runs", 0))
		*baseline = (struct scope){ .campaign = json_int(document, "campaign", 0),
					    .run = (int)json_int(document, "run", 0) };
	if (json_str(document, "file") && baseline_file_read(file, json_str(document, "file"), &e) < 0) {
		json_push_format(submission->warnings, "the campaign's baseline is not used: %s", e.msg);
		baseline_file_drop(file);
		*file = (struct baseline_file){ 0 };
	}
}

static int read_regressions(struct culprit_start *start, struct store *reader, struct err *e)
{
	const struct submission *submission = start->submission;
	const char *given = json_str(submission->params, "baseline");
	SCOPED(baseline_file) struct baseline_file file = { 0 };
	SCOPED(json) cJSON *fingerprint = store_document(reader, submission->base, "fingerprint");
	struct scope baseline = start->baseline;

	if (given && !baseline.campaign && baseline_file_read(&file, given, e) < 0)
		return -1;
	if (!given && !start->is_automatic)
		recall_baseline(submission, reader, &baseline, &file);
	regressions_read(&start->regressions, reader, submission->view, baseline, &file);
	start->own = tested_commits_of(fingerprint, FORMATTED("campaign %ld", submission->base.campaign));
	return 0;
}

/* The nights of a series that are still there, and for each test the newest of them that had a search for it. */
struct earlier_searches {
	struct string_index nights, tests;
};

static void earlier_searches_drop(struct earlier_searches *earlier)
{
	string_index_drop(&earlier->nights);
	string_index_drop(&earlier->tests);
}

/* A search that was cancelled, or in which neither end built, counts only for the tests that it decided. */
static void add_earlier_search(struct earlier_searches *earlier, struct store *reader, struct scope run)
{
	SCOPED(culprit_state) struct culprit_state state = culprit_state_load(reader, run);
	SCOPED(json) cJSON *row = store_run(reader, run);
	SCOPED(json) cJSON *answer = culprits_of_run(reader, run);
	SCOPED(string_index) struct string_index left = { 0 };
	bool has_given_up = str_equal(json_str(row, "state"), "cancelled") || json_str(answer, "problem");

	JSON_EACH(test, json_get(answer, "undecided"))
		*string_index_at(&left, str_or(json_str(test, "nodeid"), "")) = has_given_up;
	ARRAY_EACH(test, state.tests.items, state.tests.count)
		if (!string_index_get(&left, test->nodeid))
			*string_index_at(&earlier->tests, test->nodeid) = (size_t)run.campaign;
}

static void read_earlier_searches(struct earlier_searches *earlier, const struct culprit_start *start,
				  struct store *reader)
{
	SCOPED(str) char *series = store_series_of_night(reader, start->submission->base.campaign);
	SCOPED(json) cJSON *nights = series ? store_nights(reader, series) : NULL;
	long oldest = LONG_MAX;

	ARRAY_EACH(regression, start->regressions.items, start->regressions.count)
		oldest = regression->since < oldest ? regression->since : oldest;
	JSON_EACH(night, nights) {
		long id = json_int(night, "id", 0);
		SCOPED(json) cJSON *campaign = id >= oldest ? store_campaign(reader, id) : NULL;

		*string_index_at(&earlier->nights, FORMATTED("%ld", id)) = 1;
		for (int run = 2; run <= json_int(campaign, "runs", 0); run++)
			add_earlier_search(earlier, reader, (struct scope){ .campaign = id, .run = run });
	}
}

/*
 * A regression stays one until it is mended, and searching it every night would cost hours of builds. It is taken to
 * have been searched if its first night or a later one had a search for it, or if its first night has been removed.
 */
static bool was_searched(const struct earlier_searches *earlier, long since, const char *nodeid)
{
	return !string_index_get(&earlier->nights, FORMATTED("%ld", since)) ||
	       string_index_get(&earlier->tests, nodeid) >= (size_t)since;
}

/* Returns the regressions among the submission's tests. The caller drops the list. */
static struct strv chosen_regressions(const struct culprit_start *start, struct store *reader)
{
	SCOPED(earlier_searches) struct earlier_searches earlier = { 0 };
	struct strv chosen = { 0 };

	if (start->is_automatic)
		read_earlier_searches(&earlier, start, reader);
	STRV_EACH(nodeid, &start->submission->nodeids) {
		const struct regression *regression = regressions_find(&start->regressions, nodeid);

		if (regression && !(start->is_automatic && was_searched(&earlier, regression->since, nodeid)))
			strv_push(&chosen, nodeid);
	}
	return chosen;
}

/* --regex and --signature narrow the default, and the other ways of choosing tests replace it. */
static int narrow_to_regressions(const struct culprit_start *start, struct store *reader, struct err *e)
{
	struct submission *submission = start->submission;
	const struct run_spec *given = &submission->given;

	if (given->select || given->nodes.count || given->from_file)
		return 0;
	struct strv chosen = chosen_regressions(start, reader);

	if (chosen.count) {
		strv_drop(&submission->nodeids);
		submission->nodeids = chosen;
		return 0;
	}
	if (start->is_automatic)
		return err_input(e, "there is no search for culprits, since no test has begun to fail on this night");
	if (start->regressions.pass_count && !given->good && !given->versions)
		return err_input(e,
				 "none of the chosen failures is a regression since %s: to search them anyway, "
				 "give --good REV, a revision at which they pass",
				 start->regressions.passes->label);
	return 0;
}

struct gathering {
	struct culprit_state *state;
	struct signer *signer;
	struct string_index wanted;
};

static bool gather(void *context, const struct result_row *row)
{
	const struct gathering *gathering = context;
	bool has_failed = outcome_is_failure(row->outcome) && !str_equal(row->cause, "corrected");

	if (string_index_get(&gathering->wanted, row->nodeid))
		*ARRAY_PUSH(gathering->state->tests.items, gathering->state->tests.count) = (struct sought_test){
			.nodeid = xstrdup(row->nodeid),
			.own_signature = has_failed ? signature_of(gathering->signer, row) : NULL,
			.is_timeout = row->outcome == OUTCOME_TIMEDOUT,
		};
	return true;
}

static int add_tests(struct submission *submission, struct store *reader, struct err *e)
{
	SCOPED(exclusions) struct exclusions rules = { 0 };
	/* The search has no devices yet, so the platform is that of the run in which the tests failed. */
	SCOPED(json) cJSON *base = store_run(reader, submission->base);
	SCOPED(run_record) struct run_record record = run_record_of(base);
	struct skip_platform platform = { .arch = record.placement.arch, .env = &submission->env };

	if (exclusions_read(&submission->spec, submission->build.dir, platform, &rules, e) < 0)
		return -1;
	SCOPED(exclusion_index) struct exclusion_index excluded = exclusion_index_of(&rules);
	SCOPED(signer) struct signer *signer = signer_new(NULL, NULL, e);
	struct gathering gathering = { .state = &submission->culprit_state, .signer = signer };

	STRV_EACH(nodeid, &submission->nodeids)
		*string_index_at(&gathering.wanted, nodeid) = !exclusions_match(&excluded, nodeid);
	store_each_result(reader, submission->view, 0, gather, &gathering);
	string_index_drop(&gathering.wanted);
	if (!gathering.state->tests.count)
		return err_input(e,
				 "there is nothing to search: the chosen tests are all excluded, or not in that run");
	return 0;
}

/* Leaves *position as it is if no label is given. */
static int find_label(const struct revisions *versions, const char *option, const char *label, size_t *position,
		      struct err *e)
{
	long found = label ? revisions_find(versions, label) : (long)*position;

	if (found < 0)
		return err_input(e, "%s: '%.200s' is not a line of --versions", option, label);
	*position = (size_t)found;
	return 0;
}

static int read_labels(struct submission *submission, struct err *e)
{
	const struct run_spec *spec = &submission->spec;
	SCOPED(revisions) struct revisions versions = { 0 };

	if (versions_read(spec->versions, &versions, e) < 0)
		return -1;
	size_t first = 0, last = versions.count - 1;

	if (find_label(&versions, "--good", spec->good, &first, e) < 0 ||
	    find_label(&versions, "--bad", spec->bad, &last, e) < 0)
		return -1;
	if (first >= last)
		return err_input(e, "the good end must come before the bad one in --versions, which is oldest first");
	for (size_t i = first; i <= last; i++)
		strv_push(&submission->culprit_state.labels, versions.items[i].id);
	return 0;
}

int culprit_start_choose_tests(struct culprit_start *start, struct store *reader, struct err *e)
{
	struct submission *submission = start->submission;

	if (read_regressions(start, reader, e) < 0 || narrow_to_regressions(start, reader, e) < 0 ||
	    add_tests(submission, reader, e) < 0)
		return -1;
	if (submission->spec.versions)
		return read_labels(submission, e);
	if (!submission->spec.good && !start->regressions.pass_count)
		return err_input(e,
				 "campaign %ld has no earlier night and no baseline: give --good REV, a revision at "
				 "which its tests pass, or else --baseline ID or --versions FILE",
				 submission->base.campaign);
	return 0;
}

void culprit_start_drop(struct culprit_start *start)
{
	regressions_drop(&start->regressions);
	tested_commits_drop(&start->own);
	strv_drop(&start->goods);
}
