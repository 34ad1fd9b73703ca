/* The log of run_tests.py: "Running: NODE" under a rule, any output, then a mark and a verdict. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/regex.h"
#include "common/text.h"
#include "common/textfile.h"
#include "daemon/intake/import.h"
#include "proto/limits.h"

static bool is_rule(const char *line)
{
	return strlen(line) == 70 && strspn(line, "=") == 70;
}

static void conclude(struct imported_attempt *attempt, struct regex *verdict, const char *line, struct buf *output)
{
	SCOPED(str) char *word = regex_group(verdict, line, 1);
	SCOPED(str) char *seconds = regex_group(verdict, line, 2);

	for (enum outcome outcome = 0; outcome_is_verdict(outcome); outcome++)
		if (!strcasecmp(word, outcome_name(outcome)))
			attempt->outcome = outcome;
	attempt->duration = seconds ? fmin(strtod(seconds, NULL), 1e9) : NAN;
	if (outcome_is_unresolved(attempt->outcome))
		attempt->traceback = buf_take(output);
}

static void add_signal(struct imported *imported, size_t first, struct regex *listed, const char *line)
{
	SCOPED(str) char *nodeid = regex_group(listed, line, 1);

	for (size_t i = imported->attempt_count; i-- > first;) {
		if (str_equal(imported->attempts[i].nodeid, nodeid) && !imported->attempts[i].cause) {
			imported->attempts[i].cause = regex_group(listed, line, 2);
			return;
		}
	}
}

void import_runner_log(struct imported *imported, char *text, const char *name)
{
	SCOPED(regex) struct regex *heading = regex_of("^(?:\\[[^]]*\\] *)?Running: (\\S.*?) *$");
	SCOPED(regex) struct regex *verdict =
		regex_of("^(?:✓|✗|\\?) (PASSED|SKIPPED|XFAILED|FAILED|ERROR|TIMEDOUT|MISSED)\\b(?: \\(([\\d.]+)s)?");
	SCOPED(regex) struct regex *listed = regex_of("^ *- (\\S.*) \\([\\d.]+s, signal=(\\w+)\\)$");
	SCOPED(buf) struct buf output = { 0 };
	size_t first = imported->attempt_count;
	bool after_rule = false, is_open = false;

	for (const char *line; (line = text_next_line(&text)); after_rule = is_rule(line)) {
		if (after_rule && regex_search(heading, line)) {
			SCOPED(str) char *nodeid = regex_group(heading, line, 1);

			import_add(imported, nodeid, OUTCOME_INTERRUPTED);
			buf_truncate(&output, 0);
			is_open = true;
		} else if (is_open && regex_search(verdict, line)) {
			conclude(&imported->attempts[imported->attempt_count - 1], verdict, line, &output);
			is_open = false;
		} else if (is_open && !is_rule(line) && output.len < MAX_TRACEBACK_BYTES) {
			buf_printf(&output, "%s\n", line);
		} else if (!is_open && regex_search(listed, line)) {
			add_signal(imported, first, listed, line);
		}
	}
}
