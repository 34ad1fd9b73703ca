/* One file that works offline: the page, its style and its script, with the report as JSON for the script to draw. */
#include <math.h>
#include <string.h>

#include "common/embed.h"
#include "common/text.h"
#include "daemon/report/outline.h"
#include "daemon/report/report.h"
#include "daemon/store/runs.h"

EMBED_FILE(PAGE_HTML, "daemon/report/page.html");
EMBED_FILE(PAGE_CSS, "daemon/report/page.css");
EMBED_FILE(PAGE_JS, "daemon/report/page.js");

enum { LONGEST_NOTE = 200 };

struct writer {
	const struct report_source *source;
	struct buf rows;
};

static void add_string(struct buf *out, const char *text)
{
	SCOPED(buf) struct buf printable = { 0 };

	text_add_printable(&printable, text, false);
	SCOPED(json) cJSON *value = cJSON_CreateStringReference(buf_str(&printable));

	json_print(out, value);
}

/* [id, outcome, seconds, flaky, note], printed directly: there are tens of thousands. */
static bool add_node(void *context, const struct result_row *row)
{
	struct writer *writer = context;
	SCOPED(str) char *text = outcome_is_unresolved(row->outcome) ? signature_of(writer->source->signer, row)
								     : text_first_line(row->message);
	char note[LONGEST_NOTE];

	str_copy(note, sizeof note, text);
	buf_puts(&writer->rows, writer->rows.len ? ",[" : "[");
	add_string(&writer->rows, row->nodeid);
	buf_printf(&writer->rows, ",%d,%.3f,%d,", row->outcome, isnan(row->duration) ? -1 : row->duration, row->flaky);
	add_string(&writer->rows, note);
	buf_putc(&writer->rows, ']');
	return true;
}

static void add_data(const struct report_source *source, struct buf *out)
{
	SCOPED(json) cJSON *model = report_model(source);
	SCOPED(json) cJSON *outline = outline_of(model);
	SCOPED(buf) struct buf data = { 0 };
	struct writer writer = { source };

	JSON_EACH(run, json_get(model, "runs")) {
		struct scope scope = { source->scope.campaign, (int)json_int(run, "run", 1) };

		json_set(run, "batches", store_batches(source->store, scope));
		json_set(run, "progress", store_progress(source->store, scope));
	}
	json_remove(model, "clusters"); /* the outline has them */
	store_each_result(source->store, source->scope, 0, add_node, &writer);
	buf_puts(&data, "{\"model\":");
	json_print(&data, model);
	buf_puts(&data, ",\"outline\":");
	json_print(&data, outline);
	buf_printf(&data, ",\"nodes\":[%s]}", buf_str(&writer.rows));
	buf_drop(&writer.rows);
	/* Inside a script element, only '<' can end the data. */
	for (const char *at = data.data; *at;) {
		size_t plain = strcspn(at, "<");

		buf_add(out, at, plain);
		buf_puts(out, at[plain] ? "\\u003c" : NULL);
		at += plain + (at[plain] != '\0');
	}
}

void report_html(const struct report_source *source, struct buf *out)
{
	const char *page = PAGE_HTML;

	for (const char *mark; (mark = strstr(page, "{{")); page = strstr(mark, "}}") + 2) {
		buf_add(out, page, (size_t)(mark - page));
		if (str_starts(mark, "{{data}}"))
			add_data(source, out);
		else
			buf_puts(out, str_starts(mark, "{{style}}") ? PAGE_CSS : PAGE_JS);
	}
	buf_puts(out, page);
}
