#include "common/text.h"

#include <sys/param.h>

bool str_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

bool str_starts(const char *text, const char *prefix)
{
	return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool str_ends(const char *text, const char *suffix)
{
	return text && strlen(text) >= strlen(suffix) && strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool str_starts_any(const char *text, const char *prefixes)
{
	PIECE_EACH(prefix, prefixes, "|")
		if (str_starts(text, prefix))
			return true;
	return false;
}

char *str_next_piece(char **rest, const char *separators)
{
	while (*rest) {
		char *piece = str_trim(strsep(rest, separators));

		if (*piece)
			return piece;
	}
	return NULL;
}

char *str_replace_char(char *text, char from, char to)
{
	for (char *at = text; at && (at = strchr(at, from));)
		*at++ = to;
	return text;
}

char *str_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t\r\n\f\v");
}

bool str_to_long(const char *text, long *out)
{
	char *end;

	if (!text || !isdigit((unsigned char)text[*text == '-']))
		return false;
	errno = 0;
	*out = strtol(text, &end, 10);
	return !errno && !*end;
}

int str_index(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; name && i < count; i++)
		if (str_equal(names[i], name))
			return (int)i;
	return -1;
}

void str_copy(char *to, size_t size, const char *from)
{
	size_t length = from ? strnlen(from, size - 1) : 0;

	while (length && (from[length] & 0xc0) == 0x80)
		length--;
	if (length)
		memmove(to, from, length);
	to[length] = '\0';
}

char *text_first_line(const char *text)
{
	text = str_or(text, "");
	text += strspn(text, " \t\r\n");
	SCOPED(str) char *line = xstrndup(text, strcspn(text, "\n"));

	return xstrdup(str_trim(line));
}

char *text_excerpt(const char *text)
{
	SCOPED(buf) struct buf joined = { 0 };
	char shown[240];

	PIECE_EACH(line, str_or(text, ""), "\r\n")
		buf_printf(&joined, joined.len ? " %s" : "%s", line);
	str_copy(shown, sizeof shown, buf_str(&joined));
	return xasprintf(joined.len < sizeof shown ? "%s" : "%s...", shown);
}

char *text_last_line(const char *text)
{
	SCOPED(str) char *copy = xstrdup(str_or(text, ""));
	char *last_break = strrchr(str_trim(copy), '\n');

	return xstrdup(str_trim(last_break ? last_break : copy));
}

size_t utf8_decode(const char *bytes, size_t available, unsigned *code_point)
{
	static const unsigned smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned lead = (unsigned char)bytes[0];
	size_t length = lead < 0x80 ? 1 : lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf8 ? 4 : 0;

	*code_point = lead;
	if (length <= 1)
		return length;
	if (length > available)
		return 0;
	unsigned value = lead & (0xffU >> (length + 1));

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code_point = value;
	return length;
}

size_t text_unicode_space(const char *text, bool *is_visible)
{
	unsigned c;
	size_t length = utf8_decode(text, strnlen(text, 4), &c);

	*is_visible = c == 0x85 || c == 0xa0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200a) || c == 0x2028 ||
		      c == 0x2029 || c == 0x202f || c == 0x205f || c == 0x3000;
	bool is_invisible = c == 0xad || c == 0x180e || (c >= 0x200b && c <= 0x200f) || (c >= 0x202a && c <= 0x202e) ||
			    (c >= 0x2060 && c <= 0x2069) || c == 0xfeff;

	return *is_visible || is_invisible ? length : 0;
}

char *text_trim_pasted(char *text)
{
	char *start = NULL, *end = text;
	bool is_visible;

	for (char *at = text; *at;) {
		size_t space = isspace((unsigned char)*at) ? 1 : text_unicode_space(at, &is_visible);

		if (!space) {
			start = start ? start : at;
			end = at + 1;
		}
		at += space ? space : 1;
	}
	*end = '\0';
	return start ? start : end;
}

static bool is_nul(unsigned c)
{
	return c == 0;
}

/* C0 and C1 controls, the overrides that reorder text on screen, and what XML forbids. */
static bool is_control(unsigned c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) ||
	       c == 0xfffe || c == 0xffff;
}

static bool is_control_in_lines(unsigned c)
{
	return c != '\n' && c != '\t' && is_control(c);
}

static void add_escaped(struct buf *out, const char *bytes, size_t length, bool (*needs_escape)(unsigned))
{
	size_t plain_from = 0;

	for (size_t at = 0; at < length;) {
		unsigned c;
		size_t width = utf8_decode(bytes + at, length - at, &c);

		if (width && !needs_escape(c)) {
			at += width;
			continue;
		}
		buf_add(out, bytes + plain_from, at - plain_from);
		buf_printf(out, c > 0xff ? "\\u%04x" : "\\x%02x", c);
		at += width ? width : 1;
		plain_from = at;
	}
	buf_add(out, bytes + plain_from, length - plain_from);
}

void text_add_utf8(struct buf *out, const char *bytes, size_t length)
{
	add_escaped(out, bytes ? bytes : "", length, is_nul); /* An empty buffer has no bytes yet. */
}

void text_add_printable(struct buf *out, const char *text, bool multiline)
{
	if (text)
		add_escaped(out, text, strlen(text), multiline ? is_control_in_lines : is_control);
}

void text_add_shell_word(struct buf *out, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";

	if (*word && !word[strspn(word, plain)]) {
		buf_puts(out, word);
		return;
	}
	buf_putc(out, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buf_puts(out, "'\\''");
		else
			buf_putc(out, *word);
	}
	buf_putc(out, '\'');
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t row[64], length = strlen(b);

	if (length >= ARRAY_LEN(row))
		return SIZE_MAX;
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = *a == b[j - 1] ? diagonal : diagonal + 1;
			size_t added_or_removed = MIN(row[j], row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = MIN(replaced, added_or_removed);
		}
	}
	return row[length];
}

void suggestion_offer(struct suggestion *s, const char *candidate)
{
	size_t length = strlen(s->word);
	size_t distance = length >= 3 && str_starts(candidate, s->word) ? 1 : edit_distance(s->word, candidate);

	if (distance <= 2 + length / 8 && distance < length && (!s->best || distance < s->distance)) {
		s->best = candidate;
		s->distance = distance;
	}
}
