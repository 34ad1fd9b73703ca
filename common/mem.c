#include "common/mem.h"

static void *or_die(void *memory)
{
	if (!memory) {
		fputs("out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return or_die(calloc(count ? count : 1, size));
}

void *xrealloc(void *old, size_t size)
{
	return or_die(realloc(old, size ? size : 1));
}

void *array_grow(void *array, size_t count, size_t size)
{
	bool at_power_of_two = (count & (count - 1)) == 0;

	if (!array || at_power_of_two)
		array = xrealloc(array, (count ? 2 * count : 1) * size);
	memset((char *)array + count * size, 0, size);
	return array;
}

char *xstrdup(const char *text)
{
	return text ? or_die(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t length)
{
	return or_die(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text = NULL;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return or_die(length < 0 ? NULL : text);
}

void str_assign_owned(char **target, char *text)
{
	free(*target);
	*target = text;
}

void str_assign(char **target, const char *text)
{
	str_assign_owned(target, xstrdup(text));
}
