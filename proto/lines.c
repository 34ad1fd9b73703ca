#include "proto/lines.h"

void lines_feed(struct lines *lines, const char *bytes, size_t length)
{
	buf_consume(&lines->data, lines->start);
	lines->scanned -= lines->start;
	lines->start = 0;
	buf_add(&lines->data, bytes, length);
}

char *lines_next(struct lines *lines, size_t *length)
{
	if (!lines_pending(lines)) {
		lines_drop(lines);
		return NULL;
	}
	char *line = lines->data.data + lines->start;
	char *end = memchr(lines->data.data + lines->scanned, '\n', lines->data.len - lines->scanned);

	lines->scanned = end ? (size_t)(end + 1 - lines->data.data) : lines->data.len;
	if (!end)
		return NULL;
	*end = '\0';
	lines->start = lines->scanned;
	if (length)
		*length = (size_t)(end - line);
	return line;
}

size_t lines_pending(const struct lines *lines)
{
	return lines->data.len - lines->start;
}

void lines_drop(struct lines *lines)
{
	buf_drop(&lines->data);
	*lines = (struct lines){ 0 };
}
