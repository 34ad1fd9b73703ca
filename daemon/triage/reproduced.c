#include "daemon/triage/reproduced.h"

#include "common/text.h"
#include "daemon/triage/clues.h"
#include "daemon/triage/same_failure.h"
#include "proto/cause.h"

/* Runners cut long messages, and not all in the same place. */
enum { MOST_BYTES_COMPARED = 160 };

/* The script of a test that hangs runs it under timeout(1), which has this status. */
static const char ENDED_BY_TIMEOUT[] = "the process ended with exit 124";

/* Each pattern is replaced by the text beside it. The second removes pytest's margin and Python's underlining. */
static const char *const NORMALISERS[][2] = {
	{ "\\x1b\\[[0-9;]*m", "" },
	{ "(?m)^E(?= |$)|^ *[~^]+$", "" },
	{ "(?<![\\w.-])[\\w.-]*+/[^\\s'\":,)\\]]*", "/" },
	{ "\\b0[xX][0-9a-fA-F]+|\\b[0-9a-f]{12,}\\b|(?<![\\w.])-?\\d+(?:\\.\\d+)*(?:[eE][-+]?\\d+)?", "N" },
	{ "\\s+", " " },
};

static char *normalise(const char *text)
{
	struct buf result = { 0 };

	buf_puts(&result, str_or(text, ""));
	ARRAY_EACH(rule, NORMALISERS, ARRAY_LEN(NORMALISERS)) {
		SCOPED(regex) struct regex *pattern = regex_of((*rule)[0]);

		regex_replace(pattern, &result, (*rule)[1]);
	}
	return buf_take(&result);
}

static bool mentions(const char *normalised_output, const char *text)
{
	SCOPED(str) char *normalised = normalise(text);
	char start[MOST_BYTES_COMPARED];

	str_copy(start, sizeof start, str_trim(normalised));
	return *start && strstr(normalised_output, start);
}

/* ctest and PyTorch's ranks outlive a crash, and say in their own words what it was. */
static bool tells_of_signal(const char *output, int signal)
{
	SCOPED(str) char *pattern =
		xasprintf("\\b%s\\b|(?:code|signal) -%d\\b%s", CAUSE_NAMES[CAUSE_SIGNAL + signal], signal,
			  signal == SIGSEGV   ? "|Exception: SegFault|Segmentation fault"
			  : signal == SIGABRT ? "|(?:Subprocess|Child) aborted|Python error: Aborted"
			  : signal == SIGFPE  ? "|Exception: Numerical"
			  : signal == SIGILL  ? "|Exception: Illegal"
					      : "");

	return regex_occurs(pattern, output);
}

/* The line that names the failure. For a test of ctest that is the last it printed, to which we have added its status.
 */
static char *main_line(const struct result_row *test)
{
	struct clues *clues = clues_new();
	SCOPED(exception) struct exception inner = clue_of_wrapped(clues, test->message, test->traceback);
	SCOPED(regex) struct regex *status = regex_of(" \\(exit \\d+\\)$");
	SCOPED(str) char *root = inner.text ? text_first_line(inner.text) : clue_of_root(clues, test);
	struct buf line = { 0 };

	clues_free(clues);
	buf_puts(&line, root);
	regex_replace(status, &line, "");
	return buf_take(&line);
}

static bool prints_same_error(const struct result_row *test, const char *printed)
{
	SCOPED(failure_comparer) struct failure_comparer comparer = { 0 };
	SCOPED(str) char *output = normalise(printed);
	SCOPED(str) char *line = main_line(test);
	SCOPED(str) char *statement = failed_assertion(&comparer, test);
	/* Only pytest explains an assertion. Under unittest there is just the statement, and then the exception. */
	SCOPED(str) char *unexplained = statement ? xasprintf("%s AssertionError", statement) : NULL;

	return mentions(output, line) || (unexplained && mentions(output, unexplained));
}

bool script_reproduces(const struct result_row *test, const struct result_row *script)
{
	enum cause cause = cause_parse(test->cause);
	const char *output = str_or(script->output, "");

	if (test->outcome == OUTCOME_TIMEDOUT)
		return script->outcome == OUTCOME_TIMEDOUT || str_equal(script->message, ENDED_BY_TIMEOUT) ||
		       regex_occurs("\\*\\*\\*Timeout|Failed: Timeout|\\+ Timeout \\+|timed out after", output);
	if (script->outcome == OUTCOME_TIMEDOUT)
		return false;
	/* A message that says how the process ended stands in brackets if the GPU then failed its check. */
	SCOPED(str) char *in_brackets = xasprintf("%s)", str_or(script->message, "?"));

	if (cause && (str_equal(test->cause, script->cause) || str_equal(test->message, script->message) ||
		      str_ends(test->message, in_brackets)))
		return true;
	if (cause >= CAUSE_SIGNAL && cause < CAUSE_EXIT)
		return tells_of_signal(output, (int)(cause - CAUSE_SIGNAL));
	/* Of a test of ctest that printed nothing, we know only that it failed. */
	if (str_starts(test->message, "it ended with exit ") || str_starts(test->message, "it succeeded, and has"))
		return strstr(output, "***Failed");
	return prints_same_error(test, output);
}
