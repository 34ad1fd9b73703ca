#include "daemon/import/catch2.h"

#include <string.h>

#include "common/regex.h"
#include "common/text.h"
#include "proto/limits.h"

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
void catch2_take_result(const char *element, const char *message, struct imported_attempt *attempt)
{
	if (attempt->outcome == OUTCOME_XFAILED || outcome_is_failure(attempt->outcome))
		return;
	if (str_equal(element, "skipped"))
		attempt->outcome = str_starts(message, "TEST_CASE tagged with !") ? OUTCOME_XFAILED : OUTCOME_SKIPPED;
	else
		attempt->outcome = str_equal(element, "error") ? OUTCOME_ERROR : OUTCOME_FAILED;
	free(attempt->message);
	attempt->message = message ? xstrndup(message, MAX_MESSAGE_BYTES) : NULL;
}

/* The `message` of an element is the bare expression, or missing. Its text has the values and the exception's words. */
void catch2_end_case(struct imported_attempt *attempt)
{
	if (!outcome_is_failure(attempt->outcome) || !attempt->traceback)
		return;
	SCOPED(regex) struct regex *signal = regex_of("(?m)^\\s*(SIG[A-Z]+) - .*(?:signal|[Ss]tack overflow)");
	SCOPED(strv) struct strv lines = { 0 };
	SCOPED(buf) struct buf message = { 0 };

	strv_split(&lines, attempt->traceback, "\n");
	for (size_t i = 0; i < lines.count && !str_starts(lines.items[i], "at "); i++) {
		const char *line = str_trim(lines.items[i]);

		if (*line && !str_equal(line, "FAILED:"))
			buf_printf(&message, "%s%s", message.len ? " " : "", line);
	}
	if (message.len) {
		free(attempt->message);
		attempt->message = xstrndup(message.data, MAX_MESSAGE_BYTES);
	}
	if (regex_search(signal, attempt->traceback)) {
		attempt->outcome = OUTCOME_FAILED;
		attempt->cause = regex_group(signal, attempt->traceback, 1);
	}
}
