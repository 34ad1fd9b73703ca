/* The report as one file that works offline: the page, its style, and a script that draws the embedded JSON. */
#include "common/embed.h"
#include "common/index.h"
#include "daemon/report/markdown.h"
#include "daemon/report/outline.h"
#include "daemon/report/report.h"
#include "daemon/store/journal.h"
#include "daemon/store/runs.h"
#include "daemon/store/series.h"

EMBED_FILE(PAGE_HTML, "daemon/report/page.html");
EMBED_FILE(PAGE_CSS, "daemon/report/page.css");
EMBED_FILE(PAGE_JS, "daemon/report/page.js");

enum { LONGEST_NOTE = 256, MOST_EARLIER = 14 };

struct writer {
	const struct report_source *source;
	struct buf *out;

	/* A test's history has a digit for its outcome in each earlier campaign, or a space if it was not there. */
	char (*histories)[MOST_EARLIER + 1];
	size_t count;
	struct string_index positions; /* Of the histories by id, counted from 1. */
	int campaigns_read;
};

static bool add_to_history(void *context, const struct result_row *row)
{
	struct writer *writer = context;
	size_t *position = string_index_at(&writer->positions, row->nodeid);

	if (!*position) {
		memset(ARRAY_PUSH(writer->histories, writer->count), ' ', MOST_EARLIER);
		*position = writer->count;
	}
	writer->histories[*position - 1][writer->campaigns_read] = (char)('0' + row->outcome);
	return true;
}

/* Returns NULL if no earlier campaign had the test. */
static const char *history_of(const struct writer *writer, const char *nodeid)
{
	size_t position = string_index_get(&writer->positions, nodeid);

	return position ? writer->histories[position - 1] : NULL;
}

/* Reads the earlier nights of the series or, without one, the earlier campaigns. Returns them, oldest first. */
static cJSON *read_history(struct writer *writer, const char *series)
{
	const struct report_source *source = writer->source;
	cJSON *earlier = series ? store_nights(source->store, series) : store_campaigns(source->store);

	while (json_first(earlier) && json_int(earlier->child->prev, "id", 0) >= source->scope.campaign)
		cJSON_Delete(cJSON_DetachItemViaPointer(earlier, earlier->child->prev));
	for (int count = cJSON_GetArraySize(earlier); count > MOST_EARLIER; count--)
		cJSON_DeleteItemFromArray(earlier, 0);
	JSON_EACH(campaign, earlier) {
		json_remove(campaign, "token");
		store_each_result(source->store, (struct scope){ .campaign = json_int(campaign, "id", 0) }, 0,
				  add_to_history, writer);
		writer->campaigns_read++;
	}
	return earlier;
}

static void add_string(struct buf *out, const char *text)
{
	SCOPED(buf) struct buf printable = { 0 };

	text_add_printable(&printable, text, false);
	SCOPED(json) cJSON *value = cJSON_CreateStringReference(buf_str(&printable));

	json_print(out, value);
}

/* Rows are printed without cJSON objects, since there may be tens of thousands. */
static void begin_row(struct buf *out, const char *nodeid)
{
	buf_puts(out, out->data[out->len - 1] == '[' ? "[" : ",[");
	add_string(out, nodeid);
}

/* The row is [id, outcome, seconds, flaky, note, history], with a 1 after these if the failure is provisional. */
static bool add_test(void *context, const struct result_row *row)
{
	struct writer *writer = context;
	SCOPED(str) char *text = result_failure(row) ? signature_of(writer->source->signer, result_failure(row))
						     : text_first_line(row->message);
	char note[LONGEST_NOTE];

	str_copy(note, sizeof note, text);
	begin_row(writer->out, row->nodeid);
	buf_printf(writer->out, ",%d,%.3f,%d,", row->outcome, isnan(row->duration) ? -1 : row->duration, row->flaky);
	add_string(writer->out, note);
	buf_printf(writer->out, ",\"%.*s\"%s]", writer->campaigns_read, str_or(history_of(writer, row->nodeid), ""),
		   row->provisional ? ",1" : "");
	return true;
}

// NOLINTNEXTLINE(misc-no-recursion): a fold holds no fold
static void render_notes(cJSON *blocks)
{
	JSON_EACH(block, blocks) {
		if (str_equal(json_str(block, "type"), "markdown")) {
			SCOPED(str) char *html = note_to_html(json_str(block, "text"));

			json_set_str(block, "text", html);
		}
		render_notes(json_get(block, "blocks"));
	}
}

/* Adds [id, history] for each test that passed in the baseline and no longer exists. */
static void add_gone_tests(const struct writer *writer, const cJSON *model)
{
	JSON_EACH(lost, json_get(json_get(model, "baseline"), "lost")) {
		const char *history = history_of(writer, lost->valuestring);

		if (!history ||
		    store_find_node(writer->source->store, writer->source->scope.campaign, lost->valuestring))
			continue;
		begin_row(writer->out, lost->valuestring);
		buf_printf(writer->out, ",\"%.*s\"]", writer->campaigns_read, history);
	}
}

/* Prints all that page.js needs to draw one campaign. */
static void add_part(const struct report_source *source, cJSON *model, bool is_part, struct buf *out)
{
	SCOPED(json) cJSON *outline = cJSON_CreateArray();
	struct writer writer = { .source = source, .out = out };

	outline_add_campaign(outline, model, is_part);
	render_notes(outline);
	JSON_EACH(run, json_get(model, "runs")) {
		struct scope scope = { .campaign = source->scope.campaign, .run = (int)json_int(run, "run", 1) };

		json_set(run, "batches", store_batches(source->store, scope));
		json_set(run, "progress", store_progress(source->store, scope));
	}
	/* These are large, and the outline already has what the page shows of them. */
	json_remove(model, "clusters");
	json_remove(model, "provisional_clusters");
	json_remove(model, "notes");
	json_remove(model, "resolved");
	json_remove(model, "not_run_tests");
	json_set(model, "earlier", read_history(&writer, json_str(json_get(model, "series"), "name")));
	buf_puts(out, "{\"model\":");
	json_print(out, model);
	buf_puts(out, ",\"outline\":");
	json_print(out, outline);
	buf_puts(out, ",\"nodes\":[");
	store_each_result(source->store, source->scope, 0, add_test, &writer);
	buf_puts(out, "],\"gone\":[");
	add_gone_tests(&writer, model);
	buf_puts(out, "]}");
	string_index_drop(&writer.positions);
	free(writer.histories);
}

static void write_page(const cJSON *opening, const char *parts, struct buf *out)
{
	SCOPED(str) char *blocks = json_text(opening);
	SCOPED(str) char *data = xasprintf("{\"opening\":%s,\"parts\":[%s]}", blocks, parts);
	const char *page = PAGE_HTML;

	for (const char *mark; (mark = strstr(page, "{{")); page = strstr(mark, "}}") + 2) {
		buf_add(out, page, (size_t)(mark - page));
		if (!str_starts(mark, "{{data}}")) {
			buf_puts(out, str_starts(mark, "{{style}}") ? PAGE_CSS : PAGE_JS);
			continue;
		}
		/* Inside a script element only '<' can end the data, so it alone is escaped. */
		for (char *rest = data; rest;) {
			buf_puts(out, strsep(&rest, "<"));
			buf_puts(out, rest ? "\\u003c" : "");
		}
	}
	buf_puts(out, page);
}

void report_html(struct report_source common, const cJSON *statuses, struct buf *out)
{
	SCOPED(json) cJSON *models = cJSON_CreateArray();
	SCOPED(buf) struct buf parts = { 0 };

	JSON_EACH(status, statuses) {
		struct report_source source = report_source_for(common, status);
		cJSON *model = report_model(&source);

		cJSON_AddItemToArray(models, model);
		add_part(&source, model, cJSON_GetArraySize(statuses) > 1, &parts);
		buf_puts(&parts, status->next ? "," : "");
	}
	SCOPED(json) cJSON *opening = outline_of_several(models);

	write_page(opening, buf_str(&parts), out);
}

void html_of_outline(const cJSON *outline, struct buf *out)
{
	write_page(outline, "", out);
}
