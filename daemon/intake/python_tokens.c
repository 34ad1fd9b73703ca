#include "daemon/intake/python_tokens.h"

#include "common/json.h"
#include "proto/limits.h"

enum { MOST_TOKENS = 4 * MAX_LISTED_IDS, MOST_DEPTH = 200 };

static size_t quote_length(const char *at)
{
	return at[1] == at[0] && at[2] == at[0] ? 3 : 1;
}

/* Returns NULL if the string is never closed. */
static const char *string_end(const char *open)
{
	size_t length = quote_length(open);

	for (const char *at = open + length; *at && (*at != '\n' || length == 3); at += 1 + (*at == '\\' && at[1]))
		if (!strncmp(at, open, length))
			return at + length;
	return NULL;
}

/* Fills the kind and the end of the token from its start. */
static void scan(struct python_token *token)
{
	const char *at = token->start;

	while (isalnum((unsigned char)*at) || *at == '_' || *at & 0x80)
		at++;
	if ((*at == '"' || *at == '\'') && at == token->start + strspn(token->start, "rRbBuUfF")) {
		token->kind = PYTHON_STRING;
		token->end = string_end(at);
	} else if (at > token->start) {
		token->kind = PYTHON_WORD;
		token->end = at;
	} else {
		token->kind = *at == '\n' || *at == ';' ? PYTHON_NEWLINE : PYTHON_SYMBOL;
		token->end = at + 1;
	}
}

/* Moves the token's start past blanks and comments. */
static void skip_blanks(struct python_token *token, int previous_line, bool is_in_brackets)
{
	for (const char *at = token->start;; token->start = at) {
		bool is_visible;

		if (*at == '#') {
			if (!token->comments && token->line > previous_line)
				token->comments = at;
			at += strcspn(at, "\n");
		} else if (str_starts(at, "\\\n") || (*at == '\n' && is_in_brackets)) {
			at = strchr(at, '\n') + 1;
			token->line++;
		} else if (*at == ' ' || *at == '\t' || *at == '\f') {
			at++;
		} else if (text_unicode_space(at, &is_visible)) {
			at += text_unicode_space(at, &is_visible);
		} else {
			return;
		}
	}
}

int python_tokenize(const char *text, const char *name, struct python_tokens *tokens, struct err *e)
{
	static const char opening[] = "([{", closing[] = ")]}";
	struct python_token open[MOST_DEPTH], token = { .line = 1, .end = text };
	size_t depth = 0;

	for (;;) {
		token = (struct python_token){ .line = token.line, .start = token.end, .end = token.end };
		skip_blanks(&token, token.line, depth > 0);
		if (!*token.start)
			break;
		scan(&token);
		if (!token.end)
			return err_input(e, "%s, line %d: a quote is never closed", name, token.line);
		if (tokens->count == MOST_TOKENS || depth == MOST_DEPTH)
			return err_input(e, "%s, line %d: beyond the limit of %d words, or of %d nested brackets", name,
					 token.line, MOST_TOKENS, MOST_DEPTH);
		const char *closer = strchr(closing, *token.start);

		if (closer && (!depth || *open[--depth].start != opening[closer - closing]))
			return err_input(e, "%s, line %d: '%c' closes no such bracket", name, token.line, *closer);
		if (strchr(opening, *token.start))
			open[depth++] = token;
		*ARRAY_PUSH(tokens->items, tokens->count) = token;
		for (const char *at = token.start; at < token.end; at++)
			token.line += *at == '\n';
	}
	if (depth)
		return err_input(e, "%s, line %d: '%c' is never closed", name, open[depth - 1].line,
				 *open[depth - 1].start);
	token.end = token.start;
	*ARRAY_PUSH(tokens->items, tokens->count) = token;
	return 0;
}

void python_tokens_drop(struct python_tokens *tokens)
{
	free(tokens->items);
}

bool python_token_is(const struct python_token *token, const char *text)
{
	return (size_t)(token->end - token->start) == strlen(text) && str_starts(token->start, text);
}

/* `at` follows a backslash. Returns the end of the escape. */
static const char *add_escape(const char *at, const char *end, struct buf *value)
{
	static const char letters[] = "\\'\"nt", meanings[] = "\\'\"\n\t";
	const char *letter = strchr(letters, *at);
	size_t digits = *at == 'x' ? 2 : *at == 'u' ? 4 : 0;

	if (digits && at + digits < end && strspn(at + 1, "0123456789abcdefABCDEF") >= digits) {
		SCOPED(str) char *json = xasprintf("\"\\u%s%.*s\"", digits == 2 ? "00" : "", (int)digits, at + 1);
		SCOPED(json) cJSON *decoded = json_parse(json);

		buf_puts(value, cJSON_GetStringValue(decoded));
		return at + 1 + digits;
	}
	if (letter)
		buf_putc(value, meanings[letter - letters]);
	else if (*at != '\n')
		buf_add(value, at - 1, 2);
	return at + 1;
}

bool python_string_value(const struct python_token *string, struct buf *value)
{
	size_t prefix = strcspn(string->start, "'\""), quotes = quote_length(string->start + prefix);
	const char *start = string->start + prefix + quotes, *end = string->end - quotes;
	bool is_raw = strcspn(string->start, "rR'\"") < prefix, is_formatted = strcspn(string->start, "fF'\"") < prefix;

	for (const char *at = start; at < end;) {
		if (*at == '\\' && !is_raw)
			at = add_escape(at + 1, end, value);
		else
			buf_putc(value, *at++);
	}
	return !is_formatted || !memchr(start, '{', (size_t)(end - start));
}
