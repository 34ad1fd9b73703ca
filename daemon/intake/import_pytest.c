/* The terminal output of `pytest -v`, perhaps of several processes one after another. */
#include <math.h>
#include <string.h>

#include "common/regex.h"
#include "common/text.h"
#include "common/textfile.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/import.h"
#include "proto/commands.h"
#include "proto/limits.h"

#define ID "([^\\s:\\[]+\\.\\w+::[^\\s\\[]+(?:\\[.*?\\])?)"
#define WORD "(?:\\('|(?<![A-Z_]))(PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN|SUB[A-Z]+)\\b(?:', \\{.*?\\}\\))?"
#define TAIL "(?: \\[([\\d.]+)s\\])?(?: ?\\((.*)\\)| ?\\(.*| ?\\[.*?\\])?"
#define FAILED_SUBTEST "(?:[\\[(].*? )?SUBFAIL(?:ED)?(?: ?[\\[(].*?)?"
#define SHARE " *\\[ *\\d+(?:%|/\\d+)\\]"

enum pattern {
	ID_AND_WORD,
	ID_ALONE,
	WORD_ALONE,
	XDIST,
	SECTION,
	FAILURE_TITLE,
	SUMMARY,
	FULL_ID,
	FATAL,
	PATTERN_COUNT
};
static const char *const PATTERNS[] = {
	[ID_AND_WORD] = "^" ID "(?: <- \\S+)? +" WORD TAIL "(?:" SHARE ")? *$",
	[ID_ALONE] = "^" ID "(?: |$)",
	[WORD_ALONE] = "()(?|^" WORD TAIL "(?:" SHARE ")?|" WORD TAIL SHARE ") *$",
	[XDIST] = "^\\[gw\\d+\\](?:" SHARE ")? " WORD "(?: \\[([\\d.]+)s\\])? " ID "(?: <- \\S+)? *$",
	[SECTION] = "^={1,} (.*?) ={1,}$",
	[FAILURE_TITLE] = "^_+ (?:ERROR (?:at \\w+ of|collecting) )?([^_ ].*?) _+$",
	[SUMMARY] = "^(FAILED|ERROR|" FAILED_SUBTEST ")(?: \\[[\\d.]+s\\])? (?|" ID "|([^\\s:\\[]+\\.py))(?: - (.*))?$",
	[FULL_ID] = "(?:in this shard:|Running only|FAILED CONSISTENTLY:) ([^\\s:]+)::",
	[FATAL] = "Fatal Python error: (Aborted|Segmentation fault|Bus error|Illegal instruction|Floating)",
};

struct reader {
	struct imported *imported;
	struct regex *patterns[PATTERN_COUNT];
	enum { IN_RESULTS, IN_FAILURES, IN_SUMMARY, ELSEWHERE } section;
	size_t session_start; /* the first attempt of this process */
	long open;            /* the attempt whose verdict may come on a later line, or -1 */
	bool subtest_failed, in_reruns;
	long explained; /* the attempt whose traceback is being read, or -1 */
	struct buf traceback;
	char *full_file; /* a file as the root folder spells it; pytest prints ids from its working folder */
};

static bool matches(const struct reader *reader, enum pattern pattern, const char *line)
{
	return regex_search(reader->patterns[pattern], line);
}

static char *group(const struct reader *reader, enum pattern pattern, const char *line, unsigned number)
{
	return regex_group(reader->patterns[pattern], line, number);
}

static char *full_id(const struct reader *reader, char *printed)
{
	SCOPED(str) char *id = printed;
	const char *plain = id;

	while (str_starts(plain, "../"))
		plain += strlen("../");
	SCOPED(str) char *file = nodeid_file(plain);
	SCOPED(str) char *tail = xasprintf("/%s", file);

	return xasprintf("%s%s", str_ends(reader->full_file, tail) ? reader->full_file : file, plain + strlen(file));
}

static struct imported_attempt *latest_of(const struct reader *reader, const char *nodeid)
{
	for (size_t i = reader->imported->attempt_count; i-- > reader->session_start;)
		if (str_equal(reader->imported->attempts[i].nodeid, nodeid))
			return &reader->imported->attempts[i];
	return NULL;
}

/* A second line for a node goes on with its attempt, unless that has ended in a rerun. */
static void open_attempt(struct reader *reader, const char *nodeid)
{
	struct imported *imported = reader->imported;
	const struct imported_attempt *last = imported->attempt_count > reader->session_start
						      ? &imported->attempts[imported->attempt_count - 1]
						      : NULL;

	if (!last || last->inner || !str_equal(last->nodeid, nodeid)) {
		import_add(imported, nodeid, OUTCOME_INTERRUPTED);
		reader->subtest_failed = false;
	}
	reader->open = (long)imported->attempt_count - 1;
}

static void apply_word(struct reader *reader, const char *word, const char *seconds, const char *reason)
{
	static const char *const words[] = { "PASSED", "SKIPPED", "XFAIL", "FAILED",
					     "ERROR" }; /* in the order of enum outcome */
	struct imported_attempt *attempt = &reader->imported->attempts[reader->open];
	int index = str_index(words, ARRAY_LEN(words),
			      str_equal(word, "XPASS")   ? "PASSED"
			      : str_equal(word, "RERUN") ? "FAILED"
							 : word);

	reader->subtest_failed |= str_starts(word, "SUBFAIL");
	if (index < 0 || (index == OUTCOME_ERROR && attempt->outcome == OUTCOME_FAILED))
		return;
	attempt->outcome = reader->subtest_failed ? OUTCOME_FAILED : (enum outcome)index;
	attempt->inner = str_equal(word, "RERUN");
	str_assign(&attempt->cause, str_equal(word, "XPASS") ? "xpass" : NULL);
	str_assign(&attempt->message, reason);
	if (seconds && isnan(attempt->duration))
		attempt->duration = fmin(strtod(seconds, NULL), 1e9);
}

static void read_word(struct reader *reader, enum pattern pattern, const char *line)
{
	SCOPED(str) char *word = group(reader, pattern, line, pattern == XDIST ? 1 : 2);
	SCOPED(str) char *seconds = group(reader, pattern, line, pattern == XDIST ? 2 : 3);
	SCOPED(str) char *reason = pattern == XDIST ? NULL : group(reader, pattern, line, 4);

	apply_word(reader, word, seconds, reason);
}

static void read_crash(struct reader *reader, const char *line)
{
	static const char *const signals[][2] = { { "Aborted", "SIGABRT" },
						  { "Segmentation fault", "SIGSEGV" },
						  { "Bus error", "SIGBUS" },
						  { "Illegal instruction", "SIGILL" },
						  { "Floating", "SIGFPE" } };
	struct imported_attempt *attempt = &reader->imported->attempts[reader->open];
	SCOPED(str) char *what = group(reader, FATAL, line, 1);

	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		if (str_equal(what, signals[i][0]))
			str_assign(&attempt->cause, signals[i][1]);
	attempt->outcome = OUTCOME_FAILED;
	str_assign(&attempt->message, strstr(line, "Fatal Python error"));
}

static void read_result(struct reader *reader, const char *line)
{
	enum pattern pattern = matches(reader, XDIST, line)         ? XDIST
			       : matches(reader, ID_AND_WORD, line) ? ID_AND_WORD
			       : matches(reader, ID_ALONE, line)    ? ID_ALONE
								    : PATTERN_COUNT;

	if (pattern != PATTERN_COUNT) {
		SCOPED(str) char *nodeid = full_id(reader, group(reader, pattern, line, pattern == XDIST ? 3 : 1));

		open_attempt(reader, nodeid);
	}
	if (pattern == XDIST || pattern == ID_AND_WORD) {
		read_word(reader, pattern, line);
		reader->open = -1;
	} else if (reader->open >= 0 && matches(reader, WORD_ALONE, line)) {
		read_word(reader, WORD_ALONE, line);
	} else if (reader->open >= 0 && reader->imported->attempts[reader->open].outcome == OUTCOME_INTERRUPTED &&
		   matches(reader, FATAL, line)) {
		read_crash(reader, line);
	}
}

static void end_traceback(struct reader *reader)
{
	if (reader->explained >= 0 && !reader->imported->attempts[reader->explained].traceback)
		reader->imported->attempts[reader->explained].traceback = buf_take(&reader->traceback);
	buf_drop(&reader->traceback);
	reader->explained = -1;
}

/* A title spells "Class.test_x[a]". */
static bool has_title(const char *nodeid, const char *title)
{
	SCOPED(str) char *class = nodeid_class(nodeid);
	SCOPED(str) char *own = xasprintf("%s%s%s", class, *class ? "." : "", nodeid_name(nodeid));

	return str_equal(own, title) || (*class && str_ends(title, own));
}

static void read_failure(struct reader *reader, const char *line)
{
	if (!matches(reader, FAILURE_TITLE, line)) {
		if (reader->explained >= 0 && reader->traceback.len < MAX_TRACEBACK_BYTES)
			buf_printf(&reader->traceback, "%s\n", line);
		return;
	}
	SCOPED(str) char *title = group(reader, FAILURE_TITLE, line, 1);

	end_traceback(reader);
	for (size_t i = reader->session_start; i < reader->imported->attempt_count && reader->explained < 0; i++) {
		const struct imported_attempt *attempt = &reader->imported->attempts[i];

		if (outcome_is_failure(attempt->outcome) && !attempt->traceback &&
		    attempt->inner == reader->in_reruns && has_title(attempt->nodeid, title))
			reader->explained = (long)i;
	}
}

/* The summary proves a failure even where the start of the log is cut off, or a subtest's node was called PASSED. */
static void read_summary(struct reader *reader, const char *line)
{
	if (!matches(reader, SUMMARY, line))
		return;
	SCOPED(str) char *nodeid = full_id(reader, group(reader, SUMMARY, line, 2));
	SCOPED(str) char *message = group(reader, SUMMARY, line, 3);
	struct imported_attempt *attempt = latest_of(reader, nodeid);

	if (!attempt || attempt->inner)
		attempt = import_add(reader->imported, nodeid, OUTCOME_INTERRUPTED);
	if (!outcome_is_failure(attempt->outcome))
		attempt->outcome = str_starts(line, "ERROR") ? OUTCOME_ERROR : OUTCOME_FAILED;
	if (!strstr(nodeid, "::"))
		str_assign(&attempt->cause, "collection");
	/* One that is cut to the terminal's width says less than the traceback does. */
	if (message && !attempt->message && !(attempt->traceback && str_ends(message, "...")))
		attempt->message = xstrndup(message, MAX_MESSAGE_BYTES);
}

static void enter_section(struct reader *reader, const char *title)
{
	bool ends_session = strstr(title, " in ") && (strstr(title, "passed") || strstr(title, "failed") ||
						      strstr(title, "skipped") || strstr(title, "error"));

	end_traceback(reader);
	reader->open = -1;
	reader->in_reruns = str_equal(title, "RERUNS");
	if (str_equal(title, "test session starts") || ends_session) {
		reader->section = IN_RESULTS;
		reader->session_start = reader->imported->attempt_count;
	} else if (is_choice("FAILURES|ERRORS|RERUNS", title)) {
		reader->section = IN_FAILURES;
	} else {
		reader->section = str_equal(title, "short test summary info") ? IN_SUMMARY : ELSEWHERE;
	}
}

/* Tests print banners too, so only pytest's own titles count. */
static bool read_section(struct reader *reader, const char *line)
{
	SCOPED(str) char *title =
		*line == '=' && matches(reader, SECTION, line) ? group(reader, SECTION, line, 1) : NULL;
	bool is_pytests =
		title &&
		(is_choice(
			 "test session starts|FAILURES|ERRORS|RERUNS|PASSES|XFAILURES|XPASSES|short test summary info",
			 title) ||
		 str_starts(title, "warnings summary") || str_starts(title, "slowest ") ||
		 str_starts(title, "rerun test summary") || (*title >= '0' && *title <= '9' && strstr(title, " in ")));

	if (is_pytests)
		enter_section(reader, title);
	return is_pytests;
}

void import_pytest_log(struct imported *imported, char *text, const char *name)
{
	struct reader reader = {
		.imported = imported, .session_start = imported->attempt_count, .open = -1, .explained = -1
	};

	if (text && strcasestr(text, "log truncated"))
		import_note_unused(imported,
				   xasprintf("%s says that it is truncated; only what it shows is recorded", name));
	for (size_t i = 0; i < PATTERN_COUNT; i++)
		reader.patterns[i] = regex_of(PATTERNS[i]);
	for (char *line; (line = text_next_line(&text));) {
		if (strlen(line) > 2 * (size_t)MAX_NODEID_BYTES)
			line[2 * (size_t)MAX_NODEID_BYTES] = '\0';
		if (matches(&reader, FULL_ID, line)) {
			free(reader.full_file);
			reader.full_file = group(&reader, FULL_ID, line, 1);
		}
		if (read_section(&reader, line))
			continue;
		if (reader.section == IN_RESULTS)
			read_result(&reader, line);
		else if (reader.section == IN_FAILURES)
			read_failure(&reader, line);
		else if (reader.section == IN_SUMMARY)
			read_summary(&reader, line);
	}
	end_traceback(&reader);
	for (size_t i = 0; i < PATTERN_COUNT; i++)
		regex_drop(&reader.patterns[i]);
	free(reader.full_file);
}
