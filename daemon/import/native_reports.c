#include "daemon/import/native_reports.h"

#include "common/regex.h"
#include "common/textfile.h"
#include "common/timefmt.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/gtest_filter.h"
#include "daemon/framework/native/gtest_stream.h"
#include "daemon/import/junit_suite.h"
#include "proto/limits.h"

enum dialect dialect_of_xml(const char *start)
{
	if (regex_occurs("<testsuites\\s[^>]*\\bname=[\"']AllTests[\"']", start))
		return DIALECT_GTEST;
	return regex_occurs("<testcase name=(\"[^\"]*\") classname=\\1 [^>]*status=\"(?:run|fail|notrun|disabled)\"",
			    start)
		       ? DIALECT_CTEST
		       : DIALECT_JUNIT;
}

bool is_gtest_json(const char *start)
{
	return regex_occurs("^(?:\ufeff)?\\s*\\{[^{]*\"(?:name\"\\s*:\\s*\"AllTests\"|testsuites\"\\s*:\\s*\\[)",
			    start);
}

struct gtest_report gtest_report_of(struct imported *imported, const char *path)
{
	const char *name = basename(path), *dot = strrchr(name, '.');
	char *program = imported->program ? xstrdup(imported->program)
					  : xstrndup(name, dot && dot > name ? (size_t)(dot - name) : strlen(name));

	return (struct gtest_report){ .imported = imported, .path = path, .program = program };
}

void gtest_report_drop(struct gtest_report *report)
{
	free(report->program);
	string_index_drop(&report->names);
}

char *gtest_next_id(struct gtest_report *report, const char *name)
{
	SCOPED(str) char *prefix = xasprintf("%s::", report->program);

	return gtest_id(&report->names, prefix, name);
}

struct gtest_case {
	const char *suite, *name, *status, *result, *timestamp;
};

static char *begin_gtest_case(struct gtest_report *report, struct gtest_case found, struct imported_attempt *attempt)
{
	bool is_skipped = !strcasecmp(str_or(found.result, ""), "skipped"), is_zoned;
	double began = NAN;

	if (!str_or(found.name, NULL))
		return NULL;
	SCOPED(str) char *name = xasprintf("%s.%s", str_or(found.suite, ""), found.name);

	parse_datetime(found.timestamp, &began, &is_zoned);
	/* A test that never started has the first second of 1970 as its time, in the local zone. */
	bool never_started = began < 2 * 86400;

	attempt->outcome = is_skipped ? OUTCOME_SKIPPED : OUTCOME_PASSED;
	if (!found.status) { /* Only a listing of tests lacks it. */
		attempt->outcome = OUTCOME_PENDING;
	} else if (!strcasecmp(found.status, "notrun")) {
		attempt->outcome = OUTCOME_EXCLUDED;
	} else if (never_started && is_skipped) {
		attempt->outcome = OUTCOME_ERROR;
		attempt->message = xstrdup(
			"GoogleTest never started it: a set-up had failed or skipped, or it stopped at an earlier failure");
	} else if (never_started) {
		attempt->outcome = OUTCOME_SKIPPED;
		attempt->message = xstrdup(
			"GoogleTest calls it completed, but never started it, as after a skip in a global set-up");
	}
	return gtest_next_id(report, name);
}

char *gtest_begin_xml_case(struct gtest_report *report, const char **attributes, struct imported_attempt *attempt)
{
	struct gtest_case found = { .suite = junit_attribute(attributes, "classname"),
				    .name = junit_attribute(attributes, "name"),
				    .status = junit_attribute(attributes, "status"),
				    .result = junit_attribute(attributes, "result"),
				    .timestamp = junit_attribute(attributes, "timestamp") };

	return begin_gtest_case(report, found, attempt);
}

/* An unnamed failure after tests that never started is their set-up's, and they count as errors already. */
bool gtest_end_case(struct gtest_report *report, const char *nodeid, const struct imported_attempt *attempt)
{
	if (!nodeid && attempt->outcome == OUTCOME_FAILED && !report->last_never_started)
		import_fail_job_with(report->imported, attempt->traceback, "%s: a set-up or a teardown failed: %s",
				     report->path, str_or(attempt->message, "?"));
	if (attempt->outcome != OUTCOME_EXCLUDED)
		report->last_never_started = nodeid && attempt->outcome == OUTCOME_ERROR;
	return nodeid;
}

char *ctest_nodeid(const char *name)
{
	struct buf id = { 0 };

	buf_puts(&id, CTEST_SUITE "::");
	text_add_printable(&id, name, false);
	return buf_take(&id);
}

char *ctest_begin_case(const char **attributes, struct imported_attempt *attempt)
{
	const char *name = junit_attribute(attributes, "name"), *status = junit_attribute(attributes, "status");

	attempt->outcome = str_equal(status, "run")        ? OUTCOME_PASSED
			   : str_equal(status, "fail")     ? OUTCOME_FAILED
			   : str_equal(status, "disabled") ? OUTCOME_EXCLUDED
							   : OUTCOME_ERROR;
	return name ? ctest_nodeid(name) : NULL;
}

struct numbered {
	struct imported_attempt *attempt;
	long number;
};

/* Tests of different build folders do not share names or numbers. */
static int compare_names(const struct numbered *left, const struct numbered *right)
{
	int order = strcmp(left->attempt->nodeid, right->attempt->nodeid);

	return order ? order
		     : strcmp(str_or(left->attempt->origin[ORIGIN_PROJECT], ""),
			      str_or(right->attempt->origin[ORIGIN_PROJECT], ""));
}

static int by_name_and_number(const void *a, const void *b)
{
	const struct numbered *left = a, *right = b;
	int order = compare_names(left, right);

	return order ? order : COMPARE(left->number, right->number);
}

void ctest_number_duplicates(struct imported *imported, size_t first, const long *numbers)
{
	size_t count = imported->attempt_count - first;
	SCOPED(mem) struct numbered *tests = xcalloc(count, sizeof *tests);
	SCOPED(string_index) struct string_index names = { 0 };

	for (size_t i = 0; i < count; i++) {
		tests[i] = (struct numbered){ .attempt = &imported->attempts[first + i],
					      .number = numbers ? numbers[i] : (long)i };
		*string_index_at(&names, tests[i].attempt->nodeid) = 1;
	}
	qsort(tests, count, sizeof *tests, by_name_and_number);
	for (size_t head = 0, i = 1, uses = 1; i < count; i++) {
		if (compare_names(&tests[head], &tests[i])) {
			head = i;
			uses = 1;
		} else if (tests[i].number == tests[i - 1].number) {
			str_assign(&tests[i].attempt->nodeid, tests[i - 1].attempt->nodeid);
		} else {
			/* Another test may really be called NAME[2]. */
			do {
				free(tests[i].attempt->nodeid);
				tests[i].attempt->nodeid = xasprintf("%s[%zu]", tests[head].attempt->nodeid, ++uses);
			} while (string_index_get(&names, tests[i].attempt->nodeid));
		}
	}
}

/* The class is "PROGRAM.global" for a test that has no fixture. After a crash, Catch2 2 gives the suite no name. */
char *catch2_nodeid(const char *program, const char *suite, const struct case_names *names)
{
	const char *fixture = str_or(names->classname, "global"), *dot = strrchr(fixture, '.');
	SCOPED(str) char *own_name =
		!suite && dot ? xstrndup(fixture, (size_t)(dot - fixture)) : xstrdup(str_or(suite, "catch2"));
	SCOPED(str) char *prefix = xasprintf("%s.", own_name);

	fixture += str_starts(fixture, prefix) ? strlen(prefix) : 0;
	program = str_or(program, own_name);
	return str_equal(fixture, "global") ? xasprintf("%s::%s", program, names->name)
					    : xasprintf("%s::%s.%s", program, fixture, names->name);
}

/* A failure that a tag allows is written as a skip, and then as a failure too. */
static void catch2_take_result(const char *element, const char *message, struct imported_attempt *attempt)
{
	if (attempt->outcome == OUTCOME_XFAILED || outcome_is_failure(attempt->outcome))
		return;
	if (str_equal(element, "skipped"))
		attempt->outcome = str_starts(message, "TEST_CASE tagged with !") ? OUTCOME_XFAILED : OUTCOME_SKIPPED;
	else
		attempt->outcome = str_equal(element, "error") ? OUTCOME_ERROR : OUTCOME_FAILED;
	import_set_message(attempt, message);
}

/* The `message` of an element is the bare expression, or missing. Its text has the values and the exception's words. */
void catch2_end_case(struct imported_attempt *attempt)
{
	if (!outcome_is_failure(attempt->outcome) || !attempt->traceback)
		return;
	SCOPED(regex) struct regex *signal = regex_of("(?m)^\\s*(SIG[A-Z]+) - .*(?:signal|[Ss]tack overflow)");
	SCOPED(buf) struct buf message = { 0 };

	PIECE_EACH(line, attempt->traceback, "\n") {
		if (str_starts(line, "at "))
			break;
		if (!str_equal(line, "FAILED:"))
			buf_printf(&message, "%s%s", message.len ? " " : "", line);
	}
	if (message.len)
		import_set_message(attempt, message.data);
	if (regex_search(signal, attempt->traceback)) {
		attempt->outcome = OUTCOME_FAILED;
		attempt->cause = regex_group(signal, attempt->traceback, 1);
	}
}

void native_take_result(enum dialect dialect, const char *element, const char *message,
			struct imported_attempt *attempt)
{
	bool is_failure = !str_equal(element, "skipped");

	if (dialect == DIALECT_CTEST) {
		if (str_starts(message, "SKIP_") || str_equal(message, "Timeout"))
			attempt->outcome = is_failure ? OUTCOME_TIMEDOUT : OUTCOME_SKIPPED;
		import_set_message(attempt, str_or(message, "ctest says that it failed"));
	} else if (dialect == DIALECT_CATCH2) {
		catch2_take_result(element, message, attempt);
	} else if (is_failure ? attempt->outcome != OUTCOME_FAILED : attempt->outcome == OUTCOME_SKIPPED) {
		const char *after_location = strchr(str_or(message, ""), '\n');

		attempt->outcome = is_failure ? OUTCOME_FAILED : OUTCOME_SKIPPED;
		str_assign_owned(&attempt->message,
				 gtest_one_line(after_location ? after_location + 1 : str_or(message, "")));
	}
}

/* GoogleTest's JSON escapes each byte of a name as if it were a character. A name from another writer is left alone. */
static char *name_in(const cJSON *test, const char *key)
{
	const char *written = json_str(test, key);
	SCOPED(str) char *bytes = written ? gtest_bytes_of(written) : NULL;
	SCOPED(buf) struct buf valid = { 0 };

	if (bytes)
		text_add_utf8(&valid, bytes, strlen(bytes));
	return xstrdup(str_equal(valid.data, bytes) ? bytes : written);
}

/* Returns whether the case is a failure. */
static bool add_json_case(struct gtest_report *report, const cJSON *test)
{
	struct imported_attempt found = { 0 };
	SCOPED(buf) struct buf traceback = { 0 };
	SCOPED(str) char *suite = name_in(test, "classname");
	SCOPED(str) char *name = name_in(test, "name");
	struct gtest_case names = { .suite = suite,
				    .name = name,
				    .status = json_str(test, "status"),
				    .result = json_str(test, "result"),
				    .timestamp = json_str(test, "timestamp") };
	SCOPED(str) char *nodeid = begin_gtest_case(report, names, &found);
	double seconds = strtod(str_or(json_str(test, "time"), "nan"), NULL);

	JSON_EACH(skip, json_get(test, "skipped"))
		native_take_result(DIALECT_GTEST, "skipped", json_str(skip, "message"), &found);
	JSON_EACH(failure, json_get(test, "failures")) {
		native_take_result(DIALECT_GTEST, "failure", json_str(failure, "failure"), &found);
		if (traceback.len < MAX_TRACEBACK_BYTES)
			buf_printf(&traceback, "%s%.*s", traceback.len ? "\n" : "", MAX_TRACEBACK_BYTES,
				   str_or(json_str(failure, "failure"), ""));
	}
	found.traceback = xstrdup(traceback.data);
	if (gtest_end_case(report, nodeid, &found)) {
		struct imported_attempt *attempt = import_add(report->imported, nodeid, found.outcome);

		attempt->message = found.message;
		attempt->traceback = found.traceback;
		attempt->duration = seconds >= 0 && seconds < 1e9 ? seconds : NAN;
	} else {
		import_free_texts(&found);
	}
	return found.outcome == OUTCOME_FAILED;
}

/*
 * GoogleTest 1.12 leaves out the comma before a case without a name, and before the suite that it makes for one. The
 * pattern cannot match inside a string, because no string holds a bare quote.
 */
static void add_missing_commas(struct buf *text)
{
	SCOPED(regex) struct regex *gap = regex_of("\\}\\s*+\\{(?=\\s*+\"name\"\\s*+:)");

	regex_replace(gap, text, "},{");
}

int import_gtest_json(struct imported *imported, struct buf *text, const char *path, struct err *e)
{
	if (text_decode(text, path, e) < 0)
		return -1;
	add_missing_commas(text);
	SCOPED(gtest_report) struct gtest_report report = gtest_report_of(imported, path);
	SCOPED(json) cJSON *whole = json_parse(text->data);
	long failures = 0;

	if (!whole)
		return err_input(e, "%s begins as GoogleTest's JSON, but is not whole", path);
	imported->process_count++;
	JSON_EACH(suite, json_get(whole, "testsuites"))
		JSON_EACH(test, json_get(suite, "testsuite"))
			failures += add_json_case(&report, test);
	if (json_num(whole, "failures", 0) + json_num(whole, "errors", 0) > (double)failures)
		import_fail_job(imported, "%s counts a failure that it does not name", path);
	return 0;
}
