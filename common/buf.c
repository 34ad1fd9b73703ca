#include "common/buf.h"

static void reserve(struct buf *b, size_t extra)
{
	if (b->data && b->len + extra < b->capacity)
		return;
	b->capacity = b->capacity * 2 > b->len + extra ? b->capacity * 2 : b->len + extra + 64;
	b->data = xrealloc(b->data, b->capacity);
}

void buf_add(struct buf *b, const void *bytes, size_t length)
{
	reserve(b, length);
	if (length)
		memcpy(b->data + b->len, bytes, length);
	b->len += length;
	b->data[b->len] = '\0';
}

void buf_puts(struct buf *b, const char *text)
{
	if (text)
		buf_add(b, text, strlen(text));
}

void buf_putc(struct buf *b, char c)
{
	buf_add(b, &c, 1);
}

void buf_printf(struct buf *b, const char *format, ...)
{
	for (size_t needed = 0;;) {
		va_list args;

		reserve(b, needed);
		va_start(args, format);
		int length = vsnprintf(b->data + b->len, b->capacity - b->len, format, args);
		va_end(args);
		needed = length < 0 ? 0 : (size_t)length;
		if (b->len + needed < b->capacity) {
			b->len += needed;
			return;
		}
	}
}

void buf_truncate(struct buf *b, size_t length)
{
	if (length < b->len) {
		b->len = length;
		b->data[length] = '\0';
	}
}

void buf_consume(struct buf *b, size_t length)
{
	if (!length || !b->data)
		return;
	memmove(b->data, b->data + length, b->len - length + 1);
	b->len -= length;
}

void buf_drop(struct buf *b)
{
	buf_replace(b, (struct buf){ 0 });
}

void buf_replace(struct buf *b, struct buf replacement)
{
	free(b->data);
	*b = replacement;
}

char *buf_take(struct buf *b)
{
	char *text = b->data ? b->data : xcalloc(1, 1);

	*b = (struct buf){ 0 };
	return text;
}
