/*
 * JUnit XML in four layouts. Our own follows Jenkins' junit-10.xsd. The others stand in for the files of pytest's
 * --junitxml, GoogleTest's --gtest_output=xml and ctest's --output-junit.
 */
#include <unistd.h>

#include "common/fs.h"
#include "common/index.h"
#include "common/textfile.h"
#include "common/timefmt.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/report/cases.h"
#include "daemon/report/report.h"
#include "daemon/store/runs.h"
#include "proto/cause.h"

#define XML_DECLARATION "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"

enum { LARGEST_RECORD_FILE = 1 << 30 };

enum layout { LAYOUT_PYTEST = RUNNER_PYTEST, LAYOUT_GTEST = RUNNER_GTEST, LAYOUT_CTEST = RUNNER_CTEST, LAYOUT_OWN };

/* The writer goes through the cases twice, since the totals of a suite come before its cases. */
struct writer {
	enum layout layout;
	struct cases cases;
	struct output_stream *out;
	struct case_totals all, *suites;
	size_t suite_count, suites_opened;
	char *suite; /* The suite of the last case. */

	/* Our own layout has none of these. */
	const struct requested_report *report;
	const cJSON *origins;
	cJSON *suite_properties;     /* Pairs of a name and a value. */
	struct strv records;         /* Each test's properties, kept as JSON text since that is smaller. */
	struct string_index numbers; /* Of the records by pytest's id, counted from 1. */
};

/* A test's latest attempt counts. A property of the suite counts once, though each process records it again. */
static void add_record(struct writer *writer, const char *line)
{
	SCOPED(json) cJSON *record = json_parse(line);

	if (json_str(record, "nodeid")) {
		strv_push(&writer->records, line);
		*string_index_at(&writer->numbers, json_str(record, "nodeid")) = writer->records.count;
		return;
	}
	JSON_EACH(property, json_get(record, "properties"))
		if (!json_contains(writer->suite_properties, property))
			cJSON_AddItemToArray(writer->suite_properties, json_copy(property));
}

/* Reads what tests gave to record_property and its like, from the files that the plugin's junit.py has left. */
static void read_records(struct writer *writer)
{
	SCOPED(str) char *folder = xasprintf("%s/junit", writer->report->records);
	SCOPED(strv) struct strv names = { 0 };

	fs_list(folder, &names); /* Each name begins with the time at which its process started. */
	STRV_EACH(name, &names) {
		SCOPED(buf) struct buf text = { 0 };
		struct err ignored; /* The results matter more than their properties. */

		if (fs_read(FORMATTED("%s/%s", folder, name), LARGEST_RECORD_FILE, &text, &ignored) < 0 || !text.len)
			continue;
		for (char *rest = text.data, *line; (line = text_next_line(&rest));)
			add_record(writer, line);
	}
}

static void add_text(struct buf *out, const char *text, bool in_attribute)
{
	SCOPED(buf) struct buf printable = { 0 };

	text_add_printable(&printable, text, true);
	for (const char *at = buf_str(&printable); *at;) {
		size_t plain = strcspn(at, in_attribute ? "<>&\"\n\t" : "<>&");

		buf_add(out, at, plain);
		at += plain;
		if (*at)
			buf_printf(out, "&#%d;", *at++);
	}
}

static void add_attribute(struct buf *out, const char *name, const char *value)
{
	buf_printf(out, " %s=\"", name);
	add_text(out, value, true);
	buf_putc(out, '"');
}

/* An element without text is left out. */
static void add_element(struct buf *out, const char *name, const char *text)
{
	if (!str_or(text, NULL))
		return;
	buf_printf(out, "<%s>", name);
	add_text(out, text, false);
	buf_printf(out, "</%s>", name);
}

static void add_properties(struct buf *out, const cJSON *properties)
{
	if (!json_first(properties))
		return;
	buf_puts(out, "<properties>");
	JSON_EACH(pair, properties) {
		buf_puts(out, "<property");
		add_attribute(out, "name", cJSON_GetStringValue(cJSON_GetArrayItem(pair, 0)));
		add_attribute(out, "value", cJSON_GetStringValue(cJSON_GetArrayItem(pair, 1)));
		buf_puts(out, "/>");
	}
	buf_puts(out, "</properties>");
}

/* Adds `classname` and `name` as pytest spells them. `prefix` is that of --junit-prefix, or NULL. */
static void add_pytest_names(struct buf *out, const char *nodeid, const char *prefix)
{
	SCOPED(str) char *file = nodeid_file(nodeid);
	const char *name = nodeid_name(nodeid);
	SCOPED(buf) struct buf dotted = { 0 }; /* For "a/b.py::C::test" this becomes "a.b.C". */

	buf_add(&dotted, file, strlen(file) - (str_ends(file, ".py") ? 3 : 0));
	for (const char *at = nodeid + strlen(file); at + 2 < name; at += str_starts(at, "::") ? 2 : 1)
		buf_putc(&dotted, str_starts(at, "::") ? '.' : *at);
	str_replace_char(dotted.data, '/', '.');
	bool is_file = name == nodeid;
	const char *class = is_file ? "" : dotted.data;
	SCOPED(str) char *classname =
		xasprintf("%s%s%s", str_or(prefix, ""), str_or(prefix, NULL) && *class ? "." : "", class);

	add_attribute(out, "classname", classname);
	add_attribute(out, "name", is_file ? dotted.data : name);
}

/* We have a suite for each file, and GoogleTest has its own. pytest and ctest put all cases into one. */
static bool begins_suite(struct writer *writer, const struct result_row *row)
{
	if (writer->layout == LAYOUT_PYTEST || writer->layout == LAYOUT_CTEST)
		return false;
	SCOPED(str) char *previous = writer->suite;

	writer->suite = writer->layout == LAYOUT_OWN ? nodeid_file(row->nodeid) : gtest_suite_of(row->nodeid);
	return !str_equal(previous, writer->suite);
}

static bool count_case(void *context, const struct result_row *row)
{
	struct writer *writer = context;

	if (begins_suite(writer, row))
		*ARRAY_PUSH(writer->suites, writer->suite_count) = (struct case_totals){ 0 };
	if (writer->suite_count)
		case_count(&writer->suites[writer->suite_count - 1], &writer->cases, row);
	case_count(&writer->all, &writer->cases, row);
	return true;
}

static void open_suite(const struct writer *writer, const char *element, const char *name,
		       const struct case_totals *totals)
{
	struct buf *out = &writer->out->text;
	char host[HOST_NAME_MAX + 1] = "";

	buf_printf(out, "<%s", element);
	add_attribute(out, "name", name);
	buf_printf(out, " tests=\"%ld\" failures=\"%ld\" errors=\"%ld\"", totals->tests, totals->of_kind[CASE_FAILURE],
		   totals->of_kind[CASE_ERROR]);
	if (writer->layout == LAYOUT_OWN) {
		buf_printf(out, " time=\"%.3f\"", totals->seconds);
		if (totals != &writer->all) /* Jenkins' schema does not allow `skipped` on the root. */
			buf_printf(out, " skipped=\"%ld\"", totals->of_kind[CASE_SKIPPED]);
	} else {
		buf_printf(out, " skipped=\"%ld\"", totals->of_kind[CASE_SKIPPED]);
		if (writer->cases.with_disabled)
			buf_printf(out, " disabled=\"%ld\"", totals->of_kind[CASE_DISABLED]);
		buf_printf(out, " time=\"%.3f\" timestamp=\"%.19s\"", totals->seconds,
			   format_rfc3339(writer->report->started).text);
		if (writer->layout != LAYOUT_GTEST && gethostname(host, sizeof host - 1) == 0)
			add_attribute(out, "hostname", host);
	}
	buf_puts(out, ">\n");
}

static void open_pytest_case(const struct writer *writer, const struct result_row *row)
{
	static const char IN_NAMES[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789-.";
	struct buf *out = &writer->out->text;
	SCOPED(str) char *file = nodeid_file(row->nodeid);
	/* We name a file from the campaign's folder, and pytest from its own root. */
	const char *spelling = json_str(json_get(json_get(writer->origins, "suites"), file), "as");
	SCOPED(str) char *nodeid = xasprintf("%s%s", str_or(spelling, file), row->nodeid + strlen(file));
	size_t number = string_index_get(&writer->numbers, nodeid);
	SCOPED(json) cJSON *recorded = number ? json_parse(writer->records.items[number - 1]) : NULL;

	if (!recorded)
		add_pytest_names(out, nodeid, json_str(writer->report->request, "prefix"));
	JSON_EACH(attribute, json_get(recorded, "attributes")) {
		const char *name = attribute->string;

		/* A test can give record_xml_attribute any name, and one that is not XML would spoil the whole file. */
		if (!name[strspn(name, IN_NAMES)] && !strchr("0123456789-.", *name))
			add_attribute(out, name, attribute->valuestring);
	}
	buf_putc(out, '>');
	add_properties(out, json_get(recorded, "properties"));
}

/* JUnit has no place for the cause of a pass or a skip, so one that is counted apart becomes a property. */
static void add_cause(struct buf *out, const struct result_row *row)
{
	enum cause cause = cause_parse(row->cause);

	if (cause != CAUSE_RANK_CRASHED && !cause_gpus_needed(cause))
		return;
	buf_puts(out, "<properties><property name=\"cause\"");
	add_attribute(out, "value", row->cause);
	buf_puts(out, "/></properties>");
}

static void open_case(const struct writer *writer, const struct result_row *row, enum case_kind kind)
{
	static const char *const gtest_results[CASE_KIND_COUNT] = {
		[CASE_SKIPPED] = "skipped", [CASE_DISABLED] = "suppressed"
	};
	static const char *const ctest_statuses[CASE_KIND_COUNT] = {
		[CASE_PASSED] = "run", [CASE_FAILURE] = "fail", [CASE_SKIPPED] = "notrun", [CASE_DISABLED] = "disabled"
	};
	struct buf *out = &writer->out->text;

	buf_puts(out, "<testcase");
	if (writer->layout == LAYOUT_OWN)
		add_pytest_names(out, row->nodeid, NULL);
	buf_printf(out, " time=\"%.3f\"", case_seconds(row));
	switch (writer->layout) {
	case LAYOUT_OWN:
		buf_putc(out, '>');
		add_cause(out, row);
		break;
	case LAYOUT_PYTEST:
		open_pytest_case(writer, row);
		break;
	case LAYOUT_GTEST:
		add_attribute(out, "classname", writer->suite);
		add_attribute(out, "name", gtest_name_of(row->nodeid));
		buf_printf(out, " status=\"%s\" result=\"%s\">",
			   kind == CASE_DISABLED || case_was_not_run(row) ? "notrun" : "run",
			   str_or(gtest_results[kind], "completed"));
		break;
	case LAYOUT_CTEST:
		add_attribute(out, "classname", without_program(row->nodeid));
		add_attribute(out, "name", without_program(row->nodeid));
		buf_printf(out, " status=\"%s\">", ctest_statuses[kind]);
	}
}

/* Returns the `type` of a case that did not pass, or NULL if the layout has none. */
static const char *type_of(enum layout layout, const struct result_row *row, enum case_kind kind)
{
	if (layout != LAYOUT_OWN && !(layout == LAYOUT_PYTEST && kind == CASE_SKIPPED))
		return NULL;
	if (row->outcome == OUTCOME_XFAILED)
		return "pytest.xfail";
	if (row->outcome == OUTCOME_SKIPPED || layout == LAYOUT_PYTEST)
		return "pytest.skip";
	return row->outcome == OUTCOME_FAILED && row->cause ? row->cause : outcome_name(row->outcome);
}

static void add_result(const struct writer *writer, const struct result_row *row, enum case_kind kind)
{
	static const char *const elements[CASE_KIND_COUNT] = {
		[CASE_FAILURE] = "failure", [CASE_ERROR] = "error", [CASE_SKIPPED] = "skipped"
	};
	struct buf *out = &writer->out->text;
	const char *type = type_of(writer->layout, row, kind);
	const char *not_run = writer->layout == LAYOUT_OWN ? "not run yet" : "not run";

	if (!elements[kind])
		return;
	buf_printf(out, "<%s", elements[kind]);
	if (type)
		add_attribute(out, "type", type);
	add_attribute(out, "message", row->outcome == OUTCOME_PENDING ? not_run : row->message);
	buf_putc(out, '>');
	add_text(out, row->traceback, false);
	buf_printf(out, "</%s>", elements[kind]);
}

/* Adds the failed attempts other than the one that gave the verdict, as Jenkins reads them. */
static void add_earlier_attempts(const struct writer *writer, const struct result_row *row)
{
	struct scope run = { .campaign = writer->cases.scope.campaign, .run = row->run };
	SCOPED(json) cJSON *attempts = store_attempts(writer->cases.store, run, row->node);
	struct buf *out = &writer->out->text;

	JSON_EACH(attempt, attempts) {
		enum outcome outcome = outcome_parse(json_str(attempt, "outcome"));
		SCOPED(str) char *element = xasprintf("%s%s", outcome_is_unresolved(row->outcome) ? "rerun" : "flaky",
						      outcome == OUTCOME_FAILED ? "Failure" : "Error");

		if (json_int(attempt, "id", 0) == row->attempt || !outcome_is_failure(outcome))
			continue;
		buf_printf(out, "<%s", element);
		add_attribute(out, "type", str_or(json_str(attempt, "cause"), outcome_name(outcome)));
		add_attribute(out, "message", json_str(attempt, "message"));
		buf_putc(out, '>');
		add_element(out, "stackTrace", json_str(attempt, "traceback"));
		add_element(out, "system-out", json_str(attempt, "output"));
		buf_printf(out, "</%s>", element);
	}
}

static bool add_case(void *context, const struct result_row *row)
{
	struct writer *writer = context;
	struct buf *out = &writer->out->text;
	enum case_kind kind = case_kind_of(&writer->cases, row);

	if (begins_suite(writer, row) && writer->suites_opened < writer->suite_count) {
		buf_puts(out, writer->suites_opened ? "</testsuite>\n" : "");
		open_suite(writer, "testsuite", writer->suite, &writer->suites[writer->suites_opened++]);
	}
	open_case(writer, row, kind);
	add_result(writer, row, kind);
	if (row->attempts > 1)
		add_earlier_attempts(writer, row);
	add_element(out, "system-out", row->output);
	buf_puts(out, "</testcase>\n");
	output_stream_flush_if_full(writer->out);
	return true;
}

/* Writes `element`, which has the totals of the whole campaign, and all cases inside it. */
static void write_cases(struct writer *writer, const char *element, const char *name)
{
	cases_each(&writer->cases, count_case, writer);
	str_assign(&writer->suite, NULL);
	open_suite(writer, element, name, &writer->all);
	add_properties(&writer->out->text, writer->suite_properties);
	cases_each(&writer->cases, add_case, writer);
	buf_printf(&writer->out->text, "%s</%s>\n", writer->suites_opened ? "</testsuite>\n" : "", element);
	free(writer->suite);
	free(writer->suites);
}

void report_junit(const struct report_source *source, struct output_stream *out)
{
	struct cases cases = { .store = source->store,
			       .scope = source->scope,
			       .unfinished = json_str(source->status, "unfinished"),
			       .prefix = "pytest::",
			       .errors = ~(1U << OUTCOME_FAILED) };
	struct writer writer = { .layout = LAYOUT_OWN, .cases = cases, .out = out };
	const char *name = json_str(source->status, "name");

	buf_puts(&out->text, XML_DECLARATION);
	write_cases(&writer, "testsuites", str_or(name, FORMATTED("campaign %ld", source->scope.campaign)));
}

void requested_junit(const struct requested_report *report, struct output_stream *out)
{
	struct scope first_run = { .campaign = report->campaign, .run = 1 };
	SCOPED(json) cJSON *origins = store_document(report->store, first_run, "origins");
	SCOPED(json) cJSON *properties = cJSON_CreateArray();
	struct writer writer = { .layout = (enum layout)report->runner,
				 .cases = cases_of_request(report),
				 .out = out,
				 .report = report,
				 .origins = origins,
				 .suite_properties = properties };
	const char *name = json_str(report->request, "name");

	read_records(&writer);
	buf_puts(&out->text, XML_DECLARATION);
	if (report->runner == RUNNER_GTEST) {
		write_cases(&writer, "testsuites", "AllTests");
	} else if (report->runner == RUNNER_CTEST) {
		write_cases(&writer, "testsuite", str_or(name, "(empty)"));
	} else {
		buf_puts(&out->text, "<testsuites name=\"pytest tests\">\n");
		write_cases(&writer, "testsuite", str_or(name, "pytest"));
		buf_puts(&out->text, "</testsuites>\n");
	}
	strv_drop(&writer.records);
	string_index_drop(&writer.numbers);
}
