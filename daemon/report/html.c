/* The report as one file that works offline: the page, and its answers as parts that page/file_source.js unpacks. */
#include "daemon/report/markdown.h"
#include "daemon/report/outline.h"
#include "daemon/report/page_answers.h"
#include "daemon/report/page_text.h"
#include "daemon/report/parity.h"
#include "daemon/store/journal.h"

/* The first is what the details of tests may add to a file. To show one test, a browser unpacks about the second. */
enum { MOST_DETAIL_MEGABYTES = 32, BYTES_OF_A_PART = 256 << 10 };

struct packer {
	struct page_campaign campaign;
	char *key;
	struct buf *data;

	size_t detail_bytes, most_detail_bytes;
	struct buf open_part;           /* The details that are not packed yet. */
	size_t parts;                   /* How many parts of details have been begun. */
	struct string_index part_by_id; /* Counted from 1. */
	long failures_packed;

	struct buf rows;
	struct string_index file_positions; /* By name. */
};

static void packer_drop(struct packer *packer)
{
	page_campaign_drop(&packer->campaign);
	free(packer->key);
	buf_drop(&packer->open_part);
	buf_drop(&packer->rows);
	string_index_drop(&packer->part_by_id);
	string_index_drop(&packer->file_positions);
}

/* Frees the answer. `key` is NULL if the answer is about no campaign. */
static void add_answer(struct buf *data, const char *key, const char *ask, cJSON *answer)
{
	SCOPED(str) char *name = xasprintf("%s%s%s", str_or(key, ""), key ? "/" : "", ask);
	SCOPED(buf) struct buf json = { 0 };

	json_print(&json, answer);
	cJSON_Delete(answer);
	page_add_part(data, name, &json);
}

/* Long arrays are printed one element at a time, so that they are never in memory as cJSON. This frees the element. */
static void add_element(struct buf *array, cJSON *element)
{
	buf_putc(array, array->len ? ',' : '[');
	json_print(array, element);
	cJSON_Delete(element);
}

static void add_array(const struct packer *packer, const char *ask, struct buf *array)
{
	SCOPED(str) char *name = xasprintf("%s/%s", packer->key, ask);

	buf_puts(array, array->len ? "]" : "[]");
	page_add_part(packer->data, name, array);
	buf_truncate(array, 0);
}

static void close_details(struct packer *packer)
{
	SCOPED(str) char *ask = xasprintf("details/%zu", packer->parts);
	size_t before = packer->data->len;

	if (packer->open_part.len)
		add_array(packer, ask, &packer->open_part);
	packer->detail_bytes += packer->data->len - before;
}

static void add_details(struct packer *packer, const char *nodeid)
{
	const struct report_source *source = packer->campaign.source;

	if (!nodeid || packer->detail_bytes >= packer->most_detail_bytes ||
	    string_index_get(&packer->part_by_id, nodeid))
		return;
	cJSON *test = page_test(&packer->campaign, store_find_node(source->store, source->scope.campaign, nodeid));

	if (!test)
		return;
	packer->parts += !packer->open_part.len;
	packer->failures_packed += json_str(test, "signature") != NULL;
	*string_index_at(&packer->part_by_id, nodeid) = packer->parts;
	add_element(&packer->open_part, test);
	if (packer->open_part.len >= BYTES_OF_A_PART)
		close_details(packer);
}

static void add_details_of_failure(void *packer, const struct page_test *test)
{
	add_details(packer, test->nodeid);
}

/* The order says what a full file keeps: an example of each cluster, the new failures, the others, and the rest. */
static void add_all_details(struct packer *packer, const cJSON *model, const cJSON *reruns)
{
	const struct page_campaign *campaign = &packer->campaign;
	const cJSON *lists[] = { campaign->notes, campaign->corrections, json_get(model, "flaky"),
				 json_get(model, "crashed_ranks") };

	ARRAY_EACH(cluster, campaign->clusters, campaign->cluster_count)
		add_details(packer, json_str(json_get(cluster->json, "example"), "nodeid"));
	page_each_test(campaign, NULL, add_details_of_failure, packer);
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		JSON_EACH(entry, lists[i])
			add_details(packer, json_str(entry, "nodeid"));
	JSON_EACH(rerun, json_get(reruns, "reruns"))
		JSON_EACH(test, json_get(rerun, "fixed"))
			add_details(packer, json_str(test, "nodeid"));
	close_details(packer);
}

static void add_string(struct buf *out, const char *text)
{
	SCOPED(json) cJSON *value = cJSON_CreateStringReference(text);

	json_print(out, value);
}

/* Writes a PackedTest of file_source.js. It ends where the rest would only have defaults, as for most passes. */
static void add_row(void *context, const struct page_test *test)
{
	struct packer *packer = context;
	const struct page_campaign *campaign = &packer->campaign;
	struct buf *rows = &packer->rows;
	size_t part = string_index_get(&packer->part_by_id, test->nodeid);

	buf_puts(rows, rows->len ? ",[" : "[[");
	add_string(rows, test->nodeid);
	buf_printf(rows, ",%zu,%d,", string_index_get(&packer->file_positions, page_file_of(campaign, test->suite)),
		   test->outcome);
	buf_printf(rows, isfinite(test->duration) ? "%.10g" : "null", round(1000 * test->duration) / 1000);
	if (*test->message || test->is_flaky || part || test->signature) {
		SCOPED(str) char *message = page_row_message(test->message);

		buf_putc(rows, ',');
		add_string(rows, message);
		buf_printf(rows, ",%s,%zu", test->is_flaky ? "true" : "false", part);
	}
	if (test->signature)
		buf_printf(rows, ",%zu,%s", string_index_get(&campaign->cluster_positions, test->signature) - 1,
			   test->is_provisional ? "true" : "false");
	if (test->change)
		buf_printf(rows, ",\"%s\"", test->change);
	buf_putc(rows, ']');
}

static void add_lists(struct packer *packer)
{
	const struct page_campaign *campaign = &packer->campaign;
	cJSON *files = page_files(campaign->source);
	size_t position = 0;

	JSON_EACH(file, json_get(files, "files"))
		*string_index_at(&packer->file_positions, json_str(file, "file")) = position++;
	add_answer(packer->data, packer->key, "files", files);
	ARRAY_EACH(cluster, campaign->clusters, campaign->cluster_count)
		add_element(&packer->rows, page_cluster(campaign, cluster));
	add_array(packer, "clusters", &packer->rows);
	page_each_test(campaign, page_read_results, add_row, packer);
	add_array(packer, "tests", &packer->rows);
}

static cJSON *overview_of(const struct packer *packer)
{
	long all = (long)packer->campaign.failure_count;
	cJSON *overview = page_overview(&packer->campaign);
	SCOPED(str) char *sentence = xasprintf(
		"This file has no room for the attempts and output of %ld of the %ld failures: details stop at %d MB. "
		"`campaign web` and `campaign show` have them all.",
		all - packer->failures_packed, all, MOST_DETAIL_MEGABYTES);

	json_set_str(overview, "left_out", packer->failures_packed < all ? sentence : NULL);
	return overview;
}

/* `campaigns` is how many share the file. The campaign's blocks are appended to `text` as Markdown. */
static void add_campaign(const struct report_source *source, int campaigns, struct buf *data, struct buf *text)
{
	SCOPED(json) cJSON *model = report_model(source);
	SCOPED(json) cJSON *outline = cJSON_CreateArray();
	SCOPED(packer) struct packer packer = { .key = page_key(source->scope),
						.data = data,
						.most_detail_bytes =
							(size_t)MOST_DETAIL_MEGABYTES * 1000000 / campaigns };
	cJSON *reruns = page_reruns(source);

	outline_add_campaign(outline, model, campaigns > 1);
	markdown_of_outline(outline, text);
	buf_putc(text, '\n');
	page_campaign_read(&packer.campaign, source, PAGE_CLUSTERS, model);
	add_all_details(&packer, model, reruns);
	add_lists(&packer);
	add_answer(data, packer.key, "overview", overview_of(&packer));
	add_answer(data, packer.key, "series", page_series(source));
	add_answer(data, packer.key, "reruns", reruns);
	add_answer(data, packer.key, "runs", page_runs(source));
	add_answer(data, packer.key, "report", page_report(outline));
}

void report_html(struct report_source common, const cJSON *statuses, struct buf *out)
{
	SCOPED(buf) struct buf data = { 0 };
	SCOPED(buf) struct buf text = { 0 };

	add_answer(&data, NULL, "campaigns", page_campaigns(common.store, statuses));
	JSON_EACH(status, statuses) {
		struct report_source source = report_source_for(common, status);

		add_campaign(&source, cJSON_GetArraySize(statuses), &data, &text);
	}
	page_add_plain_text(&data, &text);
	page_write(data.data, out);
}

void parity_html(const cJSON *parity, struct buf *out)
{
	SCOPED(json) cJSON *outline = parity_outline(parity);
	SCOPED(buf) struct buf data = { 0 };
	SCOPED(buf) struct buf text = { 0 };
	cJSON *campaigns = page_campaigns(NULL, NULL);

	json_set_bool(campaigns, "has_parity", true);
	add_answer(&data, NULL, "campaigns", campaigns);
	add_answer(&data, NULL, "parity", page_parity(parity));
	markdown_of_outline(outline, &text);
	page_add_plain_text(&data, &text);
	page_write(data.data, out);
}
