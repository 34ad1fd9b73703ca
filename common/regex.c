#include "common/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct regex {
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *limits;
	const char *pattern; /* These two are set only in a matcher's list. */
	struct regex *next;
};

/* A pattern that backtracks without end must not hold up its caller; it counts as no match. */
enum { MATCH_STEP_LIMIT = 1000000 };

struct regex *regex_compile(const char *pattern, const char *what, struct err *e)
{
	int problem;
	size_t offset;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
					 PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &problem, &offset, NULL);

	if (!code) {
		PCRE2_UCHAR reason[160];

		pcre2_get_error_message(problem, reason, sizeof reason);
		err_format(e, ERR_INPUT, "%s: '%s' is not a valid regex: %s at position %zu", what, pattern, reason,
			   offset);
		return NULL;
	}
	struct regex *regex = xcalloc(1, sizeof *regex);

	pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
	*regex = (struct regex){ .code = code,
				 .match = pcre2_match_data_create_from_pattern(code, NULL),
				 .limits = pcre2_match_context_create(NULL) };
	pcre2_set_match_limit(regex->limits, MATCH_STEP_LIMIT);
	return regex;
}

struct regex *regex_of(const char *pattern)
{
	struct err ignored;

	return pattern ? regex_compile(pattern, "", &ignored) : NULL;
}

void regex_drop(struct regex **regex)
{
	if (!*regex)
		return;
	pcre2_match_context_free((*regex)->limits);
	pcre2_match_data_free((*regex)->match);
	pcre2_code_free((*regex)->code);
	free(*regex);
	*regex = NULL;
}

static bool search_from(struct regex *regex, const char *text, size_t length, size_t start)
{
	return pcre2_match(regex->code, (PCRE2_SPTR)text, length, start, 0, regex->match, regex->limits) > 0;
}

bool regex_search(struct regex *regex, const char *text)
{
	return regex && text && search_from(regex, text, strlen(text), 0);
}

bool regex_occurs(const char *pattern, const char *text)
{
	SCOPED(regex) struct regex *regex = regex_of(pattern);

	return regex_search(regex, text);
}

char *regex_group(const struct regex *regex, const char *text, unsigned group)
{
	if (group >= pcre2_get_ovector_count(regex->match))
		return NULL;
	const size_t *span = pcre2_get_ovector_pointer(regex->match) + 2 * (size_t)group;

	return span[0] == PCRE2_UNSET ? NULL : xstrndup(text + span[0], span[1] - span[0]);
}

char *regex_matching_line(struct regex *regex, const char *text)
{
	if (!regex_search(regex, text))
		return NULL;
	const char *start = text + pcre2_get_ovector_pointer(regex->match)[0];

	while (start > text && start[-1] != '\n')
		start--;
	return xstrndup(start, strcspn(start, "\n"));
}

void regex_replace(struct regex *regex, struct buf *text, const char *replacement)
{
	const size_t *span = pcre2_get_ovector_pointer(regex->match);
	struct buf out = { 0 };
	size_t at = 0;

	while (at < text->len && search_from(regex, text->data, text->len, at) && span[1] > at) {
		buf_add(&out, text->data + at, span[0] - at);
		buf_puts(&out, replacement);
		at = span[1];
	}
	if (!at)
		return;
	buf_add(&out, text->data + at, text->len - at);
	buf_replace(text, out);
}

bool matches(struct matcher *matcher, const char *pattern, const char *text)
{
	struct regex **link = &matcher->compiled;

	while (*link && (*link)->pattern != pattern)
		link = &(*link)->next;
	if (!*link) {
		*link = regex_of(pattern);
		(*link)->pattern = pattern;
	}
	if (!regex_search(*link, text))
		return false;
	for (unsigned group = 1; group < ARRAY_LEN(matcher->groups); group++)
		str_assign_owned(&matcher->groups[group], regex_group(*link, text, group));
	return true;
}

long match_number(const struct matcher *matcher, unsigned group)
{
	return matcher->groups[group] ? strtol(matcher->groups[group], NULL, 10) : 0;
}

void matcher_drop(struct matcher *matcher)
{
	LIST_EACH(regex, matcher->compiled)
		regex_drop(&regex);
	ARRAY_EACH(group, matcher->groups, ARRAY_LEN(matcher->groups))
		free(*group);
}
