/* The log of run_tests.py: "Running: NODE" under a rule, any output, then a mark and a verdict. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/index.h"
#include "common/regex.h"
#include "common/text.h"
#include "common/textfile.h"
#include "daemon/import/import.h"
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

/* The script takes a test whose subtest failed for a pass. */
static void check_totals(struct imported *imported, const char *name, const struct totals *counted)
{
	const struct imported_attempt *attempt = &imported->attempts[imported->attempt_count - 1];

	if (outcome_is_unresolved(attempt->outcome) || counted->of[TOTAL_FAILED] + counted->of[TOTAL_ERRORS] <= 0)
		return;
	SCOPED(str) char *counts = totals_describe(counted, 1);
	struct totals named = { .of[TOTAL_TESTS] = NOT_COUNTED };

	named.of[attempt->outcome == OUTCOME_PASSED    ? TOTAL_PASSED
		 : attempt->outcome == OUTCOME_SKIPPED ? TOTAL_SKIPPED
						       : TOTAL_XFAILED] = 1;
	mismatches_add(&imported->mismatches, name, counted, &named,
		       xasprintf("%s: the totals differ: pytest counts %s for %.300s, but the log calls it %s", name,
				 counts, attempt->nodeid, outcome_name(attempt->outcome)));
}

static void add_signal(struct imported *imported, const struct string_index *latest, struct regex *listed,
		       const char *line)
{
	SCOPED(str) char *nodeid = regex_group(listed, line, 1);
	size_t position = string_index_get(latest, nodeid);

	if (position && !imported->attempts[position - 1].cause)
		imported->attempts[position - 1].cause = regex_group(listed, line, 2);
}

void import_runner_log(struct imported *imported, char *text, const char *name)
{
	SCOPED(regex) struct regex *heading = regex_of("^(?:\\[[^]]*\\] *)?Running: (\\S.*?) *$");
	SCOPED(regex) struct regex *verdict =
		regex_of("^(?:✓|✗|\\?) (PASSED|SKIPPED|XFAILED|FAILED|ERROR|TIMEDOUT|MISSED)\\b(?: \\(([\\d.]+)s)?");
	SCOPED(regex) struct regex *listed = regex_of("^ *- (\\S.*) \\([\\d.]+s, signal=(\\w+)\\)$");
	SCOPED(buf) struct buf output = { 0 };
	SCOPED(regex) struct regex *totals = regex_of(TOTALS_LINE);
	SCOPED(string_index) struct string_index latest = { 0 }; /* by id: the position of its last attempt, plus one */
	struct totals counted = { 0 };
	bool after_rule = false, is_open = false;

	for (const char *line; (line = text_next_line(&text)); after_rule = is_rule(line)) {
		if (after_rule && regex_search(heading, line)) {
			SCOPED(str) char *nodeid = regex_group(heading, line, 1);

			import_add(imported, nodeid, OUTCOME_INTERRUPTED);
			*string_index_at(&latest, nodeid) = imported->attempt_count;
			counted = totals_unknown();
			buf_truncate(&output, 0);
			is_open = true;
		} else if (is_open && regex_search(verdict, line)) {
			conclude(&imported->attempts[imported->attempt_count - 1], verdict, line, &output);
			check_totals(imported, name, &counted);
			is_open = false;
		} else if (is_open && !is_rule(line)) {
			SCOPED(str) char *parts = regex_search(totals, line) ? regex_group(totals, line, 2) : NULL;

			counted = parts ? totals_parse(parts) : counted;
			if (output.len < MAX_TRACEBACK_BYTES)
				buf_printf(&output, "%s\n", line);
		} else if (!is_open && regex_search(listed, line)) {
			add_signal(imported, &latest, listed, line);
		}
	}
}
