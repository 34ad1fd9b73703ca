/* JUnit XML as pytest, PyTorch's CI, Surefire's convention for retries, and we ourselves write it. */
#include <ctype.h>
#include <expat.h>
#include <math.h>
#include <string.h>

#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/intake/import.h"
#include "proto/commands.h"
#include "proto/limits.h"

enum { DEEPEST = 100 };

struct reader {
	XML_Parser parser;
	struct imported *imported;
	const char *name, *refusal;
	int depth;
	double clock; /* when the next test case began */
	bool by_pytest;
	size_t first_of_suite;

	char *nodeid; /* while inside a test case */
	struct imported_attempt final;
	bool is_usable, in_retry;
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

static const char *attribute(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2)
		if (str_equal(attributes[0], name))
			return attributes[1];
	return NULL;
}

/* How many of a classname's parts are the module: up to the last that looks like a test file, or is not capitalised. */
static size_t module_length(const struct strv *parts)
{
	size_t lowercase = 0, like_a_file = 0;

	for (size_t i = 0; i < parts->count; i++) {
		const char *part = parts->items[i];

		if (str_starts(part, "test_") || str_ends(part, "_test"))
			like_a_file = i + 1;
		if (!isupper((unsigned char)*part))
			lowercase = i + 1;
	}
	return like_a_file ? like_a_file : lowercase;
}

static char *nodeid_of(const char *classname, const char *name, const char *file)
{
	SCOPED(strv) struct strv parts = { 0 };
	struct buf id = { 0 };

	/* A file that could not be collected has no class, and its module as its name. */
	strv_split(&parts, str_or(classname, name), ".");
	size_t module = str_or(classname, NULL) ? module_length(&parts) : parts.count;

	/* PyTorch moves the module to `file`, and drops the test/ before it. */
	if (!module && file)
		buf_printf(&id, "%s%s", str_starts(file, "test/") ? "" : "test/", file);
	for (size_t i = 0; i < parts.count; i++)
		buf_printf(&id, "%s%s%s",
			   i >= module ? "::"
			   : i         ? "/"
				       : "",
			   parts.items[i], i + 1 == module ? ".py" : "");
	if (str_or(classname, NULL))
		buf_printf(&id, "::%s", name);
	if (module || file)
		return buf_take(&id);
	buf_drop(&id);
	return NULL;
}

static void begin_case(struct reader *reader, const char **attributes)
{
	const char *name = str_or(attribute(attributes, "name"), NULL), *classname = attribute(attributes, "classname");
	const char *time = attribute(attributes, "time");
	double seconds = time ? strtod(time, NULL) : NAN;

	reader->nodeid = name ? nodeid_of(classname, name, attribute(attributes, "file")) : NULL;
	reader->final = (struct imported_attempt){ .outcome = OUTCOME_PASSED,
						   .started = reader->clock,
						   .duration = seconds >= 0 && seconds < 1e9 ? seconds : NAN };
	reader->is_usable = true;
	reader->first_retry = reader->imported->attempt_count;
	reader->clock += isnan(reader->final.duration) ? 0 : reader->final.duration;
	if (!reader->nodeid)
		import_note_unused(reader->imported,
				   xasprintf("%s, line %lu: a test case does not say which file or test it is",
					     reader->name, current_line(reader->parser)));
}

static void begin_result(struct reader *reader, const char *element, const char **attributes)
{
	const char *type = attribute(attributes, "type"), *message = str_or(attribute(attributes, "message"), NULL);
	enum outcome named = outcome_parse(type),
		     outcome = str_equal(element, "failure") ? OUTCOME_FAILED : OUTCOME_ERROR;
	struct imported_attempt *final = &reader->final;

	if (str_equal(element, "skipped"))
		outcome =
			str_equal(type, "pytest.xfail") || str_equal(type, "XFAIL") ? OUTCOME_XFAILED : OUTCOME_SKIPPED;
	else if (outcome_is_unresolved(named))
		outcome = named;
	reader->is_usable &= named != OUTCOME_PENDING && !str_equal(message, "collection skipped");
	if (outcome_is_unresolved(final->outcome))
		return;
	final->outcome = outcome;
	str_assign(&final->cause, !strstr(reader->nodeid, "::") ? "collection" : str_starts(type, "SIG") ? type : NULL);
	free(final->message);
	final->message = message ? xstrndup(message, MAX_MESSAGE_BYTES) : NULL;
}

static void begin_retry(struct reader *reader, const char *element, const char **attributes)
{
	struct imported_attempt *retry = import_add(reader->imported, reader->nodeid,
						    str_ends(element, "Error") ? OUTCOME_ERROR : OUTCOME_FAILED);

	retry->inner = true;
	retry->started = reader->final.started;
	retry->message = xstrndup(str_or(attribute(attributes, "message"), ""), MAX_MESSAGE_BYTES);
	reader->in_retry = true;
}

static bool is_retry(const char *element)
{
	return is_choice("rerun|rerunFailure|rerunError|flakyFailure|flakyError", element);
}

static void on_start(void *context, const char *element, const char **attributes)
{
	struct reader *reader = context;
	bool zoned;

	if (++reader->depth > DEEPEST) {
		reader->refusal = "it nests more than 100 deep";
		XML_StopParser(reader->parser, false);
	} else if (str_equal(element, "testsuite")) {
		reader->by_pytest = str_equal(attribute(attributes, "name"), "pytest");
		reader->first_of_suite = reader->imported->attempt_count;
		if (!parse_datetime(attribute(attributes, "timestamp"), &reader->clock, &zoned))
			reader->clock = NAN;
	} else if (str_equal(element, "testcase") && !reader->nodeid) {
		begin_case(reader, attributes);
	} else if (reader->nodeid && is_choice("failure|error|skipped", element)) {
		begin_result(reader, element, attributes);
	} else if (reader->nodeid && is_retry(element)) {
		begin_retry(reader, element, attributes);
	}
	buf_truncate(&reader->text, 0);
}

static void on_text(void *context, const char *text, int length)
{
	struct reader *reader = context;

	if (reader->nodeid && reader->text.len < MAX_TRACEBACK_BYTES)
		buf_add(&reader->text, text, (size_t)length);
}

static void append(char **to, const struct buf *text, size_t limit)
{
	if (!text->data || !*str_trim(text->data) || (*to && strlen(*to) >= limit))
		return;
	char *joined = xasprintf("%s%s%s", str_or(*to, ""), *to ? "\n" : "", text->data);

	free(*to);
	*to = joined;
}

static void discard(struct imported_attempt *attempt)
{
	free(attempt->cause);
	free(attempt->message);
	free(attempt->traceback);
	free(attempt->output);
	*attempt = (struct imported_attempt){ 0 };
}

static void end_case(struct reader *reader)
{
	struct imported *imported = reader->imported;
	struct imported_attempt *before =
		reader->first_retry > reader->first_of_suite ? &imported->attempts[reader->first_retry - 1] : NULL;
	bool repeats = before && reader->by_pytest && str_equal(before->nodeid, reader->nodeid);

	/* pytest writes a failed teardown after a failed call as a second case, and a rerun as an empty one. */
	if (repeats && outcome_is_failure(before->outcome) && str_starts(reader->final.message, "failed on teardown")) {
		reader->is_usable = false;
	} else if (repeats && before->outcome == OUTCOME_PASSED) {
		before->outcome = OUTCOME_FAILED;
		before->inner = true;
		str_assign(&before->message, "pytest ran it again");
	}
	if (reader->is_usable) {
		struct imported_attempt *added = import_add(imported, reader->nodeid, reader->final.outcome);

		reader->final.nodeid = added->nodeid;
		reader->final.order = added->order;
		*added = reader->final;
		reader->final = (struct imported_attempt){ 0 };
	}
	discard(&reader->final);
	str_assign(&reader->nodeid, NULL);
	reader->in_retry = false;
}

static void on_end(void *context, const char *element)
{
	struct reader *reader = context;

	reader->depth--;
	if (!reader->nodeid)
		return;
	struct imported_attempt *attempt =
		reader->in_retry ? &reader->imported->attempts[reader->imported->attempt_count - 1] : &reader->final;

	if (is_choice("system-out|system-err", element))
		append(&attempt->output, &reader->text, MAX_OUTPUT_BYTES);
	else if (is_choice("failure|error|stackTrace", element) || is_retry(element))
		append(&attempt->traceback, &reader->text, MAX_TRACEBACK_BYTES);
	reader->in_retry &= !is_retry(element);
	buf_truncate(&reader->text, 0);
	if (str_equal(element, "testcase"))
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

int import_junit(struct imported *imported, const char *bytes, size_t length, const char *name, struct err *e)
{
	struct reader reader = { .parser = XML_ParserCreate(NULL),
				 .imported = imported,
				 .name = name,
				 .clock = NAN,
				 .first_of_suite = imported->attempt_count };
	size_t before = imported->attempt_count, blank = strspn(bytes, " \t\r\n");
	int status = 0;

	XML_SetUserData(reader.parser, &reader);
	XML_SetElementHandler(reader.parser, on_start, on_end);
	XML_SetCharacterDataHandler(reader.parser, on_text);
	XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
	XML_SetParamEntityParsing(reader.parser, XML_PARAM_ENTITY_PARSING_NEVER);
	blank = blank < length && bytes[blank] == '<' ? blank : 0;
	if (XML_Parse(reader.parser, bytes + blank, (int)(length - blank), true) != XML_STATUS_OK) {
		status = err_input(e, "%s, line %lu: %s", name, current_line(reader.parser),
				   str_or(reader.refusal, XML_ErrorString(XML_GetErrorCode(reader.parser))));
		/* The cases that were complete before the damage still prove their verdicts. */
		if (!reader.refusal && imported->attempt_count > before) {
			import_note_unused(imported, xasprintf("%s; the rest of the file is not used", e->msg));
			status = 0;
		}
	}
	XML_ParserFree(reader.parser);
	discard(&reader.final);
	buf_drop(&reader.text);
	free(reader.nodeid);
	return status;
}
