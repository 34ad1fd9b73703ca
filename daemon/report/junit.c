/* JUnit XML in the form of Jenkins' junit-10.xsd, with pytest's spelling of class names. */
#include <math.h>

#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/report/cases.h"
#include "daemon/report/junit_parts.h"
#include "daemon/report/report.h"
#include "daemon/store/notices.h"

struct figures {
	long tests, failures, errors, skipped;
	double seconds;
};

/* It goes through the results twice, since the figures of a suite come before its cases. */
struct writer {
	const struct report_source *source;
	struct output_stream *out;
	char *file;
	struct figures *suites, of_all;
	size_t suite_count, begun;
};

static void add_figures(struct buf *out, const struct figures *figures)
{
	buf_printf(out, " tests=\"%ld\" failures=\"%ld\" errors=\"%ld\" time=\"%.3f\"", figures->tests,
		   figures->failures, figures->errors, figures->seconds);
}

static void add_result(struct buf *out, const struct result_row *row)
{
	const char *element = row->outcome == OUTCOME_FAILED        ? "failure"
			      : outcome_is_unresolved(row->outcome) ? "error"
								    : "skipped";
	const char *type = row->outcome == OUTCOME_XFAILED                ? "pytest.xfail"
			   : row->outcome == OUTCOME_SKIPPED              ? "pytest.skip"
			   : row->outcome == OUTCOME_FAILED && row->cause ? row->cause
									  : outcome_name(row->outcome);

	if (row->outcome == OUTCOME_PASSED)
		return;
	buf_printf(out, "<%s", element);
	xml_add_attribute(out, "type", type);
	xml_add_attribute(out, "message", row->outcome == OUTCOME_PENDING ? "not run yet" : row->message);
	buf_putc(out, '>');
	xml_add_text(out, row->traceback, false);
	buf_printf(out, "</%s>", element);
}

static void count(struct figures *figures, const struct result_row *row)
{
	figures->tests++;
	figures->failures += row->outcome == OUTCOME_FAILED;
	figures->errors += row->outcome != OUTCOME_FAILED && outcome_is_unresolved(row->outcome);
	figures->skipped += row->outcome != OUTCOME_PASSED && !outcome_is_unresolved(row->outcome);
	figures->seconds += isnan(row->duration) ? 0 : row->duration;
}

static bool begins_suite(struct writer *writer, const struct result_row *row)
{
	SCOPED(str) char *file = nodeid_file(row->nodeid);
	bool is_new = !str_equal(file, writer->file);

	str_assign(&writer->file, file);
	return is_new;
}

static bool count_case(void *context, const struct result_row *row)
{
	struct writer *writer = context;

	if (row->outcome == OUTCOME_EXCLUDED)
		return true;
	count(begins_suite(writer, row) ? ARRAY_PUSH(writer->suites, writer->suite_count)
					: &writer->suites[writer->suite_count - 1],
	      row);
	count(&writer->of_all, row);
	return true;
}

static bool add_case(void *context, const struct result_row *row)
{
	struct writer *writer = context;
	struct buf *out = &writer->out->text;

	if (row->outcome == OUTCOME_EXCLUDED)
		return true;
	if (begins_suite(writer, row) && writer->begun < writer->suite_count) {
		const struct figures *figures = &writer->suites[writer->begun];

		buf_puts(out, writer->begun++ ? "</testsuite>\n<testsuite" : "<testsuite");
		xml_add_attribute(out, "name", writer->file);
		add_figures(out, figures);
		buf_printf(out, " skipped=\"%ld\">\n", figures->skipped);
	}
	buf_puts(out, "<testcase");
	junit_add_names(out, row->nodeid, NULL);
	buf_printf(out, " time=\"%.3f\">", isnan(row->duration) ? 0 : row->duration);
	add_result(out, row);
	if (row->attempts > 1)
		junit_add_earlier_attempts(out, writer->source->store, writer->source->scope.campaign, row);
	xml_add_element(out, "system-out", row->output);
	buf_puts(out, "</testcase>\n");
	output_stream_pause(writer->out);
	return true;
}

static void visit_cases(struct writer *writer, result_visitor *visit)
{
	const struct report_source *source = writer->source;
	SCOPED(json) cJSON *failures = store_session_failures(source->store, source->scope);

	cases_each_test(source->store, source->scope, visit, writer);
	cases_each_other((struct other_cases){ .session_failures = failures,
					       .unfinished = json_str(source->status, "unfinished"),
					       .prefix = "pytest::" },
			 visit, writer);
	str_assign(&writer->file, NULL);
}

void report_junit(const struct report_source *source, struct output_stream *out)
{
	struct writer writer = { .source = source, .out = out };
	SCOPED(str) char *name = xasprintf("campaign %ld", source->scope.campaign);

	visit_cases(&writer, count_case);
	buf_puts(&out->text, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites");
	xml_add_attribute(&out->text, "name", str_or(json_str(source->status, "name"), name));
	add_figures(&out->text, &writer.of_all);
	buf_puts(&out->text, ">\n");
	visit_cases(&writer, add_case);
	buf_puts(&out->text, writer.begun ? "</testsuite>\n</testsuites>\n" : "</testsuites>\n");
	free(writer.suites);
}
