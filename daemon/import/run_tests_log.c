/* Reads the log of run_tests.py. Each test has "Running: ID" under a rule, any output, then a mark and a verdict. */
#include "common/index.h"
#include "common/regex.h"
#include "common/textfile.h"
#include "daemon/import/import.h"
#include "proto/limits.h"

static bool is_rule(const char *line)
{
	return strlen(line) == 70 && strspn(line, "=") == 70;
}

static void read_verdict(struct imported_attempt *attempt, const struct matcher *matcher, struct buf *output)
{
	const char *word = matcher->groups[1], *seconds = matcher->groups[2];

	for (enum outcome outcome = 0; outcome_is_verdict(outcome); outcome++)
		if (!strcasecmp(str_equal(word, "TIMEOUT") ? "TIMEDOUT" : word, outcome_name(outcome)))
			attempt->outcome = outcome;
	attempt->duration = seconds ? fmin(strtod(seconds, NULL), 1e9) : NAN;
	if (outcome_is_unresolved(attempt->outcome))
		attempt->traceback = buf_take(output);
}

/* The script calls a test passed even if a subtest failed, so pytest's own totals overrule it. */
static void check_totals(struct imported *imported, const char *name, const struct totals *counted)
{
	struct imported_attempt *attempt = import_last(imported);

	if (outcome_is_unresolved(attempt->outcome) || !totals_failures(counted))
		return;
	SCOPED(str) char *counts = totals_describe(counted, 1);
	struct totals named = { .of[TOTAL_TESTS] = NOT_COUNTED };

	named.of[total_named(outcome_name(attempt->outcome))] = 1;
	import_mismatch(imported, name, counted, &named,
			"%s: the totals differ: pytest counts %s for %.300s, but the log calls it %s", name, counts,
			attempt->nodeid, outcome_name(attempt->outcome));
	attempt->outcome = counted->of[TOTAL_FAILED] > 0 ? OUTCOME_FAILED : OUTCOME_ERROR;
	attempt->message = xasprintf("pytest counts %s", counts);
}

static const char HEADING[] = "^(?:\\[[^]]*\\] *)?Running: (\\S.*?) *$";
static const char VERDICT[] =
	"^(?:✓|✗|\\?) (PASSED|SKIPPED|XFAILED|FAILED|ERROR|TIMEDOUT|TIMEOUT|MISSED)\\b(?: \\(([\\d.]+)s)?";
static const char SUMMARY[] = "^TEST SUMMARY\\b";
static const char COUNT[] = "^(?:Error|Failed|Timed out|Missed): (\\d{1,9}) *$";
static const char LIST[] = "^([A-Z][a-z ]+) tests: *$";
static const char LISTED[] = "^ *- (\\S.*) \\([\\d.]+s(?:, attempts=\\d+)?(?:, signal=(\\w+))?\\) *$";

struct reader {
	struct imported *imported;
	const char *name;
	struct matcher matcher;
	struct string_index latest; /* by id: the position of its last attempt, plus one */
	size_t first_attempt;       /* of the script's present start */

	bool is_open; /* the last attempt has no verdict yet */
	struct buf output;
	struct totals counted; /* by the pytest that ran it */

	bool has_summary;
	long unresolved;     /* that the summary counts */
	enum outcome listed; /* what the summary's present list says of its tests */
};

static void end_unfinished_test(struct reader *reader)
{
	if (!reader->is_open)
		return;
	import_mark_cut_short(import_last(reader->imported));
	import_last(reader->imported)->traceback = buf_take(&reader->output);
	reader->is_open = false;
}

static void check_summary(const struct reader *reader)
{
	struct imported *imported = reader->imported;
	long named = 0;

	for (size_t i = reader->first_attempt; i < imported->attempt_count; i++)
		named += outcome_is_unresolved(imported->attempts[i].outcome) &&
			 string_index_get(&reader->latest, imported->attempts[i].nodeid) == i + 1;
	if (reader->unresolved > named)
		import_fail_job(imported, "%s: the summary counts %ld unresolved test%s, but the log names %ld",
				reader->name, reader->unresolved, plural(reader->unresolved), named);
}

static struct imported_attempt *add_attempt(struct reader *reader, const char *nodeid, enum outcome outcome)
{
	struct imported_attempt *attempt = import_add(reader->imported, nodeid, outcome);
	size_t *position = string_index_at(&reader->latest, nodeid);

	attempt->is_retry = *position > reader->first_attempt;
	*position = reader->imported->attempt_count;
	return attempt;
}

static void begin_test(struct reader *reader, const char *nodeid)
{
	end_unfinished_test(reader);
	if (reader->has_summary) {
		check_summary(reader);
		reader->imported->process_count++;
		reader->first_attempt = reader->imported->attempt_count;
	}
	add_attempt(reader, nodeid, OUTCOME_INTERRUPTED);
	buf_truncate(&reader->output, 0);
	reader->counted = totals_unknown();
	reader->is_open = true;
	reader->has_summary = false;
	reader->unresolved = 0;
	reader->listed = OUTCOME_UNKNOWN;
}

static void read_output(struct reader *reader, const char *line)
{
	struct imported *imported = reader->imported;

	if (matches(&reader->matcher, VERDICT, line)) {
		read_verdict(import_last(imported), &reader->matcher, &reader->output);
		check_totals(imported, reader->name, &reader->counted);
		reader->is_open = false;
		return;
	}
	if (matches(&reader->matcher, TOTALS_LINE, line))
		reader->counted = totals_parse(reader->matcher.groups[2]);
	if (!is_rule(line) && reader->output.len < MAX_TRACEBACK_BYTES)
		buf_printf(&reader->output, "%s\n", line);
}

/* The summary names the signal of a crash, and the failures whose own lines the log has lost. */
static void read_listed(struct reader *reader, const char *nodeid, const char *signal)
{
	struct imported_attempt *attempt = import_at(reader->imported, string_index_get(&reader->latest, nodeid));

	if (outcome_is_unresolved(reader->listed) && !(attempt && outcome_is_unresolved(attempt->outcome))) {
		attempt = add_attempt(reader, nodeid, reader->listed);
		attempt->is_retry = false;
	}
	if (attempt && !attempt->cause)
		attempt->cause = xstrdup(signal);
}

static void read_summary(struct reader *reader, const char *line)
{
	if (matches(&reader->matcher, COUNT, line)) {
		reader->unresolved += match_number(&reader->matcher, 1);
	} else if (matches(&reader->matcher, LIST, line)) {
		reader->has_summary = true;
		reader->listed = str_starts(line, "Failed ")      ? OUTCOME_FAILED
				 : str_starts(line, "Error ")     ? OUTCOME_ERROR
				 : str_starts(line, "Timed out ") ? OUTCOME_TIMEDOUT
				 : str_starts(line, "Missed ")    ? OUTCOME_MISSED
								  : OUTCOME_UNKNOWN;
	} else if (matches(&reader->matcher, LISTED, line)) {
		read_listed(reader, reader->matcher.groups[1], reader->matcher.groups[2]);
	}
	reader->has_summary |= str_starts(line, "Total tests run: ") || matches(&reader->matcher, SUMMARY, line);
}

void import_run_tests_log(struct imported *imported, char *text, const char *name)
{
	struct reader reader = { .imported = imported, .name = name, .first_attempt = imported->attempt_count };
	bool after_rule = false;

	imported->process_count++;
	for (const char *line; (line = text_next_line(&text)); after_rule = is_rule(line)) {
		if (after_rule && matches(&reader.matcher, SUMMARY, line))
			end_unfinished_test(&reader);
		if (after_rule && matches(&reader.matcher, HEADING, line))
			begin_test(&reader, reader.matcher.groups[1]);
		else if (reader.is_open)
			read_output(&reader, line);
		else
			read_summary(&reader, line);
	}
	end_unfinished_test(&reader);
	check_summary(&reader);
	if (!reader.has_summary)
		import_fail_job(imported, "%s ends before the summary of run_tests.py", name);
	string_index_drop(&reader.latest);
	buf_drop(&reader.output);
	matcher_drop(&reader.matcher);
}
