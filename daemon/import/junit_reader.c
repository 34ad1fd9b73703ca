/* Reads JUnit XML from pytest, xmlrunner, PyTorch's CI and ourselves, with retries in Surefire's form. */
#include <expat.h>
#include <unistd.h>

#include "common/timefmt.h"
#include "daemon/import/junit_suite.h"
#include "proto/commands.h"
#include "proto/limits.h"

enum { DEEPEST = 100 };

struct reader {
	XML_Parser parser;
	struct imported *imported;
	const char *name, *refusal;
	struct gtest_report gtest;
	int depth;
	double clock;              /* when the next test case began */
	struct junit_suite *suite; /* the innermost; the outermost stands for the file */

	int case_depth; /* 0 outside a test case */
	char *nodeid;   /* NULL if the case does not tell it */
	struct totals results;
	struct imported_attempt final;
	bool is_usable, in_retry;
	bool has_name, says_failed, is_internal_error;
	bool has_unrun_test; /* a report of ours, written before the run had ended */
	struct buf text;
	size_t first_retry;
};

/* New versions of Expat deprecate this for a function that old ones lack. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static unsigned long current_line(XML_Parser parser)
{
	return XML_GetCurrentLineNumber(parser);
}
#pragma GCC diagnostic pop

static void begin_case(struct reader *reader, const char **attributes)
{
	struct case_names names = { .classname = junit_attribute(attributes, "classname"),
				    .name = junit_attribute(attributes, "name"),
				    .file = str_or(junit_attribute(attributes, "file"), reader->suite->file),
				    .has_line = junit_attribute(attributes, "line") };
	const char *time = junit_attribute(attributes, "time");
	double seconds = time ? strtod(time, NULL) : NAN;

	reader->case_depth = reader->depth;
	reader->results = (struct totals){ 0 };
	reader->final = (struct imported_attempt){ .outcome = OUTCOME_PASSED,
						   .started = reader->clock,
						   .duration = seconds >= 0 && seconds < 1e9 ? seconds : NAN };
	reader->has_name = names.name;
	if (reader->suite->dialect == DIALECT_GTEST)
		reader->nodeid = gtest_begin_xml_case(&reader->gtest, attributes, &reader->final);
	else if (reader->suite->dialect == DIALECT_CTEST)
		reader->nodeid = ctest_begin_case(attributes, &reader->final);
	else if (names.name && reader->suite->dialect == DIALECT_CATCH2)
		reader->nodeid = catch2_nodeid(reader->imported->program, reader->suite->name, &names);
	else if (names.name)
		reader->nodeid = junit_nodeid(&names);
	/* Some writers say that a case failed in this attribute alone. */
	reader->says_failed =
		is_choice("fail|failed|failure|error", str_or(junit_attribute(attributes, "status"), "run"));
	reader->is_internal_error = str_equal(names.classname, "pytest") && str_equal(names.name, "internal");
	reader->is_usable = reader->nodeid;
	reader->first_retry = reader->imported->attempt_count;
	reader->clock += isnan(reader->final.duration) ? 0 : reader->final.duration;
}

static void begin_result(struct reader *reader, const char *element, const char **attributes)
{
	const char *type = junit_attribute(attributes, "type"), *message = junit_attribute(attributes, "message");
	enum outcome named = outcome_parse(type),
		     outcome = str_equal(element, "failure") ? OUTCOME_FAILED : OUTCOME_ERROR;
	struct imported_attempt *final = &reader->final;

	reader->results.of[str_equal(element, "failure") ? TOTAL_FAILED
			   : str_equal(element, "error") ? TOTAL_ERRORS
							 : TOTAL_SKIPPED]++;
	if (reader->suite->dialect != DIALECT_JUNIT) {
		native_take_result(reader->suite->dialect, element, message, final);
		return;
	}
	reader->has_unrun_test |= named == OUTCOME_PENDING;
	bool is_skipped = str_equal(element, "skipped");

	if (is_skipped ? named == OUTCOME_NOT_RUN : outcome_is_unresolved(named))
		outcome = named;
	else if (is_skipped)
		outcome =
			str_equal(type, "pytest.xfail") || str_equal(type, "XFAIL") ? OUTCOME_XFAILED : OUTCOME_SKIPPED;
	reader->is_usable &= named != OUTCOME_PENDING && !str_equal(message, "collection skipped");
	if (!reader->nodeid || outcome_is_unresolved(final->outcome))
		return;
	final->outcome = outcome;
	str_assign(&final->cause, !strstr(reader->nodeid, "::") ? "collection" : str_starts(type, "SIG") ? type : NULL);
	import_set_message(final, message);
}

static void begin_retry(struct reader *reader, const char *element, const char **attributes)
{
	struct imported_attempt *retry = import_add(reader->imported, reader->nodeid,
						    str_ends(element, "Error") ? OUTCOME_ERROR : OUTCOME_FAILED);

	retry->inner = true;
	retry->started = reader->final.started;
	import_set_message(retry, str_or(junit_attribute(attributes, "message"), ""));
	reader->in_retry = true;
}

static bool is_retry(const char *element)
{
	return is_choice("rerun|rerunFailure|rerunError|flakyFailure|flakyError", element);
}

static bool is_suite(const struct reader *reader, const char *element)
{
	return !reader->case_depth && is_choice("testsuite|testsuites", element);
}

static void on_start(void *context, const char *element, const char **attributes)
{
	struct reader *reader = context;
	bool zoned;

	if (++reader->depth > DEEPEST) {
		reader->refusal = "it nests more than 100 deep";
		XML_StopParser(reader->parser, false);
	} else if (is_suite(reader, element)) {
		reader->suite = junit_suite_open(reader->suite, attributes, current_line(reader->parser));
		if (!parse_datetime(junit_attribute(attributes, "timestamp"), &reader->clock, &zoned))
			reader->clock = NAN;
	} else if (str_equal(element, "testcase") && !reader->case_depth) {
		begin_case(reader, attributes);
	} else if (reader->case_depth && is_choice("failure|error|skipped", element)) {
		begin_result(reader, element, attributes);
	} else if (reader->nodeid && is_retry(element)) {
		begin_retry(reader, element, attributes);
	}
	buf_truncate(&reader->text, 0);
}

static void on_text(void *context, const char *text, int length)
{
	struct reader *reader = context;

	if (reader->case_depth && reader->text.len < MAX_TRACEBACK_BYTES)
		buf_add(&reader->text, text, (size_t)length);
}

static void append(char **to, const struct buf *text, size_t limit)
{
	if (text->data && *str_trim(text->data) && strlen(str_or(*to, "")) < limit)
		str_assign_owned(to, xasprintf("%s%s%s", str_or(*to, ""), *to ? "\n" : "", text->data));
}

static void discard(struct imported_attempt *attempt)
{
	free(attempt->cause);
	import_free_texts(attempt);
	*attempt = (struct imported_attempt){ 0 };
}

/* When a session is interrupted, pytest writes a case without a name for the test that was running. */
static void report_unnamed_case(struct reader *reader)
{
	SCOPED(str) char *message =
		xasprintf("%s, line %lu: a test case does not say which file or test it is%s", reader->name,
			  current_line(reader->parser), reader->has_name ? "" : ", as after an interrupted session");

	if (!reader->has_name || totals_failures(&reader->results))
		import_fail_job(reader->imported, "%s", message);
	else
		import_warn(reader->imported, "%s", message);
}

/* Records what a case says about the whole job. Such a case may not be a test at all. */
static void check_case(struct reader *reader)
{
	struct imported_attempt *final = &reader->final;

	if (reader->says_failed && !totals_failures(&reader->results)) {
		final->outcome = OUTCOME_FAILED;
		reader->results.of[TOTAL_FAILED]++;
	}
	if (reader->suite->dialect == DIALECT_GTEST) {
		reader->is_usable = gtest_end_case(&reader->gtest, reader->nodeid, final);
	} else if (!reader->nodeid) {
		report_unnamed_case(reader);
	} else if (reader->is_internal_error) {
		reader->is_usable = false;
		import_fail_job_with(reader->imported, final->traceback, "%s: pytest had an internal error",
				     reader->name);
	} else if (reader->suite->dialect == DIALECT_CATCH2) {
		catch2_end_case(final);
		if (final->cause)
			import_fail_job(reader->imported, "%s: the program died of %s, so later tests did not run",
					reader->name, final->cause);
	}
}

static void end_case(struct reader *reader)
{
	struct imported *imported = reader->imported;
	struct junit_suite *suite = reader->suite;
	size_t latest = reader->nodeid ? string_index_get(&suite->latest, reader->nodeid) : 0;
	const struct imported_attempt *before = import_at(imported, latest);
	bool is_teardown = str_starts(reader->final.message, "failed on teardown");
	/* pytest writes a failed teardown after a failed call as a second case. */
	bool is_second_case = is_teardown && before && before->outcome == OUTCOME_FAILED;

	check_case(reader);
	junit_suite_count(suite, &reader->results, is_teardown, is_second_case);
	if (before && before->outcome == OUTCOME_PASSED && reader->is_usable && suite->dialect == DIALECT_JUNIT)
		*ARRAY_PUSH(suite->repeated, suite->repeated_count) = latest - 1;
	if (reader->is_usable && !is_second_case) {
		struct imported_attempt *added = import_add(imported, reader->nodeid, reader->final.outcome);

		reader->final.nodeid = added->nodeid;
		reader->final.order = added->order;
		reader->final.process = added->process;
		*added = reader->final;
		reader->final = (struct imported_attempt){ 0 };
		*string_index_at(&suite->latest, reader->nodeid) = imported->attempt_count;
	}
	import_set_origin(imported, reader->first_retry, ORIGIN_HOST, suite->host);
	import_spill(imported, reader->first_retry);
	if (imported->attempt_count > MAX_IMPORTED_ATTEMPTS)
		XML_StopParser(reader->parser, false);
	reader->case_depth = 0;
	discard(&reader->final);
	str_assign(&reader->nodeid, NULL);
	reader->in_retry = false;
}

static void on_end(void *context, const char *element)
{
	struct reader *reader = context;
	bool ends_case = reader->depth-- == reader->case_depth;

	if (is_suite(reader, element) && !reader->refusal)
		reader->suite = junit_suite_close(reader->suite, reader->imported, reader->name);
	if (!reader->case_depth)
		return;
	struct imported_attempt *attempt = reader->in_retry ? import_last(reader->imported) : &reader->final;

	if (is_choice("system-out|system-err", element))
		append(&attempt->output, &reader->text, MAX_OUTPUT_BYTES);
	else if (is_choice("failure|error|stackTrace", element) || is_retry(element))
		append(&attempt->traceback, &reader->text, MAX_TRACEBACK_BYTES);
	reader->in_retry &= !is_retry(element);
	buf_truncate(&reader->text, 0);
	if (ends_case)
		end_case(reader);
}

static void on_doctype(void *context, const char *name, const char *system_id, const char *public_id, int has_subset)
{
	struct reader *reader = context;

	if (has_subset) {
		reader->refusal = "it declares entities, which a JUnit report never needs";
		XML_StopParser(reader->parser, false);
	}
}

static bool parse(XML_Parser parser, const struct buf *start, int fd)
{
	size_t blank = strspn(buf_str(start), " \t\r\n");
	char piece[65536];

	blank = blank < start->len && start->data[blank] == '<' ? blank : 0;
	bool is_valid = XML_Parse(parser, buf_str(start) + blank, (int)(start->len - blank), false) == XML_STATUS_OK;

	for (ssize_t length = 1; is_valid && length > 0;) {
		length = fd < 0 ? 0 : read(fd, piece, sizeof piece);
		is_valid = XML_Parse(parser, piece, length > 0 ? (int)length : 0, length <= 0) == XML_STATUS_OK;
	}
	return is_valid;
}

int import_junit(struct imported *imported, const struct buf *start, int fd, const char *name, struct err *e)
{
	struct reader reader = { .parser = XML_ParserCreate(NULL),
				 .imported = imported,
				 .name = name,
				 .gtest = gtest_report_of(imported, name),
				 .clock = NAN,
				 .suite = junit_suite_open(NULL, (const char *[]){ NULL }, 0) };
	size_t before = imported->attempt_count;
	int status = 0;

	imported->process_count++;
	reader.suite->dialect = dialect_of_xml(buf_str(start));
	XML_SetUserData(reader.parser, &reader);
	XML_SetElementHandler(reader.parser, on_start, on_end);
	XML_SetCharacterDataHandler(reader.parser, on_text);
	XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
	XML_SetParamEntityParsing(reader.parser, XML_PARAM_ENTITY_PARSING_NEVER);
	if (!parse(reader.parser, start, fd)) {
		status = err_input(e, "%s, line %lu: %s", name, current_line(reader.parser),
				   str_or(reader.refusal, XML_ErrorString(XML_GetErrorCode(reader.parser))));
		/* The cases that were complete before the damage still prove their verdicts. */
		if (!reader.refusal && imported->attempt_count > before) {
			import_fail_job(imported, "%s; the rest of the file is lost", e->msg);
			status = 0;
		}
	}
	if (reader.has_unrun_test)
		import_fail_job(imported, "%s has tests that were not run yet", name);
	if (dialect_of_xml(buf_str(start)) == DIALECT_CTEST)
		ctest_number_duplicates(imported, before, NULL);
	while (reader.suite)
		reader.suite = junit_suite_close(reader.suite, imported, name);
	XML_ParserFree(reader.parser);
	discard(&reader.final);
	buf_drop(&reader.text);
	free(reader.nodeid);
	gtest_report_drop(&reader.gtest);
	return status;
}
