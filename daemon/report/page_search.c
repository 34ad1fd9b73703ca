/* Pages of clusters and of tests, as a query filters them. page/file_source.js does the same within a file. */
#include "common/secrets.h"
#include "daemon/loop/masking.h"
#include "daemon/report/page_answers.h"
#include "daemon/store/browsing.h"

enum { ROWS_BY_DEFAULT = 50, MOST_ROWS = 500 };

struct search {
	struct strv words;
	bool has_mask; /* A word was copied from a text in which a secret was masked. */
	long offset, limit, matches;
	cJSON *rows;
};

static struct search search_of(const cJSON *query)
{
	const char *words = str_or(json_str(query, "words"), "");
	long limit = json_int(query, "limit", ROWS_BY_DEFAULT);
	struct search search = { .has_mask = strstr(words, SECRET_MASK),
				 .offset = json_int(query, "offset", 0),
				 .limit = limit < MOST_ROWS ? limit : MOST_ROWS,
				 .rows = cJSON_CreateArray() };

	strv_split(&search.words, words, " \t\r\n");
	return search;
}

static bool has_word(const struct search *search, const char *text, const char *word)
{
	SCOPED(str) char *masked = text && search->has_mask ? masked_copy(text) : NULL;

	return text && strcasestr(masked ? masked : text, word);
}

/* Whether each word is in one of the texts, which may be NULL. */
static bool has_words(const struct search *search, const char *const *texts, size_t count)
{
	STRV_EACH(word, &search->words) {
		size_t at = 0;

		while (at < count && !has_word(search, texts[at], word))
			at++;
		if (at == count)
			return false;
	}
	return true;
}

/* Counts a match, and returns whether it is on the page that was asked for. */
static bool count_match(struct search *search)
{
	long position = search->matches++;

	return position >= search->offset && position < search->offset + search->limit;
}

static cJSON *finish_search(struct search *search, long total)
{
	cJSON *page = cJSON_CreateObject();

	json_set(page, "rows", search->rows);
	json_set_int(page, "offset", search->offset);
	json_set_int(page, "matches", search->matches);
	json_set_int(page, "total", total);
	strv_drop(&search->words);
	return page;
}

cJSON *page_clusters(const struct page_campaign *campaign, const cJSON *query)
{
	struct search search = search_of(query);
	const char *only = json_str(query, "only");

	ARRAY_EACH(cluster, campaign->clusters, campaign->cluster_count) {
		SCOPED(json) cJSON *row = search.words.count ? page_cluster_row(campaign, cluster) : NULL;
		const char *texts[] = { cluster->signature, json_str(row, "excerpt"), json_str(row, "example"),
					json_str(row, "owner"), json_str(row, "finding") };

		if ((str_equal(only, "new") && !cluster->new_tests) ||
		    (str_equal(only, "unowned") && json_str(cluster->json, "owner")))
			continue;
		if (has_words(&search, texts, ARRAY_LEN(texts)) && count_match(&search))
			cJSON_AddItemToArray(search.rows, page_cluster_row(campaign, cluster));
	}
	return finish_search(&search, (long)campaign->cluster_count);
}

struct test_search {
	struct search search;
	const struct page_campaign *campaign;
	const char *kind, *cluster;
	long suite; /* It is 0 for any, and -1 for a file that the campaign lacks. */
};

static bool is_of_kind(const struct page_test *test, const char *kind)
{
	if (!kind || str_equal(kind, "all"))
		return true;
	if (str_equal(kind, "unresolved"))
		return test->signature;
	if (str_equal(kind, "new"))
		return test->is_new;
	return str_equal(kind, "flaky") ? test->is_flaky : str_equal(kind, outcome_name(test->outcome));
}

static void offer_test(void *context, const struct page_test *test)
{
	struct test_search *wanted = context;
	const char *texts[] = { test->nodeid, test->message, test->signature };

	if ((wanted->suite && test->suite != wanted->suite) || !is_of_kind(test, wanted->kind) ||
	    (wanted->cluster && !page_is_shown_as(test->signature, wanted->cluster)))
		return;
	if (has_words(&wanted->search, texts, ARRAY_LEN(texts)) && count_match(&wanted->search))
		cJSON_AddItemToArray(wanted->search.rows, page_test_row(wanted->campaign, test->node));
}

static long suite_named(const struct page_campaign *campaign, const char *file)
{
	ARRAY_EACH(each, campaign->files, campaign->file_count)
		if (page_is_shown_as(each->path, file))
			return each->suite;
	return -1;
}

cJSON *page_tests(const struct page_campaign *campaign, const cJSON *query)
{
	const char *file = str_or(json_str(query, "file"), NULL);
	struct test_search wanted = { .search = search_of(query),
				      .campaign = campaign,
				      .kind = str_or(json_str(query, "outcome"), NULL),
				      .cluster = str_or(json_str(query, "cluster"), NULL),
				      .suite = file ? suite_named(campaign, file) : 0 };
	bool wants_only_failures = wanted.cluster || str_equal(wanted.kind, "unresolved") ||
				   str_equal(wanted.kind, "new") ||
				   (wanted.kind && outcome_is_unresolved(outcome_parse(wanted.kind)));
	struct tally tally = store_tally(campaign->source->store, campaign->source->scope);

	page_each_test(campaign, wants_only_failures ? NULL : store_skim_results, offer_test, &wanted);
	return finish_search(&wanted.search, tally.total + tally.nodes[OUTCOME_EXCLUDED]);
}
