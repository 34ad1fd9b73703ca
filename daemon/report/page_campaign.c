#include "daemon/report/page_campaign.h"

#include "common/secrets.h"
#include "daemon/loop/masking.h"
#include "daemon/report/baseline.h"
#include "daemon/report/model.h"
#include "daemon/report/model_clusters.h"
#include "daemon/report/model_culprits.h"
#include "daemon/report/model_notes.h"
#include "daemon/store/annotations.h"
#include "daemon/store/browsing.h"
#include "daemon/store/journal.h"
#include "daemon/store/series.h"

/* The judgement of a night reads every test of two campaigns, which takes too long for a page beyond this many. */
enum { MOST_TESTS_TO_JUDGE = 50000 };

struct page_test page_test_of(const struct result_row *row)
{
	const struct result_row *shown = result_failure(row) ? result_failure(row) : row;

	return (struct page_test){ .node = row->node,
				   .suite = row->suite,
				   .nodeid = row->nodeid,
				   .message = str_or(shown->message, ""),
				   .outcome = shown->outcome,
				   .duration = shown->duration,
				   .is_flaky = row->flaky,
				   .is_provisional = shown != row };
}

struct reading {
	struct page_campaign *campaign;
	struct clusters *clusters; /* It is NULL if they are not wanted. */
};

static const char *keep(struct page_campaign *campaign, char *text)
{
	strv_push_owned(&campaign->texts, text);
	return text;
}

static bool add_failure(void *context, const struct result_row *row)
{
	const struct reading *reading = context;
	struct page_campaign *campaign = reading->campaign;
	struct signer *signer = campaign->source->signer;
	struct page_test test = page_test_of(row);

	test.nodeid = keep(campaign, xstrdup(test.nodeid));
	test.message = keep(campaign, xstrdup(test.message));
	test.signature =
		keep(campaign, reading->clusters ? xstrdup(clusters_add(reading->clusters, signer, result_failure(row)))
						 : signature_of(signer, result_failure(row)));
	*ARRAY_PUSH(campaign->failures, campaign->failure_count) = test;
	return true;
}

struct side_reading {
	struct diff_side *side;
	struct signer *signer;
};

static bool add_to_side(void *context, const struct result_row *row)
{
	const struct side_reading *reading = context;

	diff_side_set(reading->side, row, reading->signer);
	return true;
}

/* Gives a side its own results for the tests of the other side. */
static void complete_side(struct diff_side *side, const struct diff_side *other, const struct report_source *source)
{
	struct side_reading reading = { .side = side, .signer = source->signer };

	ARRAY_EACH(test, other->tests, other->count)
		if (!diff_side_find(side, test->nodeid))
			store_visit_result(source->store, side->scope,
					   store_find_node(source->store, side->scope.campaign, test->nodeid),
					   add_to_side, &reading);
}

/* Compares only the tests that fail on this night or on the one before, so it cannot tell which tests are lost. */
static cJSON *compare_failures(const struct page_campaign *campaign)
{
	const struct report_source *source = campaign->source;
	long previous = source->scope.run <= 1 ? store_previous_night(source->store, source->scope.campaign) : 0;
	SCOPED(diff_side) struct diff_side before = { .scope.campaign = previous };
	SCOPED(diff_side) struct diff_side now = { .scope = source->scope };

	if (!previous)
		return NULL;
	store_each_failure(source->store, before.scope, add_to_side,
			   &(struct side_reading){ .side = &before, .signer = source->signer });
	ARRAY_EACH(test, campaign->failures, campaign->failure_count)
		if (!test->is_provisional)
			diff_side_add(&now, (struct diff_test){ .nodeid = xstrdup(test->nodeid),
								.outcome = test->outcome,
								.signature = xstrdup(test->signature) });
	complete_side(&now, &before, source);
	complete_side(&before, &now, source);
	SCOPED(diff) struct diff diff = diff_of(&before, &now);

	return baseline_of_diff(&diff);
}

static cJSON *read_baseline(struct page_campaign *campaign, const cJSON *report)
{
	campaign->knows_lost_tests = report || json_int(campaign->source->status, "total", 0) <= MOST_TESTS_TO_JUDGE;
	if (report)
		return json_copy(json_get(report, "baseline"));
	return campaign->knows_lost_tests ? model_baseline(campaign->source) : compare_failures(campaign);
}

bool page_has_baseline(const struct page_campaign *campaign)
{
	const cJSON *baseline = json_get(campaign->model, "baseline");

	return json_int(baseline, "campaign", 0) || json_str(baseline, "file");
}

static void mark_changes(struct page_campaign *campaign)
{
	static const struct {
		const char *list, *change;
		bool is_new;
	} kinds[] = {
		{ .list = "known_failures", .change = "known" }, /* It also lists the changed ones. */
		{ .list = "changed", .change = "changed", .is_new = true },
		{ .list = "new_failures", .change = "new", .is_new = true },
	};
	SCOPED(string_index) struct string_index kind_of = { 0 }; /* By id, counted from 1. */

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		JSON_EACH(nodeid, json_get(json_get(campaign->model, "baseline"), kinds[i].list))
			*string_index_at(&kind_of, nodeid->valuestring) = i + 1;
	ARRAY_EACH(test, campaign->failures, campaign->failure_count) {
		size_t kind = string_index_get(&kind_of, test->nodeid);

		test->change = kind ? kinds[kind - 1].change : NULL;
		test->is_new = kind && kinds[kind - 1].is_new;
	}
}

static int new_ones_first(const void *a, const void *b)
{
	const struct page_cluster *left = a, *right = b;
	int by_news = COMPARE(right->new_tests > 0, left->new_tests > 0);

	return by_news ? by_news : COMPARE(left->rank, right->rank);
}

static void list_clusters(struct page_campaign *campaign)
{
	JSON_EACH(json, json_get(campaign->model, "clusters")) {
		struct page_cluster cluster = { .json = json,
						.signature = json_str(json, "signature"),
						.rank = campaign->cluster_count };

		*ARRAY_PUSH(campaign->clusters, campaign->cluster_count) = cluster;
		*string_index_at(&campaign->cluster_positions, cluster.signature) = campaign->cluster_count;
	}
	ARRAY_EACH(test, campaign->failures, campaign->failure_count) {
		size_t position = string_index_get(&campaign->cluster_positions, test->signature);

		campaign->clusters[position - 1].provisional += test->is_provisional;
		campaign->clusters[position - 1].new_tests += test->is_new;
	}
	ARRAY_SORT(campaign->clusters, campaign->cluster_count, new_ones_first);
	for (size_t i = 0; i < campaign->cluster_count; i++)
		*string_index_at(&campaign->cluster_positions, campaign->clusters[i].signature) = i + 1;
}

static void read_files(struct page_campaign *campaign)
{
	SCOPED(json) cJSON *suites = store_suites(campaign->source->store, campaign->source->scope.campaign);

	JSON_EACH(suite, suites)
		*ARRAY_PUSH(campaign->files, campaign->file_count) =
			(struct page_file){ .suite = json_int(suite, "id", 0),
					    .path = keep(campaign, xstrdup(json_str(suite, "path"))) };
}

/* A manifest that is still being stored has no tests yet. */
static bool has_tests(const struct report_source *source)
{
	return json_str(source->status, "manifest_sha256");
}

void page_campaign_read(struct page_campaign *campaign, const struct report_source *source, enum page_depth depth,
			const cJSON *report)
{
	struct clusters clusters = { .omits_repro = true };
	struct reading reading = { .campaign = campaign, .clusters = depth == PAGE_CLUSTERS ? &clusters : NULL };

	campaign->source = source;
	campaign->model = cJSON_CreateObject();
	read_files(campaign);
	campaign->notes = store_notes(source->store, source->scope.campaign);
	campaign->corrections = source->scope.run ? NULL : store_corrections(source->store, source->scope.campaign);
	if (has_tests(source))
		store_each_failure(source->store, source->scope, add_failure, &reading);
	json_set(campaign->model, "baseline", read_baseline(campaign, report));
	if (page_has_baseline(campaign))
		mark_changes(campaign);
	if (depth == PAGE_FAILURES)
		return;
	const cJSON *findings = json_set(campaign->model, "findings", model_findings(source));

	json_set(campaign->model, "clusters", clusters_finish(&clusters, source, campaign->notes, findings));
	model_add_culprits(campaign->model, source);
	model_place_notes(campaign->model, source, campaign->notes);
	list_clusters(campaign);
}

void page_campaign_drop(struct page_campaign *campaign)
{
	cJSON_Delete(campaign->model);
	free(campaign->files);
	cJSON_Delete(campaign->notes);
	cJSON_Delete(campaign->corrections);
	free(campaign->failures);
	free(campaign->clusters);
	string_index_drop(&campaign->cluster_positions);
	strv_drop(&campaign->texts);
	repro_source_drop(&campaign->repros);
}

static int by_suite(const void *suite, const void *file)
{
	return COMPARE(*(const long *)suite, ((const struct page_file *)file)->suite);
}

const char *page_file_of(const struct page_campaign *campaign, long suite)
{
	const struct page_file *file =
		campaign->files ? bsearch(&suite, campaign->files, campaign->file_count, sizeof *file, by_suite) : NULL;

	return file ? file->path : "";
}

static int by_node(const void *node, const void *test)
{
	return COMPARE(*(const long *)node, ((const struct page_test *)test)->node);
}

const struct page_test *page_find_failure(const struct page_campaign *campaign, long node)
{
	if (!campaign->failure_count)
		return NULL;
	return bsearch(&node, campaign->failures, campaign->failure_count, sizeof *campaign->failures, by_node);
}

bool page_is_shown_as(const char *text, const char *given)
{
	SCOPED(str) char *masked = text && strstr(given, SECRET_MASK) ? masked_copy(text) : NULL;

	return str_equal(text, given) || str_equal(masked, given);
}

const struct page_cluster *page_find_cluster(const struct page_campaign *campaign, const char *signature)
{
	size_t position = string_index_get(&campaign->cluster_positions, signature);

	if (position)
		return &campaign->clusters[position - 1];
	ARRAY_EACH(cluster, campaign->clusters, campaign->cluster_count)
		if (page_is_shown_as(cluster->signature, signature))
			return cluster;
	return NULL;
}

struct walk {
	const struct page_campaign *campaign;
	size_t next_failure;
	page_test_visitor *visit;
	void *context;
};

/* The rows come in the order of the failures, which have been visited already. */
static bool visit_unless_failure(void *context, const struct result_row *row)
{
	struct walk *walk = context;
	const struct page_campaign *campaign = walk->campaign;
	struct page_test test = page_test_of(row);

	if (walk->next_failure < campaign->failure_count && campaign->failures[walk->next_failure].node == row->node)
		walk->next_failure++;
	else
		walk->visit(walk->context, &test);
	return true;
}

void page_read_results(struct store *store, struct scope scope, result_visitor *visit, void *context)
{
	store_each_result(store, scope, 0, visit, context);
}

void page_each_test(const struct page_campaign *campaign, result_reader *each_result, page_test_visitor *visit,
		    void *context)
{
	struct walk walk = { .campaign = campaign, .visit = visit, .context = context };

	ARRAY_EACH(test, campaign->failures, campaign->failure_count)
		if (test->is_new)
			visit(context, test);
	ARRAY_EACH(test, campaign->failures, campaign->failure_count)
		if (!test->is_new)
			visit(context, test);
	if (each_result && has_tests(campaign->source))
		each_result(campaign->source->store, campaign->source->scope, visit_unless_failure, &walk);
}
