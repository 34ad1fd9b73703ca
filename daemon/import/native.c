#include "daemon/import/native.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/regex.h"
#include "common/text.h"
#include "common/textfile.h"
#include "common/timefmt.h"
#include "daemon/framework/native/ctest.h"
#include "daemon/framework/native/gtest_stream.h"
#include "daemon/import/junit_suite.h"
#include "proto/limits.h"

static bool has(const char *pattern, const char *text)
{
	SCOPED(regex) struct regex *regex = regex_of(pattern);

	return regex_search(regex, text);
}

enum dialect dialect_of_xml(const char *start)
{
	if (has("<testsuites\\s[^>]*\\bname=[\"']AllTests[\"']", start))
		return DIALECT_GTEST;
	return has("<testcase name=(\"[^\"]*\") classname=\\1 [^>]*status=\"(?:run|fail|notrun|disabled)\"", start)
		       ? DIALECT_CTEST
		       : DIALECT_JUNIT;
}

bool is_gtest_json(const char *start)
{
	return has("^(?:\ufeff)?\\s*\\{[^{]*\"name\"\\s*:\\s*\"AllTests\"", start);
}

char *program_of_report(const struct imported *imported, const char *path)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path, *dot = strrchr(name, '.');

	return imported->program ? xstrdup(imported->program)
				 : xstrndup(name, dot && dot > name ? (size_t)(dot - name) : strlen(name));
}

struct gtest_case {
	const char *suite, *name, *status, *result, *timestamp;
};

/* What failed outside the tests is a case without a name, and becomes the program's own node. */
static char *begin_gtest_case(const char *program, struct gtest_case found, struct imported_attempt *attempt)
{
	bool is_skipped = !strcasecmp(str_or(found.result, ""), "skipped"), is_zoned;
	double began = NAN;

	parse_datetime(found.timestamp, &began, &is_zoned);
	attempt->outcome = is_skipped ? OUTCOME_SKIPPED : OUTCOME_PASSED;
	if (!found.status) { /* a listing */
		attempt->outcome = OUTCOME_PENDING;
	} else if (!strcasecmp(found.status, "notrun")) {
		attempt->outcome = OUTCOME_EXCLUDED;
	} else if (is_skipped && began < 2 * 86400) {
		attempt->outcome = OUTCOME_ERROR;
		attempt->message = xstrdup(
			"GoogleTest never started it: a set-up had failed or skipped, or it stopped at an earlier failure");
	}
	return str_or(found.name, NULL) ? xasprintf("%s::%s.%s", program, str_or(found.suite, ""), found.name)
					: xstrdup(program);
}

char *native_begin_case(enum dialect dialect, const char *program, const char **attributes,
			struct imported_attempt *attempt)
{
	const char *name = junit_attribute(attributes, "name"), *status = junit_attribute(attributes, "status");

	if (dialect == DIALECT_GTEST)
		return begin_gtest_case(program,
					(struct gtest_case){ junit_attribute(attributes, "classname"), name, status,
							     junit_attribute(attributes, "result"),
							     junit_attribute(attributes, "timestamp") },
					attempt);
	attempt->outcome = str_equal(status, "run")        ? OUTCOME_PASSED
			   : str_equal(status, "fail")     ? OUTCOME_FAILED
			   : str_equal(status, "disabled") ? OUTCOME_EXCLUDED
							   : OUTCOME_ERROR;
	return name ? xasprintf(CTEST_SUITE "::%s", name) : NULL;
}

void native_take_result(enum dialect dialect, const char *element, const char *message,
			struct imported_attempt *attempt)
{
	bool is_failure = !str_equal(element, "skipped");

	if (dialect == DIALECT_CTEST) {
		if (str_starts(message, "SKIP_") || str_equal(message, "Timeout"))
			attempt->outcome = is_failure ? OUTCOME_TIMEDOUT : OUTCOME_SKIPPED;
		free(attempt->message);
		attempt->message = xstrndup(str_or(message, "ctest says that it failed"), MAX_MESSAGE_BYTES);
	} else if (is_failure ? attempt->outcome != OUTCOME_FAILED : attempt->outcome == OUTCOME_SKIPPED) {
		const char *after_place = strchr(str_or(message, ""), '\n');

		attempt->outcome = is_failure ? OUTCOME_FAILED : OUTCOME_SKIPPED;
		free(attempt->message);
		attempt->message = gtest_one_line(after_place ? after_place + 1 : str_or(message, ""));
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

static void add_json_case(struct imported *imported, const char *program, const cJSON *test)
{
	struct imported_attempt found = { 0 };
	SCOPED(buf) struct buf traceback = { 0 };
	SCOPED(str) char *suite = name_in(test, "classname");
	SCOPED(str) char *name = name_in(test, "name");
	SCOPED(str) char *nodeid =
		begin_gtest_case(program,
				 (struct gtest_case){ suite, name, json_str(test, "status"), json_str(test, "result"),
						      json_str(test, "timestamp") },
				 &found);
	double seconds = strtod(str_or(json_str(test, "time"), "nan"), NULL);

	JSON_EACH(skip, json_get(test, "skipped"))
		native_take_result(DIALECT_GTEST, "skipped", json_str(skip, "message"), &found);
	JSON_EACH(failure, json_get(test, "failures")) {
		native_take_result(DIALECT_GTEST, "failure", json_str(failure, "failure"), &found);
		if (traceback.len < MAX_TRACEBACK_BYTES)
			buf_printf(&traceback, "%s%.*s", traceback.len ? "\n" : "", MAX_TRACEBACK_BYTES,
				   str_or(json_str(failure, "failure"), ""));
	}
	struct imported_attempt *attempt = import_add(imported, nodeid, found.outcome);

	attempt->message = found.message;
	attempt->traceback = xstrdup(traceback.data);
	attempt->duration = seconds >= 0 && seconds < 1e9 ? seconds : NAN;
}

int import_gtest_json(struct imported *imported, struct buf *text, const char *path, struct err *e)
{
	if (text_decode(text, path, e) < 0)
		return -1;
	SCOPED(str) char *program = program_of_report(imported, path);
	SCOPED(json) cJSON *report = json_parse(text->data);

	if (!report)
		return err_input(e, "%s begins as GoogleTest's JSON, but is not whole", path);
	JSON_EACH(suite, json_get(report, "testsuites"))
		JSON_EACH(test, json_get(suite, "testsuite"))
			add_json_case(imported, program, test);
	return 0;
}
