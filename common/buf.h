/* buf.h - a growing byte buffer, always NUL-terminated. A zeroed one is empty. */
#pragma once

#include "common/mem.h"

struct buf {
	char *data;
	size_t len, capacity;
};

void buf_add(struct buf *b, const void *bytes, size_t length);
void buf_puts(struct buf *b, const char *text);
void buf_putc(struct buf *b, char c);
PRINTF_LIKE(2, 3) void buf_printf(struct buf *b, const char *format, ...);
void buf_truncate(struct buf *b, size_t length);
/* Removes the first `length` bytes. */
void buf_consume(struct buf *b, size_t length);
void buf_drop(struct buf *b);

/* Frees the contents of `b`, and gives it those of `replacement`. */
void buf_replace(struct buf *b, struct buf replacement);

/* Hands the contents, never NULL, to the caller and leaves the buffer empty. */
__attribute__((returns_nonnull)) char *buf_take(struct buf *b);

static inline const char *buf_str(const struct buf *b)
{
	return b->data ? b->data : "";
}
