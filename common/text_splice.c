#include "common/text_splice.h"

#include "common/textfile.h"

/* One place, both in the file's bytes and in its decoded text. */
struct cursor {
	const struct buf *bytes;
	const char *encoding; /* It is NULL for UTF-8. */
	size_t unit;          /* The bytes of an ASCII character. */
	size_t in_bytes, in_text;
};

/* The code unit that many units ahead, or 0 at the end. */
static unsigned unit_at(const struct cursor *cursor, size_t ahead)
{
	size_t at = cursor->in_bytes + ahead * cursor->unit;
	bool is_big_endian = str_ends(cursor->encoding, "BE");
	unsigned value = 0;

	for (size_t i = 0; at + cursor->unit <= cursor->bytes->len && i < cursor->unit; i++)
		value = value << 8 |
			(unsigned char)cursor->bytes->data[at + (is_big_endian ? i : cursor->unit - 1 - i)];
	return value;
}

static struct cursor cursor_at_start(const struct buf *bytes)
{
	const char *encoding = text_encoding(bytes);
	struct cursor cursor = { .bytes = bytes,
				 .encoding = encoding,
				 .unit = str_starts(encoding, "UTF-32")   ? 4
					 : str_starts(encoding, "UTF-16") ? 2
									  : 1 };

	while (cursor.unit > 1 ? unit_at(&cursor, 0) == 0xfeff
			       : str_starts(buf_str(bytes) + cursor.in_bytes, "\xef\xbb\xbf"))
		cursor.in_bytes += cursor.unit > 1 ? cursor.unit : 3;
	return cursor;
}

static void advance(struct cursor *cursor, const struct buf *text, size_t offset)
{
	while (cursor->in_text < offset && cursor->in_bytes < cursor->bytes->len) {
		size_t width = utf8_decode(text->data + cursor->in_text, text->len - cursor->in_text, &(unsigned){ 0 });
		size_t units = !cursor->encoding ? width : cursor->unit == 2 && width == 4 ? 2 : 1;
		unsigned first = unit_at(cursor, 0);

		/* A NUL or a stray byte was spelled \xNN. */
		if (text->data[cursor->in_text] == '\\' && first != '\\')
			width = strlen("\\xNN");
		cursor->in_bytes += (first == '\r' && unit_at(cursor, 1) == '\n' ? 2 : units) * cursor->unit;
		cursor->in_text += width;
	}
}

/* The first line end from the cursor on, or `otherwise`. */
static const char *next_line_end(struct cursor cursor, const char *otherwise)
{
	for (; cursor.in_bytes < cursor.bytes->len; cursor.in_bytes += cursor.unit) {
		if (unit_at(&cursor, 0) == '\n')
			return "\n";
		if (unit_at(&cursor, 0) == '\r')
			return unit_at(&cursor, 1) == '\n' ? "\r\n" : "\r";
	}
	return otherwise;
}

static int by_start(const void *a, const void *b)
{
	const struct splice *left = a, *right = b;

	return left->start != right->start ? COMPARE(left->start, right->start) : COMPARE(left->end, right->end);
}

int text_splice(const struct buf *bytes, struct splice *splices, size_t count, struct buf *out, struct err *e)
{
	SCOPED(buf) struct buf text = { 0 };
	struct cursor cursor = cursor_at_start(bytes);
	const char *first_line_end = next_line_end(cursor, "\n");
	size_t copied = 0;

	buf_add(&text, buf_str(bytes), bytes->len);
	if (text_decode(&text, "the file", e) < 0)
		return -1;
	ARRAY_SORT(splices, count, by_start);
	ARRAY_EACH(splice, splices, count) {
		SCOPED(buf) struct buf added = { 0 };

		advance(&cursor, &text, splice->start);
		buf_add(out, buf_str(bytes) + copied, cursor.in_bytes - copied);
		const char *line_end = strchr(splice->text, '\n') ? next_line_end(cursor, first_line_end) : "";

		for (const char *at = splice->text; *at; at++)
			buf_add(&added, *at == '\n' ? line_end : at, *at == '\n' ? strlen(line_end) : 1);
		if (cursor.encoding && !text_convert(&added, "UTF-8", cursor.encoding))
			return err_input(e, "%s cannot spell '%.200s': save the file as UTF-8", cursor.encoding,
					 splice->text);
		buf_add(out, buf_str(&added), added.len);
		advance(&cursor, &text, splice->end);
		copied = cursor.in_bytes;
	}
	buf_add(out, buf_str(bytes) + copied, bytes->len - copied);
	return 0;
}
