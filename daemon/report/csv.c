/* One row per node. --from-file reads it back. */
#include <math.h>
#include <string.h>

#include "common/text.h"
#include "daemon/report/report.h"

struct writer {
	const struct report_source *source;
	struct outlet *outlet;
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

static bool add_row(void *context, const struct result_row *row)
{
	const struct writer *writer = context;
	struct buf *out = &writer->outlet->text;
	SCOPED(str) char *signature =
		outcome_is_unresolved(row->outcome) ? signature_of(writer->source->signer, row) : NULL;
	SCOPED(str) char *message = text_first_line(row->message);

	csv_add_cell(out, row->nodeid, ',');
	csv_add_cell(out, outcome_name(row->outcome), ',');
	csv_add_cell(out, row->cause, ',');
	if (!isnan(row->duration))
		buf_printf(out, "%.3f", row->duration);
	buf_printf(out, ",%d,%s,%.0d,", row->attempts, row->flaky ? "true" : "false", row->run);
	csv_add_cell(out, signature, ',');
	csv_add_cell(out, message, '\n');
	outlet_pause(writer->outlet);
	return true;
}

void report_csv(const struct report_source *source, struct outlet *out)
{
	buf_puts(&out->text, "nodeid,outcome,cause,duration,attempts,flaky,run,signature,message\n");
	store_each_result(source->store, source->scope, 0, add_row, &(struct writer){ source, out });
}
