#include "common/textfile.h"

#include <iconv.h>

#include "common/fs.h"

#define BEGINS(text, magic) ((text)->len >= sizeof(magic) - 1 && !memcmp((text)->data, magic, sizeof(magic) - 1))

/*
 * Returns NULL for UTF-8. No detector library does this rightly: ICU, uchardet and libmagic all take UTF-8 with a few
 * damaged bytes for an 8-bit encoding, and misread UTF-16 without a byte order mark.
 */
static const char *detect_encoding(const struct buf *text)
{
	const char *b = text->data;
	bool has_invalid_byte = false;

	if (BEGINS(text, "\xff\xfe\0\0") || BEGINS(text, "\0\0\xfe\xff"))
		return b[0] ? "UTF-32LE" : "UTF-32BE";
	if (BEGINS(text, "\xff\xfe") || BEGINS(text, "\xfe\xff"))
		return BEGINS(text, "\xff") ? "UTF-16LE" : "UTF-16BE";
	if (text->len >= 4 && b[0] && !b[1] && b[2] && !b[3])
		return "UTF-16LE";
	if (text->len >= 4 && !b[0] && b[1] && !b[2] && b[3])
		return "UTF-16BE";
	for (size_t at = 0; at < text->len; at++) {
		size_t width = utf8_decode(b + at, text->len - at, &(unsigned){ 0 });

		/* One valid multi-byte character shows that this is UTF-8, and that any invalid bytes are damage. */
		if (width > 1)
			return NULL;
		has_invalid_byte |= !width;
	}
	return has_invalid_byte ? "WINDOWS-1252" : NULL;
}

bool text_convert(struct buf *text, const char *from_encoding, const char *to_encoding)
{
	iconv_t converter = iconv_open(to_encoding, from_encoding);

	if ((intptr_t)converter == -1)
		return false;
	size_t capacity = 4 * (text->len + 1), unread = text->len, unwritten = capacity;
	SCOPED(str) char *converted = xcalloc(capacity, 1);
	char *from = text->data, *to = converted;
	bool whole = iconv(converter, &from, &unread, &to, &unwritten) != (size_t)-1;

	iconv_close(converter);
	if (whole) {
		buf_truncate(text, 0);
		buf_add(text, converted, capacity - unwritten);
	}
	return whole;
}

const char *text_encoding(const struct buf *bytes)
{
	const char *encoding = detect_encoding(bytes);
	SCOPED(buf) struct buf copy = { 0 };

	buf_add(&copy, buf_str(bytes), bytes->len);
	return encoding && text_convert(&copy, encoding, "UTF-8") ? encoding : NULL;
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
	if (BEGINS(text, "PK\3\4") || BEGINS(text, "\xd0\xcf\x11\xe0"))
		return err_input(e, "%s is a spreadsheet or a zip archive, not text: save it as CSV, or unpack it",
				 name);
	if (BEGINS(text, "\x1f\x8b"))
		return err_input(e, "%s is compressed: unpack it with gunzip first", name);
	const char *encoding = detect_encoding(text);
	struct buf clean = { 0 };

	if (encoding && !text_convert(text, encoding, "UTF-8") && str_starts(encoding, "UTF"))
		return err_input(e, "%s starts as %.6s, but the rest is not: save it as UTF-8", name, encoding);
	while (BEGINS(text, "\xef\xbb\xbf"))
		buf_consume(text, 3);
	/* DOS tools end a file with Ctrl-Z, and an interrupted write may leave NUL bytes there. */
	while (text->len && (text->data[text->len - 1] == '\x1a' || !text->data[text->len - 1]))
		buf_truncate(text, text->len - 1);
	unify_line_ends(text);
	text_add_utf8(&clean, buf_str(text), text->len);
	buf_replace(text, clean);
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
