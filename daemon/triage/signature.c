#include "daemon/triage/signature.h"

#include <string.h>

#include "common/fs.h"
#include "common/regex.h"
#include "common/text.h"
#include "common/textfile.h"
#include "daemon/triage/clues.h"
#include "proto/limits.h"

enum { LONGEST_SIGNATURE = 200, MOST_RULES = 10000 };

static const char *const NORMALISERS[][2] = {
	{ "\\x1b\\[[0-9;]*m", "" },
	{ "(?<![\\w.])(?:/var)?/tmp/[^\\s'\":,)\\]]*|/[^\\s'\"]*/(?:caches|torchinductor_\\w+|campaign-\\w+-\\d+)/[^\\s'\":,)\\]]*",
	  "<tmp>" },
	{ "\\b0[xX][0-9a-fA-F]+", "<address>" },
	{ "\\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\\b|\\b(?=[a-z]*\\d)(?:[0-9a-f]{12,}|[0-9a-z]{40,})\\b",
	  "<hash>" },
	{ "(?<![\\w.])-?\\d+(?:\\.\\d+)*(?:[eE][-+]?\\d+)?", "N" },
	{ "N(?:, N)+,?", "N, ..." },
	{ "\\s+", " " },
};

struct signer {
	struct regex *normalisers[ARRAY_LEN(NORMALISERS)], *frame, *exception;
	struct clues *clues;
	struct rule {
		char *name;
		struct regex *pattern;
	} * rules;
	size_t rule_count;
};

int signer_add_rules(struct signer *signer, char *text, const char *name, struct err *e)
{
	long number = 0;

	for (char *line; (line = text_next_line(&text));) {
		SCOPED(str) char *where = xasprintf("%s, line %ld", name, ++number);
		char *equals = strstr(line, " = ") ? strstr(line, " = ") + 1 : line + strcspn(line, "=\t");

		if (!*(line = str_trim(line)) || *line == '#')
			continue;
		if (equals <= line || equals >= line + strlen(line) - 1 || signer->rule_count == MOST_RULES)
			return err_input(e, "%s: '%.200s' is not 'NAME = REGEX'", where, line);
		*equals = '\0';
		struct regex *pattern = regex_compile(str_trim(equals + 1), where, e);

		if (!pattern)
			return -1;
		*ARRAY_PUSH(signer->rules, signer->rule_count) = (struct rule){ xstrdup(str_trim(line)), pattern };
	}
	return 0;
}

struct signer *signer_new(const char *rules_path, const char *home, struct err *e)
{
	struct signer *signer = xcalloc(1, sizeof *signer);
	SCOPED(str) char *usual = home ? xasprintf("%s/signatures.rules", home) : NULL;
	SCOPED(buf) struct buf text = { 0 };
	const char *path = rules_path ? rules_path : usual && fs_exists(usual) ? usual : NULL;

	for (size_t i = 0; i < ARRAY_LEN(NORMALISERS); i++)
		signer->normalisers[i] = regex_of(NORMALISERS[i][0]);
	signer->clues = clues_new();
	signer->frame = regex_of("File \"(?:[^\"\\n]*/)?([^\"/\\n]*)\", line \\d+ in (\\S+)");
	signer->exception =
		regex_of("(?m)^(?:E +((?:[\\w.]+:|assert |[\\w.]*(?:Error|Exception)$).*)|"
			 "((?:\\w+\\.)*[A-Z]\\w*(?:Error|Exception|Failed|Warning|Exit|Unsupported)(?::.*)?)$)");
	if (path &&
	    (textfile_read(path, MAX_RULES_BYTES, &text, e) < 0 || signer_add_rules(signer, text.data, path, e) < 0))
		signer_drop(&signer);
	return signer;
}

void signer_drop(struct signer **place)
{
	struct signer *signer = *place;

	if (!signer)
		return;
	for (size_t i = 0; i < ARRAY_LEN(NORMALISERS); i++)
		regex_drop(&signer->normalisers[i]);
	for (size_t i = 0; i < signer->rule_count; i++) {
		free(signer->rules[i].name);
		regex_drop(&signer->rules[i].pattern);
	}
	regex_drop(&signer->frame);
	regex_drop(&signer->exception);
	clues_free(signer->clues);
	free(signer->rules);
	free(signer);
	*place = NULL;
}

static const char *after_last(const char *text, const char *marker)
{
	for (const char *next; (next = strstr(text, marker));)
		text = next + strlen(marker);
	return text;
}

/* Python dumps the main thread last, innermost frame first. */
static void add_innermost_frame(struct signer *signer, const char *traceback, struct buf *out)
{
	const char *main_thread = after_last(str_or(traceback, ""), "(most recent call first):");

	buf_puts(out, "timeout");
	if (regex_search(signer->frame, main_thread)) {
		SCOPED(str) char *file = regex_group(signer->frame, main_thread, 1);
		SCOPED(str) char *function = regex_group(signer->frame, main_thread, 2);

		buf_printf(out, " in %s (%s)", function, file);
	}
}

static char *first_exception(struct signer *signer, const char *text)
{
	if (!regex_search(signer->exception, text))
		return NULL;
	char *line = regex_group(signer->exception, text, 1);

	return line ? line : regex_group(signer->exception, text, 2);
}

/* `raise ... from` is followed to its root. An exception that merely happened inside a handler stands for itself. */
static void add_root_exception(struct signer *signer, const struct result_row *row, struct buf *out)
{
	const char *chain = after_last(str_or(row->traceback, ""), "During handling of the above exception");
	const char *root_end = strstr(chain, "The above exception was the direct cause");
	SCOPED(str) char *root = root_end ? xstrndup(chain, (size_t)(root_end - chain)) : NULL;
	SCOPED(str) char *exception = root ? first_exception(signer, root) : NULL;
	SCOPED(str) char *line = text_first_line(row->message);

	if (!exception && !*line)
		exception = first_exception(signer, chain);
	if (!exception && str_starts(line, "ImportError while importing"))
		exception = first_exception(signer, chain);
	buf_puts(out, str_or(exception, str_or(line, outcome_name(row->outcome))));
	/* A wrapper such as "backend='inductor' raised:" has the news on its next line. */
	if (!exception && str_ends(line, ":") && strchr(row->message, '\n')) {
		SCOPED(str) char *next = text_first_line(strchr(strstr(row->message, line), '\n'));

		buf_printf(out, " %s", next);
	}
}

char *signer_rule_for(struct signer *signer, const struct result_row *row)
{
	for (size_t i = 0; i < signer->rule_count; i++) {
		struct regex *pattern = signer->rules[i].pattern;

		if (regex_search(pattern, row->message) || regex_search(pattern, row->traceback) ||
		    regex_search(pattern, row->output) || regex_search(pattern, row->cause))
			return xstrdup(signer->rules[i].name);
	}
	return NULL;
}

static bool is_named_by_cause(const struct result_row *row)
{
	return row->cause && !str_equal(row->cause, "collection") && !str_equal(row->cause, "corrected") &&
	       !str_equal(row->cause, "teardown");
}

static void normalise(struct signer *signer, struct buf *text)
{
	for (size_t i = 0; i < ARRAY_LEN(NORMALISERS); i++)
		regex_replace(signer->normalisers[i], text, NORMALISERS[i][1]);
}

char *coarse_signature_of(struct signer *signer, const struct result_row *row)
{
	SCOPED(buf) struct buf text = { 0 };
	char shown[LONGEST_SIGNATURE], *name = signer_rule_for(signer, row);

	if (name || is_named_by_cause(row))
		return name ? name : xstrdup(row->cause);
	if (row->outcome == OUTCOME_TIMEDOUT) {
		add_innermost_frame(signer, row->traceback, &text);
		return buf_take(&text);
	}
	add_root_exception(signer, row, &text);
	normalise(signer, &text);
	str_copy(shown, sizeof shown, buf_str(&text));
	return xstrdup(str_trim(shown));
}

static char *shorten(struct signer *signer, const char *line)
{
	SCOPED(buf) struct buf text = { 0 };
	char shown[LONGEST_SIGNATURE];

	buf_puts(&text, line);
	normalise(signer, &text);
	str_copy(shown, sizeof shown, buf_str(&text));
	size_t length = strlen(shown);

	if (length == text.len)
		return xstrdup(str_trim(shown));
	while (length && !strchr(" ,;:/()[]", text.data[length]))
		length--;
	shown[length ? length : strlen(shown)] = '\0';
	return xasprintf("%s ...", str_trim(shown));
}

static char *name_crash(struct signer *signer, const struct result_row *row)
{
	SCOPED(str) char *place = clue_of_crash(signer->clues, row->traceback);
	SCOPED(str) char *words = str_equal(row->cause, "SIGABRT") ? clue_of_abort(signer->clues, row->output) : NULL;
	SCOPED(str) char *shown = words ? shorten(signer, words) : NULL;

	if (shown)
		return xasprintf("%s: %s", row->cause, shown);
	return place && str_starts(row->cause, "SIG") ? xasprintf("%s in %s", row->cause, place) : xstrdup(row->cause);
}

static char *name_exception(struct signer *signer, const struct result_row *row)
{
	SCOPED(exception) struct exception inner = clue_of_wrapped(signer->clues, row->message, row->traceback);
	SCOPED(buf) struct buf root = { 0 };

	if (!inner.text)
		add_root_exception(signer, row, &root);
	SCOPED(str) char *line = text_first_line(inner.text ? inner.text : root.data);
	SCOPED(str) char *shown = shorten(signer, line);
	SCOPED(exception) struct exception own =
		inner.text ? (struct exception){ 0 } : exception_in(row->message, row->traceback, line);
	SCOPED(str) char *more = clue_of_assertion(signer->clues, shown, inner.text ? &inner : &own, row->nodeid);

	return xasprintf("%s%s", shown, str_or(more, ""));
}

char *signature_of(struct signer *signer, const struct result_row *row)
{
	char *name = signer_rule_for(signer, row);

	if (name || is_named_by_cause(row))
		return name ? name : name_crash(signer, row);
	if (row->outcome != OUTCOME_TIMEDOUT)
		return name_exception(signer, row);
	name = clue_of_timeout(signer->clues, row->traceback);
	return name ? name : coarse_signature_of(signer, row);
}
