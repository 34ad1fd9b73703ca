#include "common/textfile.h"

#include <iconv.h>
#include <string.h>

#include "common/fs.h"
#include "common/text.h"

static bool begins(const struct buf *text, const char *magic, size_t length)
{
	return text->len >= length && !memcmp(text->data, magic, length);
}

/* A few stray bytes among valid multi-byte characters are damage, not another encoding. */
static bool reads_as_utf8(const struct buf *text)
{
	size_t wide = 0, stray = 0;

	for (size_t at = 0; at < text->len;) {
		unsigned c;
		size_t width = utf8_decode(text->data + at, text->len - at, &c);

		wide += width > 1;
		stray += !width;
		at += width ? width : 1;
	}
	return !stray || wide;
}

static const char *foreign_encoding(const struct buf *text)
{
	const char *b = text->data;

	if (begins(text, "\xff\xfe\0\0", 4) || begins(text, "\0\0\xfe\xff", 4))
		return "UTF-32";
	if (begins(text, "\xff\xfe", 2) || begins(text, "\xfe\xff", 2))
		return "UTF-16";
	if (text->len >= 4 && b[0] && !b[1] && b[2] && !b[3])
		return "UTF-16LE";
	if (text->len >= 4 && !b[0] && b[1] && !b[2] && b[3])
		return "UTF-16BE";
	return reads_as_utf8(text) ? NULL : "WINDOWS-1252";
}

static bool convert(struct buf *text, const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);

	if ((intptr_t)converter == -1)
		return false;
	size_t capacity = 3 * text->len + 1, unread = text->len, room = capacity;
	SCOPED(str) char *converted = xcalloc(capacity, 1);
	char *from = text->data, *to = converted;
	bool whole = iconv(converter, &from, &unread, &to, &room) != (size_t)-1;

	iconv_close(converter);
	if (whole) {
		buf_truncate(text, 0);
		buf_add(text, converted, capacity - room);
	}
	return whole;
}

static void unify_line_ends(struct buf *text)
{
	size_t kept = 0;

	for (size_t at = 0; at < text->len; at++) {
		if (text->data[at] != '\r')
			text->data[kept++] = text->data[at];
		else if (text->data[at + 1] != '\n')
			text->data[kept++] = '\n';
	}
	buf_truncate(text, kept);
}

int text_decode(struct buf *text, const char *name, struct err *e)
{
	if (begins(text, "PK\3\4", 4) || begins(text, "\xd0\xcf\x11\xe0", 4))
		return err_input(e, "%s is a spreadsheet or a zip archive, not text: save it as CSV, or unpack it",
				 name);
	if (begins(text, "\x1f\x8b", 2))
		return err_input(e, "%s is compressed: unpack it with gunzip first", name);
	const char *encoding = foreign_encoding(text);
	struct buf clean = { 0 };

	if (encoding && !convert(text, encoding) && str_starts(encoding, "UTF"))
		return err_input(e, "%s starts as %s but does not go on so: save it again as UTF-8", name, encoding);
	while (begins(text, "\xef\xbb\xbf", 3))
		buf_consume(text, 3);
	/* What DOS tools and interrupted writes leave at the end. */
	while (text->len && (text->data[text->len - 1] == '\x1a' || !text->data[text->len - 1]))
		buf_truncate(text, text->len - 1);
	unify_line_ends(text);
	text_add_utf8(&clean, buf_str(text), text->len);
	buf_drop(text);
	*text = clean;
	return 0;
}

int textfile_read(const char *path, size_t limit, struct buf *text, struct err *e)
{
	return fs_read(path, limit, text, e) < 0 ? -1 : text_decode(text, path, e);
}

char *text_next_line(char **rest)
{
	return *rest && **rest ? strsep(rest, "\n") : NULL;
}
