/* pytest's terminal output in any style, perhaps of several processes one after another. */
#include <string.h>

#include "common/regex.h"
#include "common/text.h"
#include "common/textfile.h"
#include "daemon/import/import.h"
#include "daemon/import/line.h"
#include "proto/limits.h"

enum pattern { SECTION, TOTALS, LISTED, TITLE, CAPTURED, LOST, FATAL, XDIST, PLATFORM, MACHINE, PATTERN_COUNT };
static const char *const PATTERNS[] = {
	/* What a test left without a newline may come before a banner. */
	[SECTION] = "(?|^=++ (.*?) =+$|(?<!=)={10,}+ (test session starts) =+$|^-++ (generated xml|coverage:) )",
	[TOTALS] = (TOTALS_LINE),
	[LISTED] = ("^" COLLECTED_LINE),
	[TITLE] = "^_++ (?:ERROR at \\w+ of |(ERROR collecting )|\\[doctest\\] )?([^_ ].*?) _+$",
	[CAPTURED] = "^-++ Captured \\w+ \\w+ -+$",
	[LOST] = "^worker '\\w+' crashed while running ['\"](.*)['\"]$",
	[FATAL] = "(Fatal Python error: (Aborted|Segmentation fault|Bus error|Illegal instruction|Floating).*)",
	[XDIST] = "^scheduling tests via ",
	[PLATFORM] = "^platform (\\w+) -- (Python \\d+\\.\\d+)",
	/* GitHub Actions, Jenkins' two kinds of job, and GitLab. */
	[MACHINE] = "^(?|Runner name: '(.+)'$|Building remotely on (\\S+) |Running on (\\S+) (?:in [/A-Z]|via ))",
};

enum section { RESULTS, FAILURES, ERRORS, RERUNS, SUMMARY, RERUN_SUMMARY, ELSEWHERE, START, NO_SECTION };

/* One pytest process. */
struct process {
	struct session *session;
	size_t first_attempt;
	enum section section;
	bool has_header, has_summary, has_words, is_verbose, is_xdist;
	char *platform;
	struct buf *traceback; /* the one being read, or NULL */
	bool in_captured;      /* the output of a test, which may have run a pytest of its own */
	long nested;           /* how many of those have begun and not ended */
};

struct reader {
	struct imported *imported;
	const char *name, *job;
	char *machine;
	struct regex *patterns[PATTERN_COUNT];
	struct line_parser *parser;
	long finished; /* processes */
	struct process process;

	/* pytest prints exactly one word between an id and the next. This is the likeliest so far. */
	struct test_line running;
	char *crash;
	const char *signal;
};

static bool matches(const struct reader *reader, enum pattern pattern, const char *line)
{
	return regex_search(reader->patterns[pattern], line);
}

static char *group(const struct reader *reader, enum pattern pattern, const char *line, unsigned number)
{
	return regex_group(reader->patterns[pattern], line, number);
}

/* Unless pytest `went_on`, it may never have printed a word, and only a clear one is believed. */
static void end_test(struct reader *reader, bool went_on)
{
	const struct test_line *running = &reader->running;
	bool has_word = went_on ? running->certainty > NO_WORD : running->certainty >= WORD_ALONE;

	if (has_word)
		session_add_result(reader->process.session, running->nodeid, &running->result);
	if (reader->crash && (!has_word || (!went_on && running->certainty < WORD_WITH_PROGRESS)))
		session_add_crash(reader->process.session, running->nodeid, reader->signal, reader->crash);
	test_line_drop(&reader->running);
	str_assign(&reader->crash, NULL);
}

static void read_crash(struct reader *reader, const char *line)
{
	static const char *const signals[][2] = { { "Aborted", "SIGABRT" },
						  { "Segmentation fault", "SIGSEGV" },
						  { "Bus error", "SIGBUS" },
						  { "Illegal instruction", "SIGILL" },
						  { "Floating", "SIGFPE" } };

	/* With xdist it could be any worker's. */
	if (reader->crash || reader->process.is_xdist || !matches(reader, FATAL, line))
		return;
	SCOPED(str) char *what = group(reader, FATAL, line, 2);

	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		if (str_equal(what, signals[i][0]))
			reader->signal = signals[i][1];
	reader->crash = group(reader, FATAL, line, 1);
}

static void read_later_word(struct reader *reader, const char *text)
{
	struct test_line *running = &reader->running;
	SCOPED(test_line) struct test_line line = { 0 };

	if (running->certainty == WORD_WITH_PROGRESS || !line_parse_word(reader->parser, text, &line))
		return;
	bool has_rival = running->certainty > NO_WORD;

	if (line.certainty >= running->certainty) {
		free(running->result.message);
		running->result = line.result;
		running->certainty = line.certainty;
		line.result.message = NULL;
		str_assign(&reader->crash, NULL);
	}
	running->result.is_guess = has_rival && running->certainty < WORD_WITH_PROGRESS;
}

static void read_summary(struct reader *reader, const char *text)
{
	SCOPED(test_line) struct test_line line = { 0 };

	if (line_parse_summary(reader->parser, text, reader->process.session, &line))
		session_add_summary(reader->process.session, line.nodeid, &line.result);
}

static void read_result(struct reader *reader, const char *text)
{
	struct process *process = &reader->process;
	SCOPED(test_line) struct test_line line = { 0 };

	if (line_parse_xdist(reader->parser, text, process->session, &line)) {
		process->has_words = process->is_verbose = process->is_xdist = true;
		test_line_drop(&reader->running);
		str_assign(&reader->crash, NULL);
		session_add_result(process->session, line.nodeid, &line.result);
		return;
	}
	if (line_parse_start(reader->parser, text, process->is_xdist, &line)) {
		end_test(reader, true);
		process->is_verbose = true;
		session_begin_node(process->session, line.nodeid);
		if (!process->is_xdist) {
			reader->running = line;
			reader->running.result.is_guess = line.certainty < WORD_ALONE;
			line = (struct test_line){ 0 };
		}
	} else if (reader->running.nodeid) {
		read_later_word(reader, text);
	} else if (!reader->finished && !process->has_header) {
		/* The end of a log, cut off below the summary's banner. */
		read_summary(reader, text);
	}
	process->has_words |= reader->running.certainty >= WORD_ALONE;
	if (reader->running.nodeid)
		read_crash(reader, text);
}

static void read_traceback(struct reader *reader, const char *line)
{
	struct process *process = &reader->process;

	if (matches(reader, TITLE, line)) {
		SCOPED(str) char *collecting = group(reader, TITLE, line, 1);
		SCOPED(str) char *title = group(reader, TITLE, line, 2);
		enum word word = process->section == RERUNS   ? WORD_RERUN
				 : process->section == ERRORS ? WORD_ERROR
							      : WORD_FAILED;

		process->in_captured = false;
		process->traceback = collecting && (str_ends(title, ".py") || !strchr(title, ' '))
					     ? session_add_uncollected(process->session, title)
					     : session_add_traceback(process->session, word, title);
		return;
	}
	/* xdist gives a crash only its file as a title. */
	if (matches(reader, LOST, line)) {
		SCOPED(str) char *nodeid = group(reader, LOST, line, 1);

		process->traceback = session_add_traceback_of(process->session, nodeid);
	}
	if (process->traceback && process->traceback->len < MAX_TRACEBACK_BYTES)
		buf_printf(process->traceback, "%s\n", line);
}

static void read_setting(struct reader *reader, const char *line)
{
	struct process *process = &reader->process;

	process->is_xdist |= matches(reader, XDIST, line);
	if (!process->platform && matches(reader, PLATFORM, line)) {
		SCOPED(str) char *system = group(reader, PLATFORM, line, 1);
		SCOPED(str) char *python = group(reader, PLATFORM, line, 2);

		process->platform = xasprintf("%s %s", system, python);
	} else if (!process->has_header && !process->is_verbose && matches(reader, MACHINE, line)) {
		free(reader->machine);
		reader->machine = group(reader, MACHINE, line, 1);
	}
}

static void begin_process(struct reader *reader)
{
	reader->process = (struct process){ .session = session_new(reader->imported),
					    .first_attempt = reader->imported->attempt_count };
}

/* `counted` is NULL if it printed no totals. */
static void end_process(struct reader *reader, const struct totals *counted)
{
	struct imported *imported = reader->imported;
	struct process *process = &reader->process;

	end_test(reader, counted);
	struct totals named = session_finish(process->session);

	import_set_origin(imported, process->first_attempt, str_or(reader->job, reader->machine), process->platform);
	if (counted || process->has_header || imported->attempt_count > process->first_attempt) {
		SCOPED(buf) struct buf where = { 0 };

		buf_printf(&where, "%s%s%.200s", reader->name, reader->job ? ", job " : "", str_or(reader->job, ""));
		if (reader->finished++)
			buf_printf(&where, ", session %ld", reader->finished);
		mismatches_check_log(&imported->mismatches, reader->name, where.data, counted, &named,
				     process->is_verbose);
	}
	session_drop(&process->session);
	free(process->platform);
}

/* The ids that --collect-only prints look like tests that began. */
static void forget_listed(struct reader *reader)
{
	struct process *process = &reader->process;

	test_line_drop(&reader->running);
	str_assign(&reader->crash, NULL);
	session_drop(&process->session);
	free(process->platform);
	import_forget(reader->imported, process->first_attempt);
	begin_process(reader);
}

static bool read_totals(struct reader *reader, const char *line)
{
	struct process *process = &reader->process;

	if (matches(reader, LISTED, line) && !process->has_words && !process->in_captured)
		forget_listed(reader);
	else if (process->nested && *line == '=' && matches(reader, LISTED, line))
		process->nested--;
	if (!matches(reader, TOTALS, line))
		return false;
	SCOPED(str) char *frame = group(reader, TOTALS, line, 1);
	SCOPED(str) char *parts = group(reader, TOTALS, line, 2);
	struct totals counted = totals_parse(parts);

	if (process->nested) {
		process->nested -= frame != NULL;
		return false;
	}
	/* Only -q leaves the frame out, and the header with it. So this is a test's output. */
	if (!frame && process->has_header && (process->in_captured || reader->running.nodeid))
		return false;
	end_process(reader, &counted);
	begin_process(reader);
	return true;
}

/* Tests print banners too, so only pytest's own titles count. */
static enum section section_titled(const char *title)
{
	static const struct {
		const char *title;
		enum section section;
	} sections[] = { { "test session starts", START },
			 { "FAILURES", FAILURES },
			 { "ERRORS", ERRORS },
			 { "RERUNS", RERUNS },
			 { "short test summary info", SUMMARY },
			 { "rerun test summary info", RERUN_SUMMARY },
			 { "PASSES", ELSEWHERE },
			 { "XFAILURES", ELSEWHERE },
			 { "XPASSES", ELSEWHERE },
			 { "tests coverage", ELSEWHERE },
			 { "coverage:", ELSEWHERE },
			 { "generated xml", ELSEWHERE } };

	for (size_t i = 0; i < ARRAY_LEN(sections); i++)
		if (str_equal(title, sections[i].title))
			return sections[i].section;
	return str_starts(title, "warnings summary") || str_starts(title, "slowest ") ? ELSEWHERE : NO_SECTION;
}

static bool read_section(struct reader *reader, const char *line)
{
	struct process *process = &reader->process;
	SCOPED(str) char *title = matches(reader, SECTION, line) ? group(reader, SECTION, line, 1) : NULL;
	enum section section = section_titled(title);

	process->nested += section == START && process->in_captured;
	if (section == NO_SECTION || process->nested)
		return false;
	/* With -qq, only the order of the sections tells that another process has begun. */
	if (section == START || (process->has_summary && section != ELSEWHERE)) {
		end_process(reader, NULL);
		begin_process(reader);
	}
	end_test(reader, true);
	process->section = section == START ? RESULTS : section;
	process->has_header |= section == START;
	process->has_summary |= section == SUMMARY;
	process->traceback = NULL;
	process->in_captured = false;
	return true;
}

static void read_line(struct reader *reader, char *line)
{
	struct process *process = &reader->process;

	line_learn_paths(reader->parser, line);
	if (strlen(line) > 2 * (size_t)MAX_NODEID_BYTES)
		line[2 * (size_t)MAX_NODEID_BYTES] = '\0';
	for (char *end = line + strlen(line); end > line && (end[-1] == ' ' || end[-1] == '\t');)
		*--end = '\0';
	if (read_totals(reader, line) || read_section(reader, line))
		return;
	if (process->section == RESULTS) {
		read_setting(reader, line);
		read_result(reader, line);
	} else if (process->section == SUMMARY || process->section == RERUN_SUMMARY) {
		read_summary(reader, line);
	} else if (process->section != ELSEWHERE && !process->nested) {
		read_traceback(reader, line);
	} else if (process->traceback && process->traceback->len < MAX_TRACEBACK_BYTES) {
		buf_printf(process->traceback, "%s\n", line);
	}
	process->in_captured |= process->section != RESULTS && matches(reader, CAPTURED, line);
}

void import_pytest_log(struct imported *imported, const struct ci_log *log, const char *name)
{
	SCOPED(line_parser) struct line_parser *parser = line_parser_new();
	struct reader reader = { .imported = imported, .name = name, .parser = parser };

	for (size_t i = 0; i < PATTERN_COUNT; i++)
		reader.patterns[i] = regex_of(PATTERNS[i]);
	ARRAY_EACH(job, log->jobs, log->job_count) {
		char *rest = job->text.data;

		reader.job = job->name;
		reader.finished = 0;
		begin_process(&reader);
		for (char *line; (line = text_next_line(&rest));)
			read_line(&reader, line);
		end_process(&reader, NULL);
	}
	for (size_t i = 0; i < PATTERN_COUNT; i++)
		regex_drop(&reader.patterns[i]);
	free(reader.machine);
}
