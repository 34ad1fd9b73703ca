#include "client/ci_escape.h"

#include <sys/param.h>

/* The runner compares text by the rules of a language, which pass over characters without width. Any may be one. */
static bool may_be_ignored(char c)
{
	return c & 0x80;
}

static bool starts_with_two_colons(const char *at)
{
	if (*at++ != ':')
		return false;
	while (may_be_ignored(*at))
		at++;
	return *at == ':';
}

void ci_escape(struct buf *out, const char *text, enum ci_text kind)
{
	bool is_line_start = true, has_word = false;
	int hashes = 0; /* How many '#' stand before this character, or before the word that it is in. */

	for (const char *at = text; *at; at++) {
		bool opens_command = *at == '[' && hashes >= 2;

		if (opens_command || (is_line_start && starts_with_two_colons(at)))
			buf_putc(out, '\\');
		if (opens_command && kind == CI_JSON_TEXT)
			buf_puts(out, "u005b");
		else
			buf_putc(out, *at);
		if (may_be_ignored(*at))
			continue;
		is_line_start = *at == '\n' || *at == '\r' || (is_line_start && isspace((unsigned char)*at));
		if (*at == '#')
			hashes = has_word ? 1 : MIN(hashes + 1, 2);
		else if (!islower((unsigned char)*at))
			hashes = 0;
		has_word = islower((unsigned char)*at);
	}
}
