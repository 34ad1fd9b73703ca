#include "daemon/intake/keywords.h"

#include "common/regex.h"
#include "common/strv.h"
#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"

enum { MOST_DEPTH = 100 };

struct evaluation {
	const char *at;    /* It is just past the last token that was taken. */
	const char *names; /* Those of the test and its parents, one a line. */
	bool is_invalid;
};

static bool is_ascii_word_character(char c)
{
	return isalnum((unsigned char)c) || (c && strchr("_:+-.[]\\/", c));
}

size_t keywords_word_length(const char *text)
{
	const char *at = text;

	while ((*at & 0x80 && !text_unicode_space(at, &(bool){ 0 })) || is_ascii_word_character(*at))
		at++;
	return (size_t)(at - text);
}

const char *keywords_after(const char *text, const char *word)
{
	return str_starts(text, word) && keywords_word_length(text) == strlen(word) ? text + strlen(word) : NULL;
}

const char *keywords_skip_blanks(const char *text)
{
	for (size_t length = 1; length; text += length)
		length = *text == '#' ? strcspn(text, "\n")
				      : strspn(text, " \t\n") + text_unicode_space(text, &(bool){ 0 });
	return text;
}

static bool is_operator(const char *text)
{
	return keywords_after(text, "and") || keywords_after(text, "or") || keywords_after(text, "not");
}

static bool take(struct evaluation *evaluation, const char *token)
{
	const char *at = keywords_skip_blanks(evaluation->at);
	bool is_there = isalpha((unsigned char)*token) ? keywords_after(at, token) != NULL : *at == *token;

	if (is_there)
		evaluation->at = at + strlen(token);
	return is_there;
}

static bool evaluate(struct evaluation *evaluation, int depth);

static bool evaluate_operand(struct evaluation *evaluation, int depth)
{
	evaluation->is_invalid |= depth > MOST_DEPTH;
	if (evaluation->is_invalid)
		return false;
	if (take(evaluation, "not"))
		return !evaluate_operand(evaluation, depth + 1);
	if (take(evaluation, "(")) {
		bool value = evaluate(evaluation, depth + 1);

		evaluation->is_invalid |= !take(evaluation, ")");
		return value;
	}
	const char *start = keywords_skip_blanks(evaluation->at);
	SCOPED(str) char *word = xstrndup(start, keywords_word_length(start));

	evaluation->is_invalid = !*word || is_operator(word);
	evaluation->at = start + strlen(word);
	return strcasestr(evaluation->names, word) != NULL;
}

static bool evaluate(struct evaluation *evaluation, int depth)
{
	bool any = false;

	do {
		bool all = true;

		do
			all &= evaluate_operand(evaluation, depth);
		while (!evaluation->is_invalid && take(evaluation, "and"));
		any |= all;
	} while (!evaluation->is_invalid && take(evaluation, "or"));
	return any;
}

const char *keywords_operand_end(const char *text)
{
	struct evaluation evaluation = { .at = text, .names = "" };

	evaluate_operand(&evaluation, 0);
	return evaluation.is_invalid ? NULL : evaluation.at;
}

bool keywords_are_valid(const char *expression)
{
	struct evaluation evaluation = { .at = expression, .names = "" };

	evaluate(&evaluation, 0);
	return !evaluation.is_invalid && !*keywords_skip_blanks(evaluation.at);
}

bool keywords_match(const char *expression, const char *nodeid)
{
	SCOPED(str) char *names = xstrdup(nodeid);
	const char *own_name = names + (nodeid_name(nodeid) - nodeid);
	struct evaluation evaluation = { .at = expression, .names = names };

	/* pytest looks in each name apart, so no word matches across a "::". */
	for (char *at = names; (at = strstr(at, "::")) && at < own_name;)
		at[0] = at[1] = '\n';
	return evaluate(&evaluation, 0) && !evaluation.is_invalid && !*keywords_skip_blanks(evaluation.at);
}

char *keywords_required_word(const char *expression)
{
	const char *first = expression + strspn(expression, " (");

	for (const char *at = first; *at; at += keywords_word_length(at) ? keywords_word_length(at) : 1)
		if (keywords_after(at, "or"))
			return xstrdup("");
	return xstrndup(first, is_operator(first) ? 0 : keywords_word_length(first));
}

char *keywords_spell(const char *name)
{
	SCOPED(strv) struct strv words = { 0 };
	SCOPED(buf) struct buf spaced = { 0 };
	bool is_ascii = true;

	for (const char *at = name; *at; at++) {
		buf_add(&spaced, *at & 0x80 || is_ascii_word_character(*at) ? at : " ", 1);
		is_ascii &= !(*at & 0x80);
	}
	/* Of the other characters, pytest takes only letters and digits. */
	SCOPED(regex) struct regex *symbols = is_ascii ? NULL : regex_of("[^\\x00-\\x7f\\p{L}\\p{N}]");

	if (symbols)
		regex_replace(symbols, &spaced, " ");
	PIECE_EACH(word, buf_str(&spaced), " ")
		if (!is_operator(word))
			strv_push(&words, word);
	SCOPED(str) char *joined = strv_join(&words, " and ");

	return words.count ? xasprintf(words.count > 1 ? "(%s)" : "%s", joined) : NULL;
}
