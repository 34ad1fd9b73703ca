/* Reads what ctest prints, also with -j, -V, --output-on-failure and --repeat, perhaps for several starts. */
#include "common/regex.h"
#include "common/textfile.h"
#include "daemon/import/import.h"
#include "daemon/import/native_reports.h"
#include "proto/limits.h"

static const char START[] = "^ *Start +(\\d{1,9}): (.+)";
/* The groups are "3/10", the test's number, its name, its status and its time. */
static const char RESULT[] = "^ *(?:(\\d{1,9})/(\\d{1,9}) +)?(?:Test|MemCheck) +#(\\d{1,9}): (.+?) \\.++ *"
			     "(Passed\\b.*?|[\\w ]*+\\*\\*\\*\\w.*?)(?: ++([\\d.]{1,12}) sec)?$";
static const char OUTPUT[] = "^(\\d{1,9}):(?: (.*))?$";
static const char TOTALS[] = "^\\d+% tests passed(?:, (\\d{1,9}) tests? failed)? out of (\\d{1,9})";
static const char LISTED[] = "^\\s*(\\d{1,9}) - (.+) \\(([^()]+)\\)(?: +[^()]*)?$";

/* One start of ctest. */
struct run {
	bool has_begun, has_totals, lists_failures, has_errors;
	char *folder;
	size_t first_attempt;
	struct string_index latest; /* by the test's number: the position of its last attempt, plus one */
	long planned, reached;      /* from "3/10" */
	long total, failed;         /* from the totals */
};

struct reader {
	struct imported *imported;
	const char *name;
	struct matcher matcher;
	struct run run;
	size_t first_attempt;
	long *numbers; /* of the test of each attempt from the first on */
	size_t number_count;
	size_t shown; /* the position, plus one, of the failure whose output comes next */
};

static size_t *position_of(struct reader *reader, long number)
{
	SCOPED(str) char *key = xasprintf("%ld", number);

	return string_index_at(&reader->run.latest, key);
}

/* Returns the test's last attempt in this run, or NULL. */
static struct imported_attempt *attempt_of(struct reader *reader, long number)
{
	return import_at(reader->imported, *position_of(reader, number));
}

static void check_ending(struct reader *reader)
{
	const struct run *run = &reader->run;
	struct totals named = { .of[TOTAL_TESTS] = 0 }, counted = totals_unknown();
	const char *why = NULL;

	for (size_t i = run->first_attempt; i < reader->imported->attempt_count; i++) {
		struct imported_attempt *attempt = &reader->imported->attempts[i];

		if (attempt->outcome == OUTCOME_INTERRUPTED)
			import_mark_cut_short(attempt);
		if (!outcome_is_unresolved(attempt->outcome))
			str_assign(&attempt->traceback, NULL);
		if (*position_of(reader, reader->numbers[i - reader->first_attempt]) != i + 1)
			continue;
		named.of[TOTAL_TESTS]++;
		named.of[TOTAL_FAILED] += outcome_is_unresolved(attempt->outcome);
	}
	if (!run->has_totals)
		why = "the log ends before ctest's totals, so tests may not have run";
	else if (run->failed > named.of[TOTAL_FAILED])
		why = "ctest counts a failure that the log does not name";
	else if (run->planned > run->reached && run->planned > named.of[TOTAL_TESTS])
		why = "ctest stopped early, so later tests did not run";
	else if (run->has_errors && !named.of[TOTAL_FAILED])
		why = "ctest says that something failed outside the tests";
	if (why)
		import_fail_job(reader->imported, "%s: %s", reader->name, why);
	counted.of[TOTAL_TESTS] = run->total;
	counted.of[TOTAL_FAILED] = run->failed;
	if (run->total > named.of[TOTAL_TESTS])
		import_mismatch(reader->imported, reader->name, &counted, &named,
				"%s: the totals differ: ctest counts %ld tests, but the log names %ld", reader->name,
				run->total, named.of[TOTAL_TESTS]);
}

static void end_run(struct reader *reader)
{
	struct run *run = &reader->run;

	if (run->has_begun)
		check_ending(reader);
	import_set_origin(reader->imported, run->first_attempt, ORIGIN_PROJECT, run->folder);
	free(run->folder);
	string_index_drop(&run->latest);
	*run = (struct run){ .first_attempt = reader->imported->attempt_count };
	reader->shown = 0;
}

static void ensure_run(struct reader *reader)
{
	if (reader->run.has_totals)
		end_run(reader);
	if (!reader->run.has_begun)
		reader->imported->process_count++;
	reader->run.has_begun = true;
}

/* Within one run, only --repeat until-pass and after-timeout start a test again that has failed. */
static struct imported_attempt *add_attempt(struct reader *reader, long number, const char *name)
{
	const struct imported_attempt *before = attempt_of(reader, number);
	bool is_retry = before && outcome_is_failure(before->outcome);
	SCOPED(str) char *nodeid = ctest_nodeid(name);
	struct imported_attempt *attempt = import_add(reader->imported, nodeid, OUTCOME_INTERRUPTED);

	attempt->is_retry = is_retry;
	*ARRAY_PUSH(reader->numbers, reader->number_count) = number;
	*position_of(reader, number) = reader->imported->attempt_count;
	return attempt;
}

/* `status` is from a test's own line, such as "***Exception: SegFault", or from the summary, such as "SEGFAULT". */
static void set_status(struct imported_attempt *attempt, const char *status)
{
	static const struct {
		const char *words;
		enum outcome outcome;
		const char *signal;
	} meanings[] = {
		{ .words = "***Failed", .outcome = OUTCOME_FAILED },
		{ .words = "(Disabled)", .outcome = OUTCOME_EXCLUDED },
		{ .words = "***Skipped", .outcome = OUTCOME_SKIPPED },
		{ .words = "Not Run", .outcome = OUTCOME_ERROR },
		{ .words = "Timeout", .outcome = OUTCOME_TIMEDOUT },
		{ .words = "SegFault", .outcome = OUTCOME_FAILED, .signal = "SIGSEGV" },
		{ .words = "aborted", .outcome = OUTCOME_FAILED, .signal = "SIGABRT" },
		{ .words = "killed", .outcome = OUTCOME_FAILED, .signal = "SIGKILL" },
		{ .words = "Bus error", .outcome = OUTCOME_FAILED, .signal = "SIGBUS" },
		{ .words = "Illegal", .outcome = OUTCOME_FAILED, .signal = "SIGILL" },
		{ .words = "Numerical", .outcome = OUTCOME_FAILED, .signal = "SIGFPE" },
	};

	attempt->outcome = str_starts(status, "Passed") ? OUTCOME_PASSED : OUTCOME_FAILED;
	if (attempt->outcome == OUTCOME_PASSED)
		return;
	str_assign_owned(&attempt->message, xasprintf("ctest says: %.500s", status + strspn(status, "*")));
	ARRAY_EACH(meaning, &meanings[0], ARRAY_LEN(meanings)) {
		if (strcasestr(status, meaning->words)) {
			attempt->outcome = meaning->outcome;
			str_assign(&attempt->cause, meaning->signal);
			return;
		}
	}
}

static void read_result(struct reader *reader)
{
	const struct matcher *matcher = &reader->matcher;
	const char *name = matcher->groups[4], *status = matcher->groups[5], *seconds = matcher->groups[6];
	long reached = match_number(matcher, 1), number = match_number(matcher, 3);

	ensure_run(reader);
	struct imported_attempt *attempt = attempt_of(reader, number);

	if (!attempt || attempt->outcome != OUTCOME_INTERRUPTED)
		attempt = add_attempt(reader, number, name);
	set_status(attempt, status);
	attempt->duration = seconds ? strtod(seconds, NULL) : attempt->duration;
	if (reached > reader->run.reached) {
		reader->run.reached = reached;
		reader->run.planned = match_number(matcher, 2);
	}
	reader->shown = outcome_is_failure(attempt->outcome) && !attempt->traceback ? *position_of(reader, number) : 0;
}

/* The summary names each failure again, and overrules the test's own line. */
static void read_listed_failure(struct reader *reader)
{
	const char *name = reader->matcher.groups[2], *status = reader->matcher.groups[3];
	long number = match_number(&reader->matcher, 1);
	struct imported_attempt *attempt = attempt_of(reader, number);

	if (!attempt || !outcome_is_unresolved(attempt->outcome))
		set_status(attempt ? attempt : add_attempt(reader, number, name), status);
}

static void add_output(struct imported_attempt *attempt, const char *line)
{
	if (attempt && strlen(str_or(attempt->traceback, "")) < MAX_TRACEBACK_BYTES)
		str_assign_owned(&attempt->traceback,
				 xasprintf("%s%.*s\n", str_or(attempt->traceback, ""), MAX_TRACEBACK_BYTES, line));
}

static void read_line(struct reader *reader, char *line)
{
	struct run *run = &reader->run;

	str_trim(line);
	if (str_starts(line, "Test project ")) {
		end_run(reader);
		run->folder = xstrdup(line + strlen("Test project "));
		ensure_run(reader);
	} else if (matches(&reader->matcher, START, line)) {
		ensure_run(reader);
		add_attempt(reader, match_number(&reader->matcher, 1), reader->matcher.groups[2]);
		reader->shown = 0;
	} else if (matches(&reader->matcher, RESULT, line)) {
		read_result(reader);
	} else if (matches(&reader->matcher, TOTALS, line)) {
		ensure_run(reader);
		run->has_totals = true;
		run->failed = match_number(&reader->matcher, 1);
		run->total = match_number(&reader->matcher, 2);
		reader->shown = 0;
	} else if (str_starts(line, "No tests were found") || str_starts(line, "Total Tests: ")) {
		run->has_totals |= reader->imported->attempt_count == run->first_attempt;
	} else if (str_starts(line, "The following tests ")) {
		run->lists_failures = str_ends(line, "FAILED:");
		if (!run->has_begun)
			ensure_run(reader);
	} else if (run->lists_failures && matches(&reader->matcher, LISTED, line)) {
		read_listed_failure(reader);
	} else if (str_starts(line, "Errors while running CTest")) {
		run->has_errors = true;
	} else if (reader->shown) {
		add_output(import_at(reader->imported, reader->shown), line);
	} else if (matches(&reader->matcher, OUTPUT, line)) {
		add_output(attempt_of(reader, match_number(&reader->matcher, 1)),
			   str_or(reader->matcher.groups[2], ""));
	}
}

void import_ctest_log(struct imported *imported, char *text, const char *name)
{
	struct reader reader = { .imported = imported,
				 .name = name,
				 .first_attempt = imported->attempt_count,
				 .run.first_attempt = imported->attempt_count };

	for (char *line; (line = text_next_line(&text));)
		read_line(&reader, line);
	end_run(&reader);
	ctest_number_duplicates(imported, reader.first_attempt, reader.numbers);
	free(reader.numbers);
	matcher_drop(&reader.matcher);
}
