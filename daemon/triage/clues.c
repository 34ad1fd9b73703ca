#include "daemon/triage/clues.h"

#include "common/regex.h"

enum { LAST_LINES = 100 };
static const char TRACEBACK[] = "Traceback (most recent call last):";
static const char CAUSED[] = "The above exception was the direct cause";
static const char HANDLED[] = "During handling of the above exception";

enum pattern {
	CRASHED,
	RANK_CRASHED,
	ABORT_HANDLER,
	TIMED_OUT,
	ODD_RANKS,
	DUMPED_FRAME,
	EXCEPTION_LINE,
	FATAL_MESSAGE,
	NOISE,
	RAISED,
	PEER_GONE,
	BARE,
	BARE_NUMBERS,
	FRAME,
	CHECKER,
	MISMATCH,
	NOT_FINITE,
	ABSOLUTE,
	RELATIVE,
	SHARE,
	PATTERN_COUNT,
};

static const char *const PATTERNS[PATTERN_COUNT] = {
	[CRASHED] = "(?m)^Crashed in (.*)\\.$",
	[RANK_CRASHED] = "^Rank \\d+ ended with ",
	/* This matches all that comes before the first words of PyTorch's signal handler, or of Python's. */
	[ABORT_HANDLER] = "(?s)\\A.*?(?=SIGABRT\\(6\\), PID: |Fatal Python error: Aborted)",
	[TIMED_OUT] = "(?m)^(?:(Stuck|Spinning) in (.*), in process \\d+\\.$|Slow: it was still )",
	[ODD_RANKS] = "(?m)^The ranks differ: (.*)\\.$",
	[DUMPED_FRAME] = "File \"(?:[^\"\\n]*/)?([^\"/\\n]*)\", line \\d+ in (\\S+)",
	[EXCEPTION_LINE] = ("(?m)^(?|E +((?:[\\w.]+:|assert |[\\w.]*(?:Error|Exception)$).*)|"
			    "((?:\\w+\\.)*[A-Z]\\w*(?:Error|Exception|Failed|Warning|Exit|Unsupported)(?::.*)?)$)"),
	[FATAL_MESSAGE] =
		("what\\(\\): +\\K.+|Memory access fault by GPU.*|HSA_STATUS_ERROR.*|LLVM ERROR.*|Fatal Python error: (?!Aborted).*|"
		 "Assertion .* failed.*|Check failed.*|^terminate called.*|^(?:double free|free\\(\\)|malloc\\(\\)|corrupted ).*"),
	/* These lines say nothing of an abort: the kernel's, C++ frames, and what pytest prints before a test. */
	[NOISE] = "^\\[kernel\\] |^frame #|^Aborted|^\\S+\\.py(?:::.*| [.sxXFE]*)?$|^[.sxXFE]*$",
	[RAISED] = "(?m)^  File \".*\\n(?:[ \\t].*\\n)*\\K[A-Za-z_][\\w.]*(?::|$)",
	[PEER_GONE] = "(?i)(?:closed|reset) by (?:remote )?peer|broken ?pipe|remote process exited",
	[BARE] =
		"^(?:AssertionError:? ?)?(?:|False is not true|True is not false|unexpectedly None|assert (?:False|None|N))(?: :)?$",
	[BARE_NUMBERS] =
		"^(?:AssertionError: )?(?:assert N [<>=!]=? N|N != N|N not (?:less|greater) than (?:or equal to )?N)$",
	/* This matches a frame as pytest prints it with --tb=native, short or long. Its groups are the file and the
	   function. */
	[FRAME] =
		"^(?|File \"(.*)\", line \\d+, in (\\S+)$|(\\S+):\\d+: in (\\S+)$|(?:> +)?(?:async )?def ()(\\w+)\\()",
	[CHECKER] = "/unittest/|/torch/testing/_comparison\\.py|:_?assert(?:[A-Z_]\\w*)?$|:fail$",
	[MISMATCH] = "are not (?:close|equal)!|Not equal to tolerance|^AssertionError:$",
	[NOT_FINITE] = "(?i)absolute difference[^:\\n]*: (?:nan|inf)|(?:nan|inf) location mismatch",
	[ABSOLUTE] = "(?i)absolute difference[^:\\n]*: ([\\d.e+-]+)(?:.*up to ([\\d.e+-]+))?",
	[RELATIVE] = "(?i)relative difference[^:\\n]*: ([\\d.e+-]+|inf)",
	[SHARE] = "Mismatched elements: .*\\(([\\d.]+)%\\)",
};

struct clues {
	struct regex *patterns[PATTERN_COUNT];
};

struct clues *clues_new(void)
{
	struct clues *clues = xcalloc(1, sizeof *clues);

	for (int i = 0; i < PATTERN_COUNT; i++)
		clues->patterns[i] = regex_of(PATTERNS[i]);
	return clues;
}

void clues_free(struct clues *clues)
{
	for (int i = 0; i < PATTERN_COUNT; i++)
		regex_drop(&clues->patterns[i]);
	free(clues);
}

static bool has(struct clues *clues, enum pattern pattern, const char *text)
{
	return regex_search(clues->patterns[pattern], text);
}

static char *find(struct clues *clues, enum pattern pattern, const char *text, unsigned group)
{
	return has(clues, pattern, text) ? regex_group(clues->patterns[pattern], text, group) : NULL;
}

static double find_number(struct clues *clues, enum pattern pattern, const char *text, unsigned group)
{
	SCOPED(str) char *number = find(clues, pattern, text, group);

	return number ? strtod(number, NULL) : NAN;
}

static const char *after_last(const char *text, const char *marker)
{
	for (const char *next; (next = strstr(text, marker));)
		text = next + strlen(marker);
	return text;
}

char *clue_of_crash(struct clues *clues, const char *traceback)
{
	return find(clues, CRASHED, traceback, 1);
}

/* Python dumps the main thread last, with its innermost frame first. */
char *clue_of_stack_dump(struct clues *clues, const char *traceback)
{
	const char *main_thread = after_last(str_or(traceback, ""), "(most recent call first):");
	SCOPED(str) char *file = find(clues, DUMPED_FRAME, main_thread, 1);
	SCOPED(str) char *function = find(clues, DUMPED_FRAME, main_thread, 2);

	return function ? xasprintf("timeout in %s (%s)", function, str_or(file, "")) : xstrdup("timeout");
}

char *clue_of_timeout(struct clues *clues, const char *traceback)
{
	SCOPED(str) char *odd_ranks = find(clues, ODD_RANKS, traceback, 1);
	SCOPED(str) char *condition = find(clues, TIMED_OUT, traceback, 1);
	SCOPED(str) char *function = find(clues, TIMED_OUT, traceback, 2);

	if (odd_ranks)
		return xasprintf("timeout: %s", odd_ranks);
	if (function)
		return xasprintf("timeout%s in %s", str_equal(condition, "Spinning") ? ", spinning" : "", function);
	return has(clues, TIMED_OUT, traceback) ? xstrdup("timeout, slow") : clue_of_stack_dump(clues, traceback);
}

/* `raise ... from` is followed to its root. An exception that merely happened inside a handler stands for itself. */
char *clue_of_root(struct clues *clues, const struct result_row *row)
{
	const char *chain = after_last(str_or(row->traceback, ""), HANDLED), *root_end = strstr(chain, CAUSED);
	SCOPED(str) char *root = root_end ? xstrndup(chain, (size_t)(root_end - chain)) : NULL;
	SCOPED(str) char *line = text_first_line(row->message);
	char *exception = find(clues, EXCEPTION_LINE, root, 1);

	if (!exception && (!*line || str_starts(line, "ImportError while importing")))
		exception = find(clues, EXCEPTION_LINE, chain, 1);
	if (exception)
		return exception;
	if (!str_ends(line, ":") || !strchr(row->message, '\n'))
		return xstrdup(str_or(line, outcome_name(row->outcome)));
	/* A wrapper such as "backend='inductor' raised:" has the real error on its next line. */
	SCOPED(str) char *next = text_first_line(strchr(strstr(row->message, line), '\n'));

	return xasprintf("%s %s", line, next);
}

char *clue_of_abort(struct clues *clues, const struct result_row *row)
{
	/* After a rank has aborted, its signal handlers and the other ranks go on printing. */
	SCOPED(str) char *before_abort =
		has(clues, RANK_CRASHED, row->traceback) ? find(clues, ABORT_HANDLER, row->output, 0) : NULL;
	SCOPED(strv) struct strv lines = { 0 };
	const char *last = NULL;

	strv_split(&lines, before_abort ? before_abort : str_or(row->output, ""), "\n");
	for (size_t back = 1; back <= lines.count && back <= LAST_LINES; back++) {
		const char *line = str_trim(lines.items[lines.count - back]);

		if (has(clues, NOISE, line))
			continue;
		if (has(clues, FATAL_MESSAGE, line))
			return find(clues, FATAL_MESSAGE, line, 0);
		last = last ? last : line;
	}
	return xstrdup(last);
}

struct exception exception_in(const char *message, const char *traceback, const char *line)
{
	const char *chain_end = strstr(str_or(traceback, ""), CAUSED);
	const char *root = chain_end && !str_starts(message, line) ? strstr(traceback, line) : NULL;

	if (root && root < chain_end)
		return (struct exception){ .text = xstrndup(root, (size_t)(chain_end - root)),
					   .frames = xstrndup(traceback, (size_t)(root - traceback)) };
	return (struct exception){ .text = xstrdup(message), .frames = xstrdup(traceback) };
}

void exception_drop(struct exception *exception)
{
	free(exception->text);
	free(exception->frames);
}

/* A long message has lost its middle. The traceback has it whole, perhaps with pytest's "E   " before each line. */
static char *whole_message(const char *message, const char *traceback)
{
	SCOPED(str) char *line = text_first_line(message);
	const char *start = strstr(message, " bytes cut ...]") ? strstr(str_or(traceback, ""), line) : NULL,
		   *margin = start;
	struct buf whole = { 0 };

	if (!start)
		return xstrdup(message);
	while (margin > traceback && margin[-1] != '\n')
		margin--;
	SCOPED(str) char *pattern = xasprintf("(?m)^E {0,%d}", (int)fmin((double)(start - margin) - 1, 100));
	SCOPED(regex) struct regex *marks = *margin == 'E' && margin < start ? regex_of(pattern) : NULL;

	buf_puts(&whole, start);
	if (marks)
		regex_replace(marks, &whole, "");
	return buf_take(&whole);
}

/* Of several quoted exceptions it takes the first that was not handled, does not merely wrap the next, and is not the
 * result of another rank's death. */
struct exception clue_of_wrapped(struct clues *clues, const char *message, const char *traceback)
{
	SCOPED(str) char *whole = strstr(str_or(message, ""), TRACEBACK) ? whole_message(message, traceback) : NULL;
	struct exception best = { 0 };

	for (const char *at = whole ? strstr(whole, TRACEBACK) : NULL, *next; at; at = next) {
		next = strstr(at + 1, TRACEBACK);
		SCOPED(str) char *part = xstrndup(at, next ? (size_t)(next - at) : strlen(at));
		SCOPED(str) char *line = regex_matching_line(clues->patterns[RAISED], part);
		SCOPED(str) char *lead = xasprintf("\n%s", str_or(line, ""));
		const char *raised = line ? strstr(part, lead) : NULL;

		if (!raised || strstr(raised, HANDLED) ||
		    (next && (strstr(line, "and exception:") || strstr(raised, "in a subprocess:"))))
			continue;
		bool is_echo = has(clues, PEER_GONE, line);

		if (!is_echo || !best.text) {
			exception_drop(&best);
			best = (struct exception){ .text = xstrdup(raised + 1),
						   .frames = xstrndup(part, (size_t)(raised - part)) };
		}
		if (!is_echo)
			break;
	}
	return best;
}

/* Returns the innermost function that is not an assertion method itself. */
static char *asserting_function(struct clues *clues, const char *frames)
{
	SCOPED(strv) struct strv lines = { 0 };
	struct regex *frame = clues->patterns[FRAME];

	strv_split(&lines, str_or(frames, ""), "\n");
	for (size_t i = lines.count; i--;) {
		const char *line = lines.items[i];

		if (!regex_search(frame, line))
			continue;
		SCOPED(str) char *file = regex_group(frame, line, 1);
		SCOPED(str) char *function = regex_group(frame, line, 2);
		SCOPED(str) char *where = xasprintf("%s:%s", str_or(file, ""), function);

		if (!has(clues, CHECKER, where))
			return xstrdup(function);
	}
	return NULL;
}

/* Values near zero have a large relative difference at any precision, so that alone makes none gross. */
static const char *grade_mismatch(struct clues *clues, const char *text)
{
	double absolute = find_number(clues, ABSOLUTE, text, 1), allowed = find_number(clues, ABSOLUTE, text, 2);
	double relative = find_number(clues, RELATIVE, text, 1), share = find_number(clues, SHARE, text, 1);

	if (has(clues, NOT_FINITE, text))
		return " (NaN or infinity)";
	if (isnan(absolute))
		return NULL;
	return relative >= 0.1 && (absolute >= fmax(0.05, 10 * allowed) || share >= 50) ? " (gross mismatch)"
											: " (near miss)";
}

char *clue_of_assertion(struct clues *clues, const char *line, const struct exception *exception, const char *nodeid)
{
	const char *grade = has(clues, MISMATCH, line) ? grade_mismatch(clues, exception->text) : NULL;
	bool is_bare = has(clues, BARE, line);
	SCOPED(str) char *function = !grade && (is_bare || has(clues, BARE_NUMBERS, line))
					     ? asserting_function(clues, exception->frames)
					     : NULL;

	/* Tests that compare numbers themselves stay together; a helper that does is a cause of its own. */
	if (!function || (!is_bare && strstr(str_or(nodeid, function), function)))
		return xstrdup(grade);
	return xasprintf(" in %s", function);
}
