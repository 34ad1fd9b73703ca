/* One file that works offline: the page, its style and its script, with the report as JSON for the script to draw. */
#include <math.h>
#include <string.h>

#include "common/embed.h"
#include "common/index.h"
#include "common/text.h"
#include "daemon/report/outline.h"
#include "daemon/report/prose.h"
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
	struct buf rows;
	struct string_index numbers; /* of the nodes */
	char (*histories)[MOST_EARLIER + 1];
	size_t count, column;
};

static bool note_past(void *context, const struct result_row *row)
{
	struct writer *writer = context;
	size_t *number = string_index_at(&writer->numbers, row->nodeid);

	if (!*number) {
		memset(ARRAY_PUSH(writer->histories, writer->count), ' ', MOST_EARLIER);
		*number = writer->count;
	}
	writer->histories[*number - 1][writer->column] = (char)('0' + row->outcome);
	return true;
}

/* The nights before it, or else the campaigns. Returns their ids and dates, oldest first. */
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
		store_each_result(source->store, (struct scope){ json_int(campaign, "id", 0), LATEST_VIEW }, 0,
				  note_past, writer);
		writer->column++;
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

/* [id, outcome, seconds, flaky, note, a digit for its outcome in each earlier campaign], and then 1 if the test has a
 * provisional failure. It is printed directly, since there are tens of thousands. */
static bool add_node(void *context, const struct result_row *row)
{
	struct writer *writer = context;
	SCOPED(str) char *text = result_failure(row) ? signature_of(writer->source->signer, result_failure(row))
						     : text_first_line(row->message);
	char note[LONGEST_NOTE];

	str_copy(note, sizeof note, text);
	buf_puts(&writer->rows, writer->rows.len ? ",[" : "[");
	add_string(&writer->rows, row->nodeid);
	buf_printf(&writer->rows, ",%d,%.3f,%d,", row->outcome, isnan(row->duration) ? -1 : row->duration, row->flaky);
	add_string(&writer->rows, note);
	size_t number = *string_index_at(&writer->numbers, row->nodeid);

	buf_printf(&writer->rows, ",\"%.*s\"%s]", (int)writer->column, number ? writer->histories[number - 1] : "",
		   row->provisional ? ",1" : "");
	return true;
}

// NOLINTNEXTLINE(misc-no-recursion): a fold holds no fold
static void render_prose(cJSON *blocks)
{
	JSON_EACH(block, blocks) {
		SCOPED(str) char *html =
			str_equal(json_str(block, "type"), "markdown") ? prose_to_html(json_str(block, "text")) : NULL;

		if (html)
			json_set_str(block, "text", html);
		render_prose(json_get(block, "blocks"));
	}
}

static void add_lost_nodes(struct writer *writer, const cJSON *model)
{
	JSON_EACH(nodeid, json_get(json_get(model, "baseline"), "lost")) {
		size_t number = *string_index_at(&writer->numbers, nodeid->valuestring);

		if (!number ||
		    store_find_node(writer->source->store, writer->source->scope.campaign, nodeid->valuestring))
			continue;
		buf_puts(&writer->rows, writer->rows.len ? ",[" : "[");
		add_string(&writer->rows, nodeid->valuestring);
		buf_printf(&writer->rows, ",\"%.*s\"]", (int)writer->column, writer->histories[number - 1]);
	}
}

static void add_part(const struct report_source *source, cJSON *model, bool is_part, struct buf *data)
{
	SCOPED(json) cJSON *outline = outline_of(model, is_part);
	struct writer writer = { .source = source };

	JSON_EACH(run, json_get(model, "runs")) {
		struct scope scope = { source->scope.campaign, (int)json_int(run, "run", 1) };

		json_set(run, "batches", store_batches(source->store, scope));
		json_set(run, "progress", store_progress(source->store, scope));
	}
	json_remove(model, "clusters"); /* the outline has these */
	json_remove(model, "provisional_clusters");
	json_remove(model, "notes");
	json_remove(model, "resolved");
	json_set(model, "earlier", read_history(&writer, json_str(json_get(model, "series"), "name")));
	render_prose(outline);
	store_each_result(source->store, source->scope, 0, add_node, &writer);
	buf_puts(data, "{\"model\":");
	json_print(data, model);
	buf_puts(data, ",\"outline\":");
	json_print(data, outline);
	buf_printf(data, ",\"nodes\":[%s]", buf_str(&writer.rows));
	buf_truncate(&writer.rows, 0);
	add_lost_nodes(&writer, model);
	buf_printf(data, ",\"gone\":[%s]}", buf_str(&writer.rows));
	buf_drop(&writer.rows);
	string_index_drop(&writer.numbers);
	free(writer.histories);
}

/* Inside a script element, only '<' can end the data. */
static void add_data(const char *at, struct buf *out)
{
	while (*at) {
		size_t plain = strcspn(at, "<");

		buf_add(out, at, plain);
		buf_puts(out, at[plain] ? "\\u003c" : NULL);
		at += plain + (at[plain] != '\0');
	}
}

static void write_page(const cJSON *opening, const char *parts, struct buf *out)
{
	SCOPED(str) char *blocks = json_text(opening);
	SCOPED(str) char *data = xasprintf("{\"opening\":%s,\"parts\":[%s]}", blocks, parts);
	const char *page = PAGE_HTML;

	for (const char *mark; (mark = strstr(page, "{{")); page = strstr(mark, "}}") + 2) {
		buf_add(out, page, (size_t)(mark - page));
		if (str_starts(mark, "{{data}}"))
			add_data(data, out);
		else
			buf_puts(out, str_starts(mark, "{{style}}") ? PAGE_CSS : PAGE_JS);
	}
	buf_puts(out, page);
}

void report_html(struct report_source common, const cJSON *statuses, struct buf *out)
{
	SCOPED(json) cJSON *models = cJSON_CreateArray();
	SCOPED(buf) struct buf parts = { 0 };
	bool has_parts = json_first(statuses)->next;

	JSON_EACH(status, statuses) {
		struct report_source source = report_source_for(common, status);
		cJSON *model = report_model(&source);

		cJSON_AddItemToArray(models, model);
		buf_puts(&parts, parts.len ? "," : NULL);
		add_part(&source, model, has_parts, &parts);
	}
	SCOPED(json) cJSON *opening = has_parts ? outline_of_several(models) : cJSON_CreateArray();

	write_page(opening, buf_str(&parts), out);
}

void html_of_outline(const cJSON *outline, struct buf *out)
{
	write_page(outline, "", out);
}
