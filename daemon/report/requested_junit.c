/* JUnit XML as pytest's --junitxml, GoogleTest's --gtest_output=xml and ctest's --output-junit lay it out. */
#include <limits.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/report/junit_parts.h"
#include "daemon/report/recorded_properties.h"
#include "daemon/report/requested.h"
#include "daemon/store/runs.h"

enum mark { MARK_PASSED, MARK_FAILURE, MARK_ERROR, MARK_SKIPPED, MARK_DISABLED, MARK_COUNT };

struct figures {
	long tests, marked[MARK_COUNT];
	double seconds;
};

/* It goes through the results twice, since the figures of a suite come before its cases. */
struct writer {
	const struct requested_report *report;
	struct output_stream *out;
	cJSON *origins;
	struct recorded_properties recorded;
	struct figures of_all;

	/* Only GoogleTest's file has more than one suite. */
	char *suite;
	struct figures *suites;
	size_t suite_count, begun;
};

/* Only pytest tells errors from failures. It writes a timeout as a failure. */
static enum mark mark_of(enum runner runner, enum outcome outcome)
{
	if (outcome == OUTCOME_PASSED)
		return MARK_PASSED;
	if (!outcome_is_unresolved(outcome))
		return outcome == OUTCOME_EXCLUDED ? MARK_DISABLED : MARK_SKIPPED;
	return runner == RUNNER_PYTEST && (outcome == OUTCOME_ERROR || outcome == OUTCOME_MISSED) ? MARK_ERROR
												  : MARK_FAILURE;
}

static double seconds_of(const struct result_row *row)
{
	return isnan(row->duration) ? 0 : row->duration;
}

static void count(struct figures *figures, enum runner runner, const struct result_row *row)
{
	figures->tests++;
	figures->marked[mark_of(runner, row->outcome)]++;
	figures->seconds += seconds_of(row);
}

static bool begins_suite(struct writer *writer, const struct result_row *row)
{
	SCOPED(str) char *suite = writer->report->runner == RUNNER_GTEST ? gtest_suite_of(row->nodeid) : NULL;
	bool is_new = !str_equal(suite, writer->suite);

	str_assign(&writer->suite, suite);
	return is_new;
}

static bool count_case(void *context, const struct result_row *row)
{
	struct writer *writer = context;

	if (begins_suite(writer, row))
		*ARRAY_PUSH(writer->suites, writer->suite_count) = (struct figures){ 0 };
	if (writer->suite_count)
		count(&writer->suites[writer->suite_count - 1], writer->report->runner, row);
	count(&writer->of_all, writer->report->runner, row);
	return true;
}

static void add_properties(struct buf *out, const cJSON *properties)
{
	if (!json_first(properties))
		return;
	buf_puts(out, "<properties>");
	JSON_EACH(pair, properties) {
		buf_puts(out, "<property");
		xml_add_attribute(out, "name", cJSON_GetStringValue(cJSON_GetArrayItem(pair, 0)));
		xml_add_attribute(out, "value", cJSON_GetStringValue(cJSON_GetArrayItem(pair, 1)));
		buf_puts(out, "/>");
	}
	buf_puts(out, "</properties>");
}

static void open_suite(const struct writer *writer, const char *element, const char *name,
		       const struct figures *figures)
{
	enum runner runner = writer->report->runner;
	struct buf *out = &writer->out->text;
	char host[HOST_NAME_MAX + 1] = "";

	buf_printf(out, "<%s", element);
	xml_add_attribute(out, "name", name);
	buf_printf(out, " tests=\"%ld\" failures=\"%ld\" errors=\"%ld\" skipped=\"%ld\"", figures->tests,
		   figures->marked[MARK_FAILURE], figures->marked[MARK_ERROR], figures->marked[MARK_SKIPPED]);
	if (runner != RUNNER_PYTEST)
		buf_printf(out, " disabled=\"%ld\"", figures->marked[MARK_DISABLED]);
	buf_printf(out, " time=\"%.3f\" timestamp=\"%.19s\"", figures->seconds,
		   format_rfc3339(writer->report->started).text);
	if (runner != RUNNER_GTEST && gethostname(host, sizeof host - 1) == 0)
		xml_add_attribute(out, "hostname", host);
	buf_puts(out, ">\n");
}

/* We name a file from the campaign's folder, and pytest from its own root. */
static char *id_in_pytest(const struct writer *writer, const char *nodeid)
{
	SCOPED(str) char *file = nodeid_file(nodeid);
	const char *spelling = json_str(json_get(json_get(writer->origins, "suites"), file), "as");

	return xasprintf("%s%s", str_or(spelling, file), nodeid + strlen(file));
}

static void open_pytest_case(const struct writer *writer, const struct result_row *row)
{
	struct buf *out = &writer->out->text;
	SCOPED(str) char *nodeid = id_in_pytest(writer, row->nodeid);
	SCOPED(json) cJSON *recorded = recorded_properties_of(&writer->recorded, nodeid);

	if (!recorded)
		junit_add_names(out, nodeid, json_str(writer->report->request, "prefix"));
	JSON_EACH(attribute, json_get(recorded, "attributes")) {
		static const char IN_NAMES[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789-.";
		const char *name = attribute->string;

		/* A test can give record_xml_attribute any name, and one that is not XML would spoil the whole file. */
		if (!name[strspn(name, IN_NAMES)] && !strchr("0123456789-.", *name))
			xml_add_attribute(out, name, attribute->valuestring);
	}
	buf_putc(out, '>');
	add_properties(out, json_get(recorded, "properties"));
}

static void open_gtest_case(const struct writer *writer, const struct result_row *row, enum mark mark)
{
	struct buf *out = &writer->out->text;

	xml_add_attribute(out, "classname", writer->suite);
	xml_add_attribute(out, "name", gtest_name_of(row->nodeid));
	buf_printf(out, " status=\"%s\" result=\"%s\">",
		   mark == MARK_DISABLED || row->outcome == OUTCOME_PENDING ? "notrun" : "run",
		   mark == MARK_DISABLED  ? "suppressed"
		   : mark == MARK_SKIPPED ? "skipped"
					  : "completed");
}

static void open_ctest_case(const struct writer *writer, const struct result_row *row, enum mark mark)
{
	static const char *const statuses[MARK_COUNT] = {
		[MARK_PASSED] = "run", [MARK_FAILURE] = "fail", [MARK_SKIPPED] = "notrun", [MARK_DISABLED] = "disabled"
	};
	struct buf *out = &writer->out->text;
	const char *separator = strstr(row->nodeid, "::"), *name = separator ? separator + 2 : row->nodeid;

	xml_add_attribute(out, "classname", name);
	xml_add_attribute(out, "name", name);
	buf_printf(out, " status=\"%s\">", statuses[mark]);
}

static void add_result(const struct writer *writer, const struct result_row *row, enum mark mark)
{
	static const char *const elements[MARK_COUNT] = {
		[MARK_FAILURE] = "failure", [MARK_ERROR] = "error", [MARK_SKIPPED] = "skipped"
	};
	struct buf *out = &writer->out->text;

	if (!elements[mark])
		return;
	buf_printf(out, "<%s", elements[mark]);
	if (mark == MARK_SKIPPED && writer->report->runner == RUNNER_PYTEST)
		xml_add_attribute(out, "type", row->outcome == OUTCOME_XFAILED ? "pytest.xfail" : "pytest.skip");
	xml_add_attribute(out, "message", row->outcome == OUTCOME_PENDING ? "not run" : row->message);
	buf_putc(out, '>');
	xml_add_text(out, row->traceback, false);
	buf_printf(out, "</%s>", elements[mark]);
}

static bool add_case(void *context, const struct result_row *row)
{
	struct writer *writer = context;
	const struct requested_report *report = writer->report;
	struct buf *out = &writer->out->text;
	enum mark mark = mark_of(report->runner, row->outcome);

	if (begins_suite(writer, row) && writer->begun < writer->suite_count) {
		buf_puts(out, writer->begun ? "</testsuite>\n" : "");
		open_suite(writer, "testsuite", writer->suite, &writer->suites[writer->begun++]);
	}
	buf_printf(out, "<testcase time=\"%.3f\"", seconds_of(row));
	if (report->runner == RUNNER_PYTEST)
		open_pytest_case(writer, row);
	else
		(report->runner == RUNNER_GTEST ? open_gtest_case : open_ctest_case)(writer, row, mark);
	add_result(writer, row, mark);
	if (row->attempts > 1)
		junit_add_earlier_attempts(out, report->store, report->campaign, row);
	xml_add_element(out, "system-out", row->output);
	buf_puts(out, "</testcase>\n");
	output_stream_pause(writer->out);
	return true;
}

void requested_junit(const struct requested_report *report, struct output_stream *out)
{
	struct scope first_run = { .campaign = report->campaign, .run = 1 };
	SCOPED(json) cJSON *origins = store_document(report->store, first_run, "origins");
	struct writer writer = { .report = report, .out = out, .origins = origins };
	const char *name =
		str_or(json_str(report->request, "name"), report->runner == RUNNER_PYTEST ? "pytest" : "(empty)");

	recorded_properties_read(&writer.recorded, report->records);
	requested_each_case(report, count_case, &writer);
	str_assign(&writer.suite, NULL);
	buf_puts(&out->text, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
	if (report->runner == RUNNER_PYTEST)
		buf_puts(&out->text, "<testsuites name=\"pytest tests\">\n");
	if (report->runner == RUNNER_GTEST)
		open_suite(&writer, "testsuites", "AllTests", &writer.of_all);
	else
		open_suite(&writer, "testsuite", name, &writer.of_all);
	add_properties(&out->text, writer.recorded.of_suite);
	requested_each_case(report, add_case, &writer);
	if (report->runner != RUNNER_GTEST || writer.begun)
		buf_puts(&out->text, "</testsuite>\n");
	if (report->runner != RUNNER_CTEST)
		buf_puts(&out->text, "</testsuites>\n");
	recorded_properties_drop(&writer.recorded);
	free(writer.suite);
	free(writer.suites);
}
