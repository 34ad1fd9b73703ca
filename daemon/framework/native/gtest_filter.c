#include "daemon/framework/native/gtest_filter.h"

#include "common/text.h"

/* GoogleTest copies the filter for each test, and tries each glob on each test, so both are limited. */
enum { SHORT_FILTER = 256 << 10, LONGEST_FILTER = 1 << 20, MOST_GLOBS = 200 };

char *gtest_id(struct string_index *seen, const char *suite, const char *name)
{
	struct buf id = { 0 };
	size_t count = ++*string_index_at(seen, name);

	text_add_utf8(&id, suite, strlen(suite));
	text_add_utf8(&id, name, strlen(name));
	if (count > 1)
		buf_printf(&id, "#%zu", count);
	return buf_take(&id);
}

size_t filter_name_length(const char *name, size_t length)
{
	size_t end = length;

	while (end && isdigit((unsigned char)name[end - 1]))
		end--;
	return end > 1 && end < length && name[end - 1] == '#' ? end - 1 : length;
}

/* Nothing can be escaped in a filter, so '?' stands for what is special there, and for a byte that is no UTF-8. */
static void add_pattern(struct buf *filter, const char *name, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		bool is_escape = at + 3 < length && name[at] == '\\' && name[at + 1] == 'x';

		if (is_escape || strchr(":-*", name[at]))
			buf_putc(filter, '?');
		else
			buf_putc(filter, name[at]);
		at += is_escape ? 3 : 0;
	}
}

void filter_add_name(struct buf *filter, const char *name, size_t length)
{
	/* We probably added the "#2", but the test may really have it in its name, so both names are selected. */
	if (filter_name_length(name, length) < length) {
		add_pattern(filter, name, filter_name_length(name, length));
		buf_putc(filter, ':');
	}
	add_pattern(filter, name, length);
}

/*
 * Shortens the filter if its last patterns differ only in one digit that counts up to 9: ":T/10" to ":T/19" become
 * ":T/1?". That matches an extra test only if it has a letter there. Returns the change in the number of globs.
 */
static int fold(struct buf *filter)
{
	const char *last = memrchr(filter->data, ':', filter->len);
	size_t length = (size_t)(filter->data + filter->len - last), digit = length - 1;

	while (last[digit] == '?')
		digit--;
	bool has_glob = digit < length - 1;
	/* No number begins with 0, so nine patterns are enough for a leading digit. */
	size_t needed = has_glob && digit && !isdigit((unsigned char)last[digit - 1]) ? 9 : 10;

	if (last[digit] != '9' || filter->len < needed * length)
		return 0;
	for (size_t back = 1; back < needed; back++) {
		const char *other = last - back * length;

		if (memcmp(other, last, digit) != 0 || other[digit] != (char)('9' - back) ||
		    memcmp(other + digit + 1, last + digit + 1, length - digit - 1) != 0)
			return 0;
	}
	buf_truncate(filter, filter->len - (needed - 1) * length);
	filter->data[filter->len - length + digit] = '?';
	return has_glob ? 1 - (int)needed : 1;
}

static long fill(struct buf *filter, const char *ids, const char *prefix, bool folds)
{
	size_t skipped = strlen(prefix);
	long count = 0, globs = 0;

	for (const char *end;
	     filter->len < LONGEST_FILTER && globs < MOST_GLOBS && str_starts(ids, prefix) && (end = strchr(ids, '\n'));
	     ids = end + 1, count++) {
		buf_putc(filter, ':');
		filter_add_name(filter, ids + skipped, (size_t)(end - ids) - skipped);
		for (int more; folds && (more = fold(filter));)
			globs += more;
	}
	buf_consume(filter, count ? strlen(":") : 0);
	return count;
}

long filter_for(struct buf *filter, const char *ids, const char *prefix)
{
	SCOPED(buf) struct buf folded = { 0 };
	long count = fill(filter, ids, prefix, false);
	long in_folded = filter->len > SHORT_FILTER ? fill(&folded, ids, prefix, true) : -1;

	if (in_folded < count)
		return count;
	buf_truncate(filter, 0);
	buf_add(filter, folded.data, folded.len);
	return in_folded;
}
