#include "daemon/import/pytest_line.h"

#include "proto/limits.h"

/* Every pattern with a word has these groups: the word, PyTorch's duration, a reason, and the time of style "times". */
#define PLAIN "PASSED|FAILED|SKIPPED|XFAIL|XPASS|RERUN"
#define SUBTEST "(SUB(?:FAIL|PASS|SKIP|XFAIL|XPASS))[A-Z]*+(?:[\\[(].*?[])])??"
#define WORD "(?|(?:\\(')?(" PLAIN "|ERROR)(?:', \\{.*?\\}\\))?|" SUBTEST ")"
#define SUBTEST_NAME "(?:[\\[(].{0,1000}? (?=SUB))?" /* some versions put it before the word */
#define SECONDS "(?: \\[([\\d.]+)s\\])?"
#define REASON "(?| ?\\((.*)\\)| ?\\((.*)| \\[.*?\\])??"
#define SHARE "\\[ *\\d+(?:%| ?/ ?\\d+ ?)\\]"
#define TIME "([\\d.]+[um]?s|\\d+m \\d+s|\\d+h \\d+m)"
#define PATH "(?:[^\\s:]++|[^\\s:][^][:()]*+)"

enum { MOST_ID_ENDS = 32, DEEPEST_WORKING_FOLDER = 8, LAST_WORDS = 4 };

static const char HEAD[] = "^((?!(?:" PLAIN "|ERROR) |[\\[(\"'])" PATH "::[^\\s\\[]+)";
static const char PROGRESS[] = "(?<![A-Z_])" WORD SECONDS REASON "(?: *+" SHARE "| ++" TIME " *$)";
static const char ALONE[] = "^" SUBTEST_NAME WORD SECONDS REASON "(?: *+" SHARE "| ++" TIME ")? *$";
static const char AT_END[] = "(?<!_)" WORD SECONDS REASON "() *$";
static const char AT_START[] = "^(" PLAIN ")(?![ :])()()()";
static const char IN_TEXT[] = "(" PLAIN ")()()()";
static const char XDIST[] =
	"\\[gw\\d+\\](?: " SHARE ")?(?: " TIME ")? " SUBTEST_NAME WORD SECONDS " ((?![\\[(])" PATH "::.*)";
static const char SUMMARY[] = "^" SUBTEST_NAME WORD SECONDS " (?|((?![\\[(])" PATH "::.*)|(?<=ERROR |s\\] )(\\S.*))";
static const char FILE_ALONE[] = "^([^:]+?\\.py|[^\\s:]+)(?: - |$)";
static const char SHARD[] = "(?:in this shard:|Running only|FAILED CONSISTENTLY:) ([^\\s:]+::.*)";
/* Log records have this word too often to take each for pytest's. */
static const char ERROR_WORD[] = "ERROR(?![]:_ ])|ERROR +\\[ *\\d";

/* In the order of enum word. */
static const char *const WORDS[] = { "PASSED", "SKIPPED", "XFAIL",   "XPASS",   "FAILED",
				     "ERROR",  "RERUN",   "SUBFAIL", "SUBSKIP", "SUBXFAIL" };

/* Parameters may hold anything, so an id could end at any bracket before a space. */
struct id_ends {
	size_t at[MOST_ID_ENDS], count;
	bool is_plain; /* a Python file, with no space in its path */
};

void line_parser_drop(struct line_parser *parser)
{
	matcher_drop(&parser->matcher);
	strv_drop(&parser->files);
	string_index_drop(&parser->tails);
	free(parser->last_file);
}

void test_line_drop(struct test_line *line)
{
	free(line->nodeid);
	free(line->result.message);
	*line = (struct test_line){ 0 };
}

static char *first_group(struct line_parser *parser, const char *pattern, const char *text)
{
	return matches(&parser->matcher, pattern, text) ? xstrdup(parser->matcher.groups[1]) : NULL;
}

/* Indexes a file under each tail of its path. If two files share a tail, it most likely means the shorter path. */
static void learn_path(struct line_parser *parser, const char *file)
{
	const char *tail = file;

	strv_push(&parser->files, file);
	for (int depth = 0; tail && depth <= DEEPEST_WORKING_FOLDER; depth++) {
		size_t *position = string_index_at(&parser->tails, tail);

		if (!*position || strlen(file) < strlen(parser->files.items[*position - 1]))
			*position = parser->files.count;
		tail = strchr(tail, '/');
		tail = tail ? tail + 1 : NULL;
	}
}

void line_learn_paths(struct line_parser *parser, const char *text)
{
	SCOPED(str) char *ids = first_group(parser, SHARD, text);
	const char *last = NULL;

	if (!ids)
		return;
	strv_drop(&parser->files);
	string_index_drop(&parser->tails);
	for (char *rest = ids, *id; (id = strsep(&rest, " "));) {
		char *separator = strstr(id, "::");

		if (!separator || separator - id > MAX_NODEID_BYTES)
			continue;
		*separator = '\0';
		if (!str_equal(id, last))
			learn_path(parser, id);
		last = id;
	}
}

static char *full_id(struct line_parser *parser, const char *text, size_t length)
{
	SCOPED(str) char *printed = xstrndup(text, length);
	char *file = printed, *rest = strstr(printed, "::");

	if (rest)
		*rest = '\0';
	str_replace_char(file, '\\', '/');
	while (str_starts(file, "../"))
		file += strlen("../");
	size_t position = string_index_get(&parser->tails, file);

	/* --dist loadgroup appends "@group". */
	if (rest && str_ends(file, ".py") && !str_ends(rest + 1, "]")) {
		char *close = strrchr(rest + 1, ']');

		*strchrnul(close ? close : rest + 1, '@') = '\0';
	}
	return xasprintf("%s%s%s", position ? parser->files.items[position - 1] : file, rest ? ":" : "",
			 rest ? rest + 1 : "");
}

static bool find_id_ends(struct line_parser *parser, const char *text, struct id_ends *ends)
{
	SCOPED(str) char *head = first_group(parser, HEAD, text);

	if (!head || !memchr(head, '.', strcspn(head, ":")))
		return false;
	const char *at = text + strlen(head);

	*ends = (struct id_ends){ .is_plain = !strchr(head, ' ') && strstr(head, ".py::") };
	if (*at != '[') {
		ends->at[ends->count++] = (size_t)(at - text);
		return true;
	}
	while ((at = strchr(at, ']'))) {
		at += at[1] == '@' ? 1 + strcspn(at + 1, " ]") : 1;
		/* Beyond the limit, the last one is the likeliest. */
		if (!*at || *at == ' ')
			ends->at[ends->count < MOST_ID_ENDS ? ends->count++ : MOST_ID_ENDS - 1] = (size_t)(at - text);
	}
	return ends->count > 0;
}

static bool closes_a_bracket(const char *text)
{
	for (long depth = 0; *text; text++)
		if ((depth += (*text == '[') - (*text == ']')) < 0)
			return true;
	return false;
}

/* Picks the longest id that the session knows, or else the shortest that leaves no bracket open. */
static size_t likeliest_end(struct line_parser *parser, const char *text, const struct id_ends *ends,
			    const struct session *session)
{
	for (size_t i = ends->count; session && ends->count > 1 && i-- > 0;) {
		SCOPED(str) char *nodeid = full_id(parser, text, ends->at[i]);

		if (session_knows(session, nodeid))
			return ends->at[i];
	}
	for (size_t i = 0; i < ends->count; i++)
		if (!closes_a_bracket(text + ends->at[i]))
			return ends->at[i];
	return ends->at[0];
}

/* Skips the " <- file" after an id, which says where an inherited test is defined. */
static const char *after_id(const char *rest)
{
	if (str_starts(rest, " <- "))
		rest += strlen(" <- ") + strcspn(rest + strlen(" <- "), " ");
	return rest + strspn(rest, " ");
}

static double parse_time(const char *text)
{
	char *unit;

	if (!str_or(text, NULL))
		return NAN;
	double number = fmin(strtod(text, &unit), 1e9);

	if (*unit && unit[1] == ' ')
		return (number * 60 + fmin(strtod(unit + 1, NULL), 60)) * (*unit == 'h' ? 60 : 1);
	return number * (*unit == 'u' ? 1e-6 : *unit == 'm' ? 1e-3 : 1);
}

/* Reads the latest match, whose group `word` is followed by PyTorch's duration. `time` is pytest's, or NULL. */
static struct reported read_word(const struct matcher *matcher, unsigned word, const char *time)
{
	int index = str_index(WORDS, ARRAY_LEN(WORDS), matcher->groups[word]);

	return (struct reported){ .word = index < 0 ? WORD_SUBPASSED : (enum word)index,
				  .seconds = parse_time(str_or(matcher->groups[word + 1], time)) };
}

static bool match_word(struct line_parser *parser, const char *pattern, const char *text, struct test_line *line)
{
	if (!matches(&parser->matcher, pattern, text))
		return false;
	const char *reason = parser->matcher.groups[3];

	line->result = read_word(&parser->matcher, 1, parser->matcher.groups[4]);
	if (str_or(reason, NULL) && line->result.word <= WORD_XPASS)
		line->result.message = xstrndup(reason, MAX_MESSAGE_BYTES);
	if (pattern == PROGRESS || (pattern == ALONE && str_ends(text, "%]")))
		line->certainty = WORD_WITH_PROGRESS;
	else
		line->certainty = pattern == IN_TEXT ? WORD_IN_TEXT : pattern == ALONE ? WORD_ALONE : WORD_AT_EDGE;
	return true;
}

/* A pattern may read to the end of the line from each word that it tries, so it is given only the last few. */
static const char *from_last_words(const char *text)
{
	const char *at = text + strlen(text);

	for (int words = 0, capitals = 0; at > text; at--) {
		bool is_capital = isupper((unsigned char)at[-1]) || at[-1] == '_';

		if (!is_capital && capitals >= (int)strlen("ERROR") && ++words == LAST_WORDS)
			break;
		capitals = is_capital ? capitals + 1 : 0;
	}
	return at;
}

unsigned line_words(struct line_parser *parser, const char *text)
{
	unsigned words = 0;

	for (enum word word = 0; word <= WORD_RERUN; word++)
		if (strstr(text, WORDS[word]) && (word != WORD_ERROR || matches(&parser->matcher, ERROR_WORD, text)))
			words |= WORD_MASK(word);
	return words;
}

bool line_parse_word(struct line_parser *parser, const char *text, struct test_line *line)
{
	const char *tail = from_last_words(text);

	return match_word(parser, ALONE, text, line) || match_word(parser, PROGRESS, tail, line) ||
	       match_word(parser, AT_START, text, line) || match_word(parser, AT_END, tail, line) ||
	       match_word(parser, IN_TEXT, text, line);
}

bool line_parse_start(struct line_parser *parser, const char *text, bool is_xdist, struct test_line *line)
{
	struct id_ends ends;

	if (!find_id_ends(parser, text, &ends))
		return false;
	size_t last = ends.at[ends.count - 1], end = is_xdist && !*after_id(text + last) ? last : 0;

	for (size_t i = 0; i < ends.count && !end; i++)
		if (match_word(parser, ALONE, after_id(text + ends.at[i]), line))
			end = ends.at[i];
	/* A test's output may look like an id. So a file that is not plainly Python needs a word, or an earlier id. */
	if (!ends.is_plain && !line->certainty && !(parser->last_file && str_starts(text, parser->last_file)))
		return false;
	str_assign_owned(&parser->last_file, xstrndup(text, strcspn(text, ":") + strlen("::")));
	if (!end) {
		end = likeliest_end(parser, text, &ends, NULL);
		line_parse_word(parser, after_id(text + end), line);
		line->words = line_words(parser, text + end);
	}
	line->nodeid = full_id(parser, text, end);
	return true;
}

bool line_parse_xdist(struct line_parser *parser, const char *text, const struct session *session,
		      struct test_line *line)
{
	if (!matches(&parser->matcher, XDIST, text))
		return false;
	struct reported result = read_word(&parser->matcher, 2, parser->matcher.groups[1]);
	SCOPED(str) char *rest = xstrdup(parser->matcher.groups[4]);
	struct id_ends ends;

	if (!find_id_ends(parser, rest, &ends))
		return false;
	size_t last = ends.at[ends.count - 1];

	line->result = result;
	line->nodeid =
		full_id(parser, rest, *after_id(rest + last) ? likeliest_end(parser, rest, &ends, session) : last);
	return true;
}

static size_t summary_id_length(struct line_parser *parser, const char *text, const struct session *session,
				enum word word)
{
	struct id_ends ends, before_dash = { 0 };

	if (!find_id_ends(parser, text, &ends)) {
		SCOPED(str) char *path = word == WORD_ERROR ? first_group(parser, FILE_ALONE, text) : NULL;

		return path && (str_ends(path, ".py") || session_knows(session, path)) ? strlen(path) : 0;
	}
	/* pytest 7 puts no dash before the reason of an XPASS. */
	for (size_t i = 0; i < ends.count; i++)
		if (word == WORD_XPASS || !text[ends.at[i]] || str_starts(text + ends.at[i], " -"))
			before_dash.at[before_dash.count++] = ends.at[i];
	return before_dash.count ? likeliest_end(parser, text, &before_dash, session) : 0;
}

bool line_parse_summary(struct line_parser *parser, const char *text, const struct session *session,
			struct test_line *line)
{
	if (!matches(&parser->matcher, SUMMARY, text))
		return false;
	line->result = read_word(&parser->matcher, 1, NULL);
	SCOPED(str) char *rest = xstrdup(parser->matcher.groups[3]);
	size_t length = summary_id_length(parser, rest, session, line->result.word);
	const char *message = rest + length + (str_starts(rest + length, " -") ? 2 : 0);

	if (!length)
		return false;
	message += strspn(message, " ");
	line->nodeid = full_id(parser, rest, length);
	line->result.message = *message ? xstrndup(message, MAX_MESSAGE_BYTES) : NULL;
	return true;
}
