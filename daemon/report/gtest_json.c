/* The file that a GoogleTest program writes for --gtest_output=json. */
#include <math.h>

#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/report/requested.h"

struct figures {
	long tests, failures, disabled;
	double seconds;
};

/* The figures of a suite follow its tests, so that they need not be kept for all suites. */
struct writer {
	struct output_stream *out;
	char *suite;
	struct figures of_suite;
	struct short_text started;
};

static bool has_failed(const struct result_row *row)
{
	return outcome_is_unresolved(row->outcome);
}

static double seconds_of(const struct result_row *row)
{
	return isnan(row->duration) ? 0 : row->duration;
}

static void count(struct figures *figures, const struct result_row *row)
{
	figures->tests++;
	figures->failures += has_failed(row);
	figures->disabled += row->outcome == OUTCOME_EXCLUDED;
	figures->seconds += seconds_of(row);
}

static bool count_test(void *figures, const struct result_row *row)
{
	count(figures, row);
	return true;
}

static void add_figures(const struct writer *writer, const char *name, const struct figures *figures)
{
	struct buf *out = &writer->out->text;
	SCOPED(json) cJSON *quoted = cJSON_CreateString(name);

	buf_printf(out, "\"tests\": %ld, \"failures\": %ld, \"disabled\": %ld, \"errors\": 0, ", figures->tests,
		   figures->failures, figures->disabled);
	buf_printf(out, "\"timestamp\": \"%s\", \"time\": \"%.3fs\", \"name\": ", writer->started.text,
		   figures->seconds);
	json_print(out, quoted);
}

static void end_suite(const struct writer *writer)
{
	if (!writer->suite)
		return;
	buf_puts(&writer->out->text, "],\n");
	add_figures(writer, writer->suite, &writer->of_suite);
	buf_putc(&writer->out->text, '}');
}

static cJSON *describe(const struct writer *writer, const struct result_row *row)
{
	cJSON *test = cJSON_CreateObject();
	bool is_disabled = row->outcome == OUTCOME_EXCLUDED, is_pending = row->outcome == OUTCOME_PENDING;
	SCOPED(str) char *time = xasprintf("%.3fs", seconds_of(row));

	json_set_str(test, "name", gtest_name_of(row->nodeid));
	json_set_str(test, "status", is_disabled || is_pending ? "NOTRUN" : "RUN");
	json_set_str(test, "result",
		     is_disabled                                     ? "SUPPRESSED"
		     : is_pending || row->outcome == OUTCOME_SKIPPED ? "SKIPPED"
								     : "COMPLETED");
	json_set_str(test, "timestamp", writer->started.text);
	json_set_str(test, "time", time);
	json_set_str(test, "classname", writer->suite);
	if (row->outcome == OUTCOME_SKIPPED && str_or(row->message, NULL))
		json_set_str(json_push_object(json_array_at(test, "skipped")), "message", row->message);
	if (has_failed(row)) {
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
		writer->of_suite = (struct figures){ 0 };
	}
	SCOPED(json) cJSON *test = describe(writer, row);

	json_print(out, test);
	count(&writer->of_suite, row);
	output_stream_pause(writer->out);
	return true;
}

void requested_gtest_json(const struct requested_report *report, struct output_stream *out)
{
	struct writer writer = { .out = out, .started = format_rfc3339(floor(report->started)) };
	struct figures of_all = { 0 };

	requested_each_case(report, count_test, &of_all);
	buf_puts(&out->text, "{\n");
	add_figures(&writer, "AllTests", &of_all);
	buf_puts(&out->text, ",\n\"testsuites\": [");
	requested_each_case(report, add_test, &writer);
	end_suite(&writer);
	buf_puts(&out->text, "]}\n");
	free(writer.suite);
}
