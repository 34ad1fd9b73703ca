#include "daemon/triage/signature.h"

#include "common/fs.h"
#include "common/regex.h"
#include "common/textfile.h"
#include "daemon/triage/clues.h"
#include "proto/cause.h"
#include "proto/limits.h"

enum { LONGEST_SIGNATURE = 200, MOST_RULES = 10000 };

/* Each pattern is replaced by the text beside it, to remove what differs between failures with one cause. */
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
	struct regex *normalisers[ARRAY_LEN(NORMALISERS)];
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
		*ARRAY_PUSH(signer->rules, signer->rule_count) =
			(struct rule){ .name = xstrdup(str_trim(line)), .pattern = pattern };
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
	if (path &&
	    (textfile_read(path, MAX_RULES_BYTES, &text, e) < 0 || signer_add_rules(signer, text.data, path, e) < 0))
		signer_drop(&signer);
	return signer;
}

void signer_drop(struct signer **variable)
{
	struct signer *signer = *variable;

	if (!signer)
		return;
	for (size_t i = 0; i < ARRAY_LEN(NORMALISERS); i++)
		regex_drop(&signer->normalisers[i]);
	for (size_t i = 0; i < signer->rule_count; i++) {
		free(signer->rules[i].name);
		regex_drop(&signer->rules[i].pattern);
	}
	clues_free(signer->clues);
	free(signer->rules);
	free(signer);
	*variable = NULL;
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

static char *normalise(struct signer *signer, const char *line)
{
	struct buf text = { 0 };

	buf_puts(&text, line);
	for (size_t i = 0; i < ARRAY_LEN(NORMALISERS); i++)
		regex_replace(signer->normalisers[i], &text, NORMALISERS[i][1]);
	return buf_take(&text);
}

/* Normalises the line, and cuts it between two words if it is too long. */
static char *shorten(struct signer *signer, const char *line)
{
	SCOPED(str) char *text = normalise(signer, line);
	char shown[LONGEST_SIGNATURE];

	str_copy(shown, sizeof shown, text);
	size_t length = strlen(shown);

	if (!text[length])
		return xstrdup(str_trim(shown));
	while (length && !strchr(" ,;:/()[]", text[length]))
		length--;
	shown[length ? length : strlen(shown)] = '\0';
	return xasprintf("%s ...", str_trim(shown));
}

static char *name_crash(struct signer *signer, const struct result_row *row)
{
	SCOPED(str) char *function = clue_of_crash(signer->clues, row->traceback);
	SCOPED(str) char *words = str_equal(row->cause, "SIGABRT") ? clue_of_abort(signer->clues, row) : NULL;
	SCOPED(str) char *shown = words ? shorten(signer, words) : NULL;

	if (shown)
		return xasprintf("%s: %s", row->cause, shown);
	return function && str_starts(row->cause, "SIG") ? xasprintf("%s in %s", row->cause, function)
							 : xstrdup(row->cause);
}

static char *name_exception(struct signer *signer, const struct result_row *row)
{
	SCOPED(exception) struct exception inner = clue_of_wrapped(signer->clues, row->message, row->traceback);
	SCOPED(str) char *root = inner.text ? NULL : clue_of_root(signer->clues, row);
	SCOPED(str) char *line = text_first_line(inner.text ? inner.text : root);
	SCOPED(str) char *shown = shorten(signer, line);
	SCOPED(exception) struct exception own =
		inner.text ? (struct exception){ 0 } : exception_in(row->message, row->traceback, line);
	SCOPED(str) char *more = clue_of_assertion(signer->clues, shown, inner.text ? &inner : &own, row->nodeid);

	return xasprintf("%s%s", shown, str_or(more, ""));
}

/*
 * A failure whose doubt was never cleared belongs with the others of its kind, and not with all that had that doubt.
 * The engine has put the test's own message in brackets behind its reason. `message` gets it, for the caller to free.
 */
static struct result_row without_doubt(const struct result_row *row, char **message)
{
	static const char lead[] = " (the attempt: ";
	struct result_row plain = *row;
	enum cause cause = cause_parse(row->cause);

	if (cause != CAUSE_UNCHECKED && cause != CAUSE_SHARED_GPU && cause != CAUSE_USED_PROCESS)
		return plain;
	const char *own = str_ends(row->message, ")") ? strstr(row->message, lead) : NULL;

	plain.cause = NULL;
	if (own)
		plain.message = *message = xstrndup(own + strlen(lead), strlen(own) - strlen(lead) - 1);
	return plain;
}

char *signature_of(struct signer *signer, const struct result_row *stored)
{
	SCOPED(str) char *message = NULL;
	const struct result_row plain = without_doubt(stored, &message), *row = &plain;
	char *name = signer_rule_for(signer, row);

	if (name || is_named_by_cause(row))
		return name ? name : name_crash(signer, row);
	if (row->outcome == OUTCOME_TIMEDOUT)
		return clue_of_timeout(signer->clues, row->traceback);
	return name_exception(signer, row);
}

char *excerpt_of(struct signer *signer, const struct result_row *stored)
{
	SCOPED(str) char *message = NULL;
	const struct result_row plain = without_doubt(stored, &message), *row = &plain;
	SCOPED(exception) struct exception inner = clue_of_wrapped(signer->clues, row->message, row->traceback);
	SCOPED(str) char *root = clue_of_root(signer->clues, row);

	if (!is_named_by_cause(row) && row->outcome != OUTCOME_TIMEDOUT)
		return text_excerpt(inner.text ? inner.text : str_starts(row->message, root) ? row->message : root);
	/* The message of a crash or a timeout may not say where it happened, which the signature does. */
	SCOPED(str) char *where = signature_of(signer, row);
	SCOPED(str) char *line = text_excerpt(root);

	return xasprintf(strstr(line, where) ? "%s" : "%s (%s)", line, where);
}

char *coarse_signature_of(struct signer *signer, const struct result_row *row)
{
	char shown[LONGEST_SIGNATURE], *name = signer_rule_for(signer, row);

	if (name || is_named_by_cause(row))
		return name ? name : xstrdup(row->cause);
	if (row->outcome == OUTCOME_TIMEDOUT)
		return clue_of_stack_dump(signer->clues, row->traceback);
	SCOPED(str) char *root = clue_of_root(signer->clues, row);
	SCOPED(str) char *text = normalise(signer, root);

	str_copy(shown, sizeof shown, text);
	return xstrdup(str_trim(shown));
}
