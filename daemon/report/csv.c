/* The report as CSV, with a row for each test. --from-file reads it back. */
#include "daemon/report/cases.h"
#include "daemon/report/report.h"

struct writer {
	const struct report_source *source;
	struct output_stream *out;
};

void csv_add_cell(struct buf *out, const char *text, char separator)
{
	SCOPED(buf) struct buf cell = { 0 };

	/* A spreadsheet would evaluate a cell that starts like a formula, even after blanks. */
	if (text && text[strspn(text, " ")] && strchr("=+-@", text[strspn(text, " ")]))
		buf_putc(&cell, '\'');
	text_add_printable(&cell, text, false);
	if (strpbrk(buf_str(&cell), "\",;")) {
		buf_putc(out, '"');
		for (char *rest = cell.data; rest;) {
			buf_puts(out, strsep(&rest, "\""));
			buf_puts(out, rest ? "\"\"" : "\"");
		}
	} else {
		buf_puts(out, cell.data);
	}
	buf_putc(out, separator);
}

static void add_cells(const struct writer *writer, const struct result_row *row, const char *signature)
{
	struct buf *out = &writer->out->text;
	SCOPED(str) char *message = text_first_line(row->message);

	csv_add_cell(out, row->nodeid, ',');
	csv_add_cell(out, outcome_name(row->outcome), ',');
	csv_add_cell(out, row->cause, ',');
	if (!isnan(row->duration))
		buf_printf(out, "%.3f", row->duration);
	buf_printf(out, ",%d,%s,%.0d,", row->attempts, row->flaky ? "true" : "false", row->run);
	csv_add_cell(out, signature, ',');
	csv_add_cell(out, message, '\n');
	output_stream_flush_if_full(writer->out);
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
	struct writer writer = { .source = source, .out = out };
	struct cases cases = { .store = source->store,
			       .scope = source->scope,
			       .unfinished = json_str(source->status, "unfinished"),
			       .prefix = "" };

	buf_puts(&out->text, "nodeid,outcome,cause,duration,attempts,flaky,run,signature,message\n");
	store_each_result(source->store, source->scope, 0, add_test, &writer);
	cases_each_other(&cases, add_other_case, &writer);
}
