/* Reads what a GoogleTest program prints, perhaps for several rounds or starts one after another. */
#include "common/regex.h"
#include "common/textfile.h"
#include "daemon/framework/native/gtest_stream.h"
#include "daemon/import/import.h"
#include "daemon/import/native_reports.h"
#include "proto/limits.h"

/* What a test left without a newline may come before any of GoogleTest's lines. */
static const char BEGINS[] = "\\[={10}\\] Running \\d+ tests? from ";
static const char SUITE[] = "\\[-{10}\\] (?:\\d+ tests? from |Global test environment tear-down)";
static const char RUN[] = "\\[ RUN +\\] (\\S.*)";
static const char RESULT[] =
	"\\[ +(OK|FAILED|SKIPPED) +\\] (\\S.*?)(?:, where (?:TypeParam|GetParam\\(\\)) = .*?)?(?: \\((\\d{1,12}) ms\\))?$";
static const char DISABLED[] = "\\[ DISABLED \\] (\\S+)$";
static const char ASSERTION[] = "(?::\\d++|^unknown file): (?:Failure|(Skipped))$|\\(\\d++\\): error: ";
static const char ENDS[] = "\\[={10}\\] (\\d{1,9}) tests? from .* ran\\.";
static const char COUNT[] = "^\\[ +(PASSED|FAILED|SKIPPED) +\\] (\\d{1,9}) tests?[.,]";
static const char BAD_EXIT[] = "^==\\d+==ERROR: \\w+Sanitizer|^Segmentation fault|\\(core dumped\\)";

/* One pass of a program over its tests. */
struct round {
	enum { NOT_BEGUN, RUNNING, SUMMARY } stage;
	size_t first_attempt;
	struct string_index latest; /* by name: the position of its last attempt, plus one */
	bool has_suite;
	long ran;
	struct totals counted;
	bool has_job_failure;
};

struct reader {
	struct imported *imported;
	struct gtest_report report;
	struct matcher matcher;
	struct round round;
	bool is_filtered, is_repeating; /* what was announced for the next round */
	bool has_process;

	char *test;        /* the name of the last attempt, until the next test or suite begins */
	bool is_open;      /* it has no result yet */
	struct buf output; /* since the last test began or ended */
	char *message;     /* of the first assertion in that output that failed, or else of a skip */
	bool has_failure, in_message;

	/* GoogleTest skips the tests whose set-up failed. These are the messages of such failures. */
	char *suite_failure, *global_failure;
};

static void forget_output(struct reader *reader)
{
	buf_truncate(&reader->output, 0);
	str_assign(&reader->message, NULL);
	reader->has_failure = reader->in_message = false;
}

static void fail_job(struct reader *reader, const char *why, const char *details)
{
	import_fail_job_with(reader->imported, details, "%s: %s", reader->report.path, why);
	reader->round.has_job_failure = true;
}

static void add_output(struct reader *reader, const char *line)
{
	if (reader->output.len < MAX_TRACEBACK_BYTES)
		buf_printf(&reader->output, "%.*s\n", MAX_TRACEBACK_BYTES, line);
	if (matches(&reader->matcher, ASSERTION, line)) {
		reader->in_message = !reader->has_failure;
		reader->has_failure |= !str_ends(line, "Skipped");
		if (reader->in_message)
			str_assign(&reader->message, NULL);
	} else if (reader->in_message && *line && strlen(str_or(reader->message, "")) < MAX_MESSAGE_BYTES) {
		str_assign_owned(&reader->message, xasprintf("%s%s\n", str_or(reader->message, ""), line));
	} else {
		reader->in_message = false;
	}
}

/* A test without a result ended the program: it crashed or called exit(), or the job was killed. */
static void end_test(struct reader *reader)
{
	if (reader->is_open) {
		struct imported_attempt *attempt = import_last(reader->imported);

		import_mark_cut_short(attempt);
		attempt->outcome = OUTCOME_FAILED;
		attempt->traceback = buf_take(&reader->output);
		forget_output(reader);
	}
	reader->is_open = false;
	str_assign(&reader->test, NULL);
}

/*
 * Ends the output between two tests. An assertion that failed in it belongs to a set-up, and is stored in
 * *set_up_failure; or, if that is NULL, it fails the job.
 */
static void end_interval(struct reader *reader, char **set_up_failure)
{
	end_test(reader);
	if (reader->has_failure) {
		SCOPED(str) char *message = gtest_one_line(str_or(reader->message, "?"));
		SCOPED(str) char *why = xasprintf("a set-up or a teardown failed: %s", message);

		if (set_up_failure)
			str_assign(set_up_failure, message);
		else
			fail_job(reader, why, reader->output.data);
	}
	forget_output(reader);
}

static struct imported_attempt *add_test(struct reader *reader, const char *name, enum outcome outcome)
{
	SCOPED(str) char *nodeid = gtest_next_id(&reader->report, name);

	*string_index_at(&reader->round.latest, name) = reader->imported->attempt_count + 1;
	return import_add(reader->imported, nodeid, outcome);
}

static void check_totals(struct reader *reader)
{
	const struct round *round = &reader->round;
	struct totals named = { .of[TOTAL_TESTS] = NOT_COUNTED };

	for (size_t i = round->first_attempt; i < reader->imported->attempt_count; i++) {
		enum outcome outcome = reader->imported->attempts[i].outcome;

		named.of[TOTAL_PASSED] += outcome == OUTCOME_PASSED;
		named.of[TOTAL_FAILED] += outcome == OUTCOME_FAILED;
		named.of[TOTAL_ERRORS] += outcome == OUTCOME_ERROR;
	}
	/* The count of failures comes last, and --gtest_brief leaves it out. */
	long passed = round->counted.of[TOTAL_PASSED], skipped = round->counted.of[TOTAL_SKIPPED];
	long failed = round->counted.of[TOTAL_FAILED] != NOT_COUNTED
			      ? round->counted.of[TOTAL_FAILED]
			      : round->ran - passed - (skipped > 0 ? skipped : 0);

	if (failed > named.of[TOTAL_FAILED])
		fail_job(reader, "GoogleTest counts a failure that the log does not name", NULL);
	else if (round->counted.of[TOTAL_FAILED] == 0 && !round->has_job_failure && !named.of[TOTAL_ERRORS])
		fail_job(reader, "GoogleTest says that something failed outside the tests", NULL);
	if (passed > named.of[TOTAL_PASSED])
		import_mismatch(reader->imported, reader->report.path, &round->counted, &named,
				"%s: the totals differ: GoogleTest counts %ld passed, but the log names %ld",
				reader->report.path, passed, named.of[TOTAL_PASSED]);
}

static void end_round(struct reader *reader)
{
	struct round *round = &reader->round;

	if (round->stage == NOT_BEGUN)
		return;
	end_interval(reader, NULL);
	if (round->counted.of[TOTAL_PASSED] == NOT_COUNTED)
		fail_job(reader, "the program's output ends before GoogleTest's totals, so tests may not have run",
			 NULL);
	else
		check_totals(reader);
	string_index_drop(&round->latest);
	string_index_drop(&reader->report.names);
	str_assign(&reader->suite_failure, NULL);
	str_assign(&reader->global_failure, NULL);
	*round = (struct round){ .stage = NOT_BEGUN };
}

/*
 * The log does not name the program, so two starts may be of two programs whose tests share names. Only a start with a
 * filter can be a retry. Any other counts as the same process, in which the worst result of a name stands.
 */
static void begin_round(struct reader *reader)
{
	if (!reader->has_process || (reader->is_filtered && !reader->is_repeating))
		reader->imported->process_count++;
	reader->has_process = true;
	reader->is_filtered = reader->is_repeating = false;
	reader->round = (struct round){ .stage = RUNNING,
					.first_attempt = reader->imported->attempt_count,
					.counted = totals_unknown() };
}

/* Begins a round whose first line is missing, as in a cut log or with --gtest_brief, and keeps the output so far. */
static void ensure_round(struct reader *reader)
{
	if (reader->round.stage == RUNNING)
		return;
	struct reader kept = *reader;

	reader->output = (struct buf){ 0 };
	reader->message = NULL;
	reader->has_failure = false;
	end_round(reader);
	begin_round(reader);
	reader->output = kept.output;
	reader->message = kept.message;
	reader->has_failure = kept.has_failure;
}

static void begin_test(struct reader *reader, const char *name)
{
	ensure_round(reader);
	end_interval(reader, &reader->suite_failure);
	add_test(reader, name, OUTCOME_INTERRUPTED);
	str_assign(&reader->test, name);
	reader->is_open = true;
}

/* A test may print a line like its own result. GoogleTest's comes later, and replaces it. */
static void set_result(struct reader *reader, const char *word, const char *milliseconds)
{
	struct imported_attempt *attempt = import_last(reader->imported);
	const char *set_up_failure = str_or(reader->global_failure, reader->suite_failure);

	attempt->outcome = str_equal(word, "OK")       ? OUTCOME_PASSED
			   : str_equal(word, "FAILED") ? OUTCOME_FAILED
						       : OUTCOME_SKIPPED;
	attempt->duration = milliseconds ? strtod(milliseconds, NULL) / 1000 : attempt->duration;
	import_free_texts(attempt);
	if (attempt->outcome == OUTCOME_SKIPPED && set_up_failure) {
		attempt->outcome = OUTCOME_ERROR;
		attempt->message = xstrdup(set_up_failure);
	} else if (attempt->outcome != OUTCOME_PASSED && reader->message) {
		attempt->message = gtest_one_line(reader->message);
	}
	if (attempt->outcome == OUTCOME_FAILED)
		attempt->traceback = buf_take(&reader->output);
	reader->is_open = false;
	forget_output(reader);
}

/* The summary names each failure again, and overrules the test's own line unless several tests have that name. */
static void read_listed_failure(struct reader *reader, const char *name)
{
	size_t position = string_index_get(&reader->round.latest, name);

	if (str_ends(name, ": SetUpTestSuite or TearDownTestSuite"))
		return;
	if (!position)
		add_test(reader, name, OUTCOME_FAILED);
	else if (string_index_get(&reader->report.names, name) == 1)
		reader->imported->attempts[position - 1].outcome = OUTCOME_FAILED;
}

/* Returns false if the line is only a test's output. */
static bool read_result(struct reader *reader)
{
	const char *word = reader->matcher.groups[1], *name = reader->matcher.groups[2];
	const char *milliseconds = reader->matcher.groups[3];

	if (reader->round.stage == SUMMARY && !milliseconds) {
		if (str_equal(word, "FAILED"))
			read_listed_failure(reader, name);
		return true;
	}
	if (!str_equal(name, reader->test)) {
		if (reader->is_open || !milliseconds || !strchr(name, '.'))
			return false;
		ensure_round(reader);
		end_test(reader);
		add_test(reader, name, OUTCOME_INTERRUPTED);
	}
	set_result(reader, word, milliseconds);
	return true;
}

/* Returns whether it is one of GoogleTest's lines in brackets. */
static bool read_progress(struct reader *reader, const char *line)
{
	struct round *round = &reader->round;

	if (matches(&reader->matcher, BEGINS, line)) {
		end_round(reader);
		forget_output(reader);
		begin_round(reader);
	} else if (matches(&reader->matcher, RUN, line)) {
		begin_test(reader, reader->matcher.groups[1]);
	} else if (round->stage == SUMMARY && matches(&reader->matcher, COUNT, line)) {
		round->counted.of[total_named(reader->matcher.groups[1])] = match_number(&reader->matcher, 2);
	} else if (matches(&reader->matcher, RESULT, line)) {
		return read_result(reader);
	} else if (matches(&reader->matcher, ENDS, line)) {
		ensure_round(reader);
		end_interval(reader, NULL);
		round->stage = SUMMARY;
		round->ran = match_number(&reader->matcher, 1);
	} else if (round->stage == RUNNING && !reader->is_open && matches(&reader->matcher, SUITE, line)) {
		end_interval(reader, round->has_suite || strstr(line, "tear-down") || strstr(line, " total)")
					     ? NULL
					     : &reader->global_failure);
		str_assign(&reader->suite_failure, NULL);
		round->has_suite = true;
	} else if (round->stage == RUNNING && !reader->is_open && matches(&reader->matcher, DISABLED, line)) {
		end_test(reader);
		add_test(reader, reader->matcher.groups[1], OUTCOME_EXCLUDED);
	} else {
		return false;
	}
	return true;
}

static void read_line(struct reader *reader, char *line)
{
	if (strlen(line) > 2 * (size_t)MAX_NODEID_BYTES)
		line += strlen(line) - 2 * (size_t)MAX_NODEID_BYTES;
	str_trim(line);
	if (strchr(line, '[') && read_progress(reader, line))
		return;
	reader->is_filtered |= str_starts(line, "Note: Google Test filter = ");
	reader->is_repeating |= str_starts(line, "Repeating all tests (iteration ");
	if (reader->round.stage == SUMMARY && matches(&reader->matcher, BAD_EXIT, line))
		fail_job(reader, "the program ended badly after its tests", line);
	add_output(reader, line);
}

void import_gtest_log(struct imported *imported, char *text, const char *name)
{
	struct reader reader = { .imported = imported, .report = gtest_report_of(imported, name) };

	for (char *line; (line = text_next_line(&text));)
		read_line(&reader, line);
	/* A round that was announced and never began has no totals either. */
	if (reader.is_repeating)
		ensure_round(&reader);
	end_round(&reader);
	gtest_report_drop(&reader.report);
	buf_drop(&reader.output);
	free(reader.message);
	matcher_drop(&reader.matcher);
}
