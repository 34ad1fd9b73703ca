/* The file that a GoogleTest program writes for --gtest_output=json. */
#include "common/timefmt.h"
#include "daemon/report/cases.h"

/* The totals of a suite are written after its tests, so that they need not be kept for all suites. */
struct writer {
	struct cases cases;
	struct output_stream *out;
	char *suite;
	struct case_totals all, of_suite;
	struct short_text started;
};

static bool count_test(void *context, const struct result_row *row)
{
	struct writer *writer = context;

	case_count(&writer->all, &writer->cases, row);
	return true;
}

static void add_totals(const struct writer *writer, const char *name, const struct case_totals *totals)
{
	struct buf *out = &writer->out->text;
	SCOPED(json) cJSON *quoted = cJSON_CreateString(name);

	buf_printf(out, "\"tests\": %ld, \"failures\": %ld, \"disabled\": %ld, \"errors\": 0, ", totals->tests,
		   totals->of_kind[CASE_FAILURE], totals->of_kind[CASE_DISABLED]);
	buf_printf(out, "\"timestamp\": \"%s\", \"time\": \"%.3fs\", \"name\": ", writer->started.text,
		   totals->seconds);
	json_print(out, quoted);
}

static void end_suite(const struct writer *writer)
{
	if (!writer->suite)
		return;
	buf_puts(&writer->out->text, "],\n");
	add_totals(writer, writer->suite, &writer->of_suite);
	buf_putc(&writer->out->text, '}');
}

static cJSON *describe(const struct writer *writer, const struct result_row *row)
{
	cJSON *test = cJSON_CreateObject();
	bool is_disabled = row->outcome == OUTCOME_EXCLUDED, was_not_run = case_was_not_run(row);
	const char *result = was_not_run || row->outcome == OUTCOME_SKIPPED ? "SKIPPED" : "COMPLETED";
	SCOPED(str) char *time = xasprintf("%.3fs", case_seconds(row));

	json_set_str(test, "name", gtest_name_of(row->nodeid));
	json_set_str(test, "status", is_disabled || was_not_run ? "NOTRUN" : "RUN");
	json_set_str(test, "result", is_disabled ? "SUPPRESSED" : result);
	json_set_str(test, "timestamp", writer->started.text);
	json_set_str(test, "time", time);
	json_set_str(test, "classname", writer->suite);
	if (row->outcome == OUTCOME_SKIPPED && str_or(row->message, NULL))
		json_set_str(json_push_object(json_array_at(test, "skipped")), "message", row->message);
	if (outcome_is_unresolved(row->outcome)) {
		cJSON *failure = json_push_object(json_array_at(test, "failures"));

		json_set_str(failure, "failure", str_or(row->traceback, str_or(row->message, "")));
		json_set_str(failure, "type", "");
	}
	return test;
}

static bool add_test(void *context, const struct result_row *row)
{
	struct writer *writer = context;
	struct buf *out = &writer->out->text;
	SCOPED(str) char *suite = gtest_suite_of(row->nodeid);
	bool begins_suite = !str_equal(suite, writer->suite);

	if (begins_suite)
		end_suite(writer);
	buf_puts(out, writer->suite ? ",\n" : "\n");
	if (begins_suite) {
		buf_puts(out, "{\"testsuite\":[\n");
		str_assign(&writer->suite, suite);
		writer->of_suite = (struct case_totals){ 0 };
	}
	SCOPED(json) cJSON *test = describe(writer, row);

	json_print(out, test);
	case_count(&writer->of_suite, &writer->cases, row);
	output_stream_flush_if_full(writer->out);
	return true;
}

void requested_gtest_json(const struct requested_report *report, struct output_stream *out)
{
	struct writer writer = { .cases = cases_of_request(report),
				 .out = out,
				 .started = format_rfc3339(floor(report->started)) };

	cases_each(&writer.cases, count_test, &writer);
	buf_puts(&out->text, "{\n");
	add_totals(&writer, "AllTests", &writer.all);
	buf_puts(&out->text, ",\n\"testsuites\": [");
	cases_each(&writer.cases, add_test, &writer);
	end_suite(&writer);
	buf_puts(&out->text, "]}\n");
	free(writer.suite);
}
