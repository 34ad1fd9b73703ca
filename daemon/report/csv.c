/* One row per node. --from-file reads it back. */
#include <math.h>
#include <string.h>

#include "common/text.h"
#include "daemon/report/cases.h"
#include "daemon/report/report.h"
#include "daemon/store/notices.h"

struct writer {
	const struct report_source *source;
	struct output_stream *output_stream;
};

void csv_add_cell(struct buf *out, const char *text, char separator)
{
	SCOPED(buf) struct buf cell = { 0 };

	/* A spreadsheet would evaluate a cell that starts like a formula, even after blanks. */
	if (text && text[strspn(text, " ")] && strchr("=+-@", text[strspn(text, " ")]))
		buf_putc(&cell, '\'');
	text_add_printable(&cell, text, false);
	bool quoted = strpbrk(buf_str(&cell), "\",;");

	buf_puts(out, quoted ? "\"" : NULL);
	for (const char *at = buf_str(&cell); *at; at++)
		buf_add(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
	buf_printf(out, "%s%c", quoted ? "\"" : "", separator);
}

static void add_cells(const struct writer *writer, const struct result_row *row, const char *signature)
{
	struct buf *out = &writer->output_stream->text;
	SCOPED(str) char *message = text_first_line(row->message);

	csv_add_cell(out, row->nodeid, ',');
	csv_add_cell(out, outcome_name(row->outcome), ',');
	csv_add_cell(out, row->cause, ',');
	if (!isnan(row->duration))
		buf_printf(out, "%.3f", row->duration);
	buf_printf(out, ",%d,%s,%.0d,", row->attempts, row->flaky ? "true" : "false", row->run);
	csv_add_cell(out, signature, ',');
	csv_add_cell(out, message, '\n');
	output_stream_pause(writer->output_stream);
}

static bool add_test(void *context, const struct result_row *row)
{
	const struct writer *writer = context;
	SCOPED(str) char *signature =
		result_failure(row) ? signature_of(writer->source->signer, result_failure(row)) : NULL;
	struct result_row shown = row->provisional ? *row->provisional : *row;

	if (row->provisional) {
		shown.outcome = OUTCOME_PENDING;
		shown.cause = "provisional_failure";
	}
	add_cells(writer, &shown, signature);
	return true;
}

/* The row has no id, so that --from-file passes over it. */
static bool add_other_case(void *writer, const struct result_row *row)
{
	struct result_row shown = *row;

	shown.nodeid = NULL;
	shown.duration = NAN;
	add_cells(writer, &shown, NULL);
	return true;
}

void report_csv(const struct report_source *source, struct output_stream *out)
{
	struct writer writer = { .source = source, .output_stream = out };
	SCOPED(json) cJSON *failures = store_session_failures(source->store, source->scope);

	buf_puts(&out->text, "nodeid,outcome,cause,duration,attempts,flaky,run,signature,message\n");
	store_each_result(source->store, source->scope, 0, add_test, &writer);
	cases_each_other((struct other_cases){ .session_failures = failures,
					       .unfinished = json_str(source->status, "unfinished"),
					       .prefix = "" },
			 add_other_case, &writer);
}
