/* Reads pytest's terminal output in any style, perhaps of several processes one after another. */
#include "common/regex.h"
#include "common/textfile.h"
#include "daemon/framework/pytest/label.h"
#include "daemon/import/import.h"
#include "daemon/import/pytest_ending.h"
#include "daemon/import/pytest_line.h"
#include "proto/limits.h"

/* What a test left without a newline may come before a banner. */
static const char SECTION[] =
	"(?|^=++ (.*?) =+$|(?<!=)={10,}+ (test session starts) =+$|^-++ (generated xml|coverage:) )";
static const char LISTED[] = "^" COLLECTED_LINE;
static const char TITLE[] = "^_++ (?:ERROR at \\w+ of |(ERROR collecting )|\\[doctest\\] )?([^_ ].*?) _+$";
static const char CAPTURED[] = "^-++ Captured \\w+ \\w+ -+$";
static const char LOST[] = "^worker '\\w+' crashed while running ['\"](.*)['\"]$";
static const char FATAL[] =
	"(Fatal Python error: (Aborted|Segmentation fault|Bus error|Illegal instruction|Floating).*)";
static const char XDIST[] = "^scheduling tests via ";
static const char PLATFORM[] = "^platform (\\w+) -- (Python \\d+\\.\\d+)";
/* GitHub Actions, Jenkins' two kinds of job, and GitLab. */
static const char MACHINE[] =
	"^(?|Runner name: '(.+)'$|Building remotely on (\\S+) |Running on (\\S+) (?:in [/A-Z]|via ))";
/* PyTorch announces each file and each backend, and names the folder of its reports before and after each process. */
static const char NEXT_FILE[] = "^Running \\S+ \\d+/\\d+ \\.\\.\\. \\[";
static const char BACKEND[] = "^Running distributed tests for the (\\w+) backend(?: with (\\w+) init)?";
static const char REPORTS[] =
	"^(?:Test results will be stored in|-+ generated xml file:) (?:\\S*\\b(" BACKEND_PASS ")/|\\S*test-reports/)";
/* With -q this is all that a process has printed when it is killed. */
static const char DOTS[] = "^[.sxXFER]++ *\\[ *\\d+%\\]$";
static const char COLLECTED[] =
	"^(?|(?:collecting \\.\\.\\. )?collected .*?(\\d{1,9}) selected$|(?:collecting \\.\\.\\. )?collected (\\d{1,9}) item|"
	"Running (\\d{1,9}) items in this shard|\\d+ workers? \\[(\\d{1,9}) items?\\]|gw0 \\[(\\d{1,9})\\])";
static const char STOPPED[] = "!{3,}+ (?:xdist\\.dsession\\.Interrupted: )?stopping after \\d+ failures !+$";
/* A long reason leaves room for only one mark on each side. */
static const char BROKEN[] =
	"(?|^!++ ((?:[\\w.]+\\.)?(?:KeyboardInterrupt|Interrupted|Exit\\b|session-timeout).*?)(?: !+)?$|(?<!!)!{10,}+ (KeyboardInterrupt) !+$|"
	"(INTERNALERROR)> |^=* ?(xdist: maximum crashed workers reached)|^(FAIL Required test coverage of .*))";

enum section { RESULTS, FAILURES, ERRORS, RERUNS, SUMMARY, RERUN_SUMMARY, ELSEWHERE, START, NO_SECTION };

/* One pytest process. */
struct process {
	struct session *session;
	struct ending ending;
	enum section section;
	bool has_header, has_summary, has_words, has_dots, is_verbose, is_xdist;
	char *platform, *root;
	struct buf *traceback; /* the one being read, or NULL */
	bool in_captured;      /* the output of a test, which may have run a pytest of its own */
	long nested;           /* how many of those have begun and not ended */
};

struct reader {
	struct imported *imported;
	const char *name, *job;
	char *machine, *backend;
	struct unfinished unfinished;
	struct matcher matcher;
	struct line_parser parser;
	long finished; /* processes */
	struct process process;

	/* pytest prints exactly one word between an id and the next. This is the likeliest so far. */
	struct test_line running;
	bool word_follows_id; /* on the same line */
	char *crash;
	const char *signal;
};

/*
 * Adds the result of the test that has ended. A test may print RERUN itself, so without a progress mark we believe that
 * word only if the `next` id is the same test's.
 */
static void add_result(struct reader *reader, const char *next)
{
	struct test_line *running = &reader->running;
	unsigned words = running->words | WORD_MASK(running->result.word);
	unsigned others = words & ~WORD_MASK(WORD_RERUN);
	bool has_progress = running->certainty == WORD_WITH_PROGRESS;
	struct session *session = reader->process.session;

	if (running->result.word >= WORD_SUBFAILED || !others || (has_progress && running->result.word == WORD_RERUN)) {
		session_add_result(session, running->nodeid, &running->result);
	} else if (words != others && !has_progress && str_equal(next, running->nodeid)) {
		session_add_result(session, running->nodeid, &(struct reported){ .word = WORD_RERUN, .seconds = NAN });
	} else if (others & (others - 1)) {
		session_add_ambiguous(session, running->nodeid, &running->result, others, has_progress);
	} else {
		running->result.word = (enum word)__builtin_ctz(others);
		session_add_result(session, running->nodeid, &running->result);
	}
}

static void forget_test(struct reader *reader)
{
	test_line_drop(&reader->running);
	str_assign(&reader->crash, NULL);
}

/* Unless pytest `went_on` after the test, it may have died before its word, so we believe only a certain one. */
static void end_test(struct reader *reader, bool went_on, const char *next)
{
	const struct test_line *running = &reader->running;
	bool has_word = went_on ? running->certainty > NO_WORD
				: running->certainty == WORD_WITH_PROGRESS ||
					  (running->certainty == WORD_ALONE && reader->word_follows_id);

	if (has_word)
		add_result(reader, next);
	if (reader->crash && (!has_word || (!went_on && running->certainty < WORD_WITH_PROGRESS)))
		session_add_crash(reader->process.session, running->nodeid, reader->signal, reader->crash);
	forget_test(reader);
}

static void read_crash(struct reader *reader, const char *line)
{
	static const char *const signals[][2] = { { "Aborted", "SIGABRT" },
						  { "Segmentation fault", "SIGSEGV" },
						  { "Bus error", "SIGBUS" },
						  { "Illegal instruction", "SIGILL" },
						  { "Floating", "SIGFPE" } };

	/* With xdist, the crash could be that of any worker. */
	if (reader->crash || reader->process.is_xdist || !matches(&reader->matcher, FATAL, line))
		return;
	for (size_t i = 0; i < ARRAY_LEN(signals); i++)
		if (str_equal(reader->matcher.groups[2], signals[i][0]))
			reader->signal = signals[i][1];
	reader->crash = xstrdup(reader->matcher.groups[1]);
}

static void read_later_word(struct reader *reader, const char *text)
{
	struct test_line *running = &reader->running;
	SCOPED(test_line) struct test_line line = { 0 };

	if (running->certainty > NO_WORD)
		running->words |= WORD_MASK(running->result.word) & (WORD_MASK(WORD_SUBFAILED) - 1);
	running->words |= line_words(&reader->parser, text);
	if (running->certainty == WORD_WITH_PROGRESS || !line_parse_word(&reader->parser, text, &line) ||
	    line.certainty < running->certainty)
		return;
	free(running->result.message);
	running->result = line.result;
	running->certainty = line.certainty;
	line.result.message = NULL;
	str_assign(&reader->crash, NULL);
}

static void read_summary(struct reader *reader, const char *text)
{
	SCOPED(test_line) struct test_line line = { 0 };

	if (line_parse_summary(&reader->parser, text, reader->process.session, &line))
		session_add_summary(reader->process.session, line.nodeid, &line.result);
}

static void read_result(struct reader *reader, const char *text)
{
	struct process *process = &reader->process;
	SCOPED(test_line) struct test_line line = { 0 };

	if (line_parse_xdist(&reader->parser, text, process->session, &line)) {
		process->has_words = process->is_verbose = process->is_xdist = true;
		forget_test(reader);
		session_add_result(process->session, line.nodeid, &line.result);
		return;
	}
	if (line_parse_start(&reader->parser, text, process->is_xdist, &line)) {
		end_test(reader, true, line.nodeid);
		process->is_verbose = true;
		session_begin_test(process->session, line.nodeid);
		if (!process->is_xdist) {
			reader->running = line;
			reader->word_follows_id = line.certainty >= WORD_ALONE;
			line = (struct test_line){ 0 };
		}
	} else if (reader->running.nodeid) {
		read_later_word(reader, text);
	} else if (!reader->finished && !process->has_header) {
		/* This may be the tail of a log that was cut off below the summary's banner. */
		read_summary(reader, text);
	}
	process->has_words |= reader->running.certainty >= WORD_ALONE;
	if (reader->running.nodeid)
		read_crash(reader, text);
}

static void add_to_traceback(const struct process *process, const char *line)
{
	if (process->traceback && process->traceback->len < MAX_TRACEBACK_BYTES)
		buf_printf(process->traceback, "%s\n", line);
}

static void read_traceback(struct reader *reader, const char *line)
{
	struct process *process = &reader->process;

	if (matches(&reader->matcher, TITLE, line)) {
		const char *collecting = reader->matcher.groups[1];
		const char *title = reader->matcher.groups[2];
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
	if (matches(&reader->matcher, LOST, line))
		process->traceback = session_add_traceback_of(process->session, reader->matcher.groups[1]);
	add_to_traceback(process, line);
}

static void read_setting(struct reader *reader, const char *line)
{
	struct process *process = &reader->process;

	process->is_xdist |= matches(&reader->matcher, XDIST, line);
	process->has_dots |= matches(&reader->matcher, DOTS, line);
	process->ending.resumes |= str_starts(line, "stepcurrent: skipping ");
	if (!process->is_verbose && matches(&reader->matcher, COLLECTED, line))
		process->ending.collected = match_number(&reader->matcher, 1);
	if (!process->root && str_starts(line, "rootdir: "))
		process->root = xstrndup(line + strlen("rootdir: "), strcspn(line, ",") - strlen("rootdir: "));
	if (!process->platform && matches(&reader->matcher, PLATFORM, line))
		process->platform = xasprintf("%s %s", reader->matcher.groups[1], reader->matcher.groups[2]);
	else if (!process->has_header && !process->is_verbose && matches(&reader->matcher, MACHINE, line))
		str_assign(&reader->machine, reader->matcher.groups[1]);
}

static void begin_process(struct reader *reader)
{
	reader->process = (struct process){ .session = session_new(reader->imported),
					    .ending.first_attempt = reader->imported->attempt_count };
}

static void drop_process(struct process *process)
{
	session_drop(&process->session);
	free(process->ending.broken);
	free(process->platform);
	free(process->root);
}

/* Ends a pytest process. `counted` is NULL if it printed no totals. */
static void end_process(struct reader *reader, const struct totals *counted)
{
	struct imported *imported = reader->imported;
	struct process *process = &reader->process;
	size_t first = process->ending.first_attempt;
	SCOPED(buf) struct buf where = { 0 };

	buf_printf(&where, "%s%s%.200s", reader->name, reader->job ? ", job " : "", str_or(reader->job, ""));
	if (reader->finished)
		buf_printf(&where, ", session %ld", reader->finished + 1);
	end_test(reader, counted && !process->ending.broken, NULL);
	struct totals named = session_finish(process->session, counted, where.data);

	import_set_origin(imported, first, ORIGIN_HOST, str_or(reader->job, reader->machine));
	import_set_origin(imported, first, ORIGIN_PLATFORM, process->platform);
	import_set_origin(imported, first, ORIGIN_PROJECT, process->root);
	import_set_origin(imported, first, ORIGIN_BACKEND, reader->backend);
	if (counted || process->has_header || process->has_dots || process->ending.broken ||
	    imported->attempt_count > first) {
		reader->finished++;
		imported->process_count++;
		for (size_t i = first; i < imported->attempt_count; i++) {
			imported->attempts[i].process = imported->process_count;
			imported->attempts[i].is_retry = process->ending.resumes;
		}
		ending_check_totals(imported, reader->name, where.data, counted, &named, process->is_verbose);
		unfinished_check(&reader->unfinished, imported, &process->ending, counted, &named, where.data);
	}
	drop_process(process);
}

/* A process that died leaves no totals, so only the next announcement may show that it is over. */
static void read_backend(struct reader *reader, const char *line)
{
	char *const *groups = reader->matcher.groups;
	SCOPED(str) char *pass = NULL;

	if (matches(&reader->matcher, BACKEND, line))
		pass = xasprintf("dist-%s%s%s", groups[1], groups[2] ? "-init-" : "", str_or(groups[2], ""));
	else if (matches(&reader->matcher, REPORTS, line))
		pass = xstrdup(groups[1]);
	else if (!matches(&reader->matcher, NEXT_FILE, line))
		return;
	if (*line != '-' && (pass || reader->backend)) {
		end_process(reader, NULL);
		begin_process(reader);
	}
	str_assign(&reader->backend, pass);
}

/* Returns whether the line is one in which pytest says why the session ends early or badly. */
static bool read_ending(struct reader *reader, const char *line)
{
	struct process *process = &reader->process;

	if (process->nested)
		return false;
	if (strstr(line, "!!!") && matches(&reader->matcher, STOPPED, line)) {
		process->ending.has_stopped = true;
		return true;
	}
	if (!matches(&reader->matcher, BROKEN, line))
		return false;
	if (!process->ending.broken)
		process->ending.broken = xstrdup(reader->matcher.groups[1]);
	end_test(reader, false, NULL);
	return true;
}

/* The ids that --collect-only prints look like tests that began. */
static void forget_listed(struct reader *reader)
{
	struct process *process = &reader->process;

	forget_test(reader);
	drop_process(process);
	import_forget(reader->imported, process->ending.first_attempt);
	begin_process(reader);
}

static bool read_totals(struct reader *reader, const char *line)
{
	struct process *process = &reader->process;

	if (matches(&reader->matcher, LISTED, line) && !process->has_words && !process->in_captured)
		forget_listed(reader);
	else if (process->nested && *line == '=' && matches(&reader->matcher, LISTED, line))
		process->nested--;
	if (!matches(&reader->matcher, TOTALS_LINE, line))
		return false;
	bool has_frame = reader->matcher.groups[1];
	struct totals counted = totals_parse(reader->matcher.groups[2]);

	if (process->nested) {
		if (has_frame)
			process->nested--;
		return false;
	}
	/* Only -q leaves out the frame, and then the header too. After a header, this line is a test's output. */
	if (!has_frame && process->has_header && (process->in_captured || reader->running.nodeid))
		return false;
	end_process(reader, &counted);
	begin_process(reader);
	return true;
}

/* Tests print banners too, so only pytest's own titles count. */
static enum section section_titled(const char *title)
{
	static const char *const titles[] = { [START] = "test session starts",
					      [FAILURES] = "FAILURES",
					      [ERRORS] = "ERRORS",
					      [RERUNS] = "RERUNS",
					      [SUMMARY] = "short test summary info",
					      [RERUN_SUMMARY] = "rerun test summary info" };
	static const char *const others[] = { "PASSES",         "XFAILURES", "XPASSES",
					      "tests coverage", "coverage:", "generated xml" };
	int section = str_index(titles, ARRAY_LEN(titles), title);

	if (str_index(others, ARRAY_LEN(others), title) >= 0 || str_starts(title, "warnings summary") ||
	    str_starts(title, "slowest "))
		return ELSEWHERE;
	return section < 0 ? NO_SECTION : (enum section)section;
}

static bool read_section(struct reader *reader, const char *line)
{
	struct process *process = &reader->process;
	if (!matches(&reader->matcher, SECTION, line))
		return false;
	enum section section = section_titled(reader->matcher.groups[1]);

	if (section == START && process->in_captured)
		process->nested++;
	if (section == NO_SECTION || process->nested)
		return false;
	/* With -qq, only the order of the sections tells that another process has begun. */
	if (section == START || (process->has_summary && section != ELSEWHERE)) {
		end_process(reader, NULL);
		begin_process(reader);
	}
	end_test(reader, true, NULL);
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

	line_learn_paths(&reader->parser, line);
	if (strlen(line) > 2 * (size_t)MAX_NODEID_BYTES)
		line[2 * (size_t)MAX_NODEID_BYTES] = '\0';
	for (char *end = line + strlen(line); end > line && (end[-1] == ' ' || end[-1] == '\t');)
		*--end = '\0';
	if (!process->nested && str_starts_any(line, process->in_captured ? "-" : "-|Running |Test results "))
		read_backend(reader, line);
	if (read_totals(reader, line) || read_section(reader, line) || read_ending(reader, line))
		return;
	if (reader->finished && !process->has_header && !process->is_verbose && !process->has_dots &&
	    matches(&reader->matcher, FATAL, line))
		import_fail_job(reader->imported, "%s: Python crashed after pytest's totals: %.200s", reader->name,
				line);
	if (process->section == RESULTS) {
		read_setting(reader, line);
		read_result(reader, line);
	} else if (process->section == SUMMARY || process->section == RERUN_SUMMARY) {
		read_summary(reader, line);
	} else if (process->section != ELSEWHERE && !process->nested) {
		read_traceback(reader, line);
	} else {
		add_to_traceback(process, line);
	}
	process->in_captured |= process->section != RESULTS && matches(&reader->matcher, CAPTURED, line);
}

void import_pytest_log(struct imported *imported, const struct ci_log *log, const char *name)
{
	struct reader reader = { .imported = imported, .name = name };

	ARRAY_EACH(job, log->jobs, log->job_count) {
		char *rest = job->text.data;

		reader.job = job->name;
		reader.finished = 0;
		begin_process(&reader);
		for (char *line; (line = text_next_line(&rest));)
			read_line(&reader, line);
		end_process(&reader, NULL);
		unfinished_close(&reader.unfinished, imported);
		str_assign(&reader.backend, NULL);
	}
	free(reader.machine);
	matcher_drop(&reader.matcher);
	line_parser_drop(&reader.parser);
}
