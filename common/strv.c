#include "common/strv.h"

#include <sys/param.h>

#include "common/text.h"

void strv_push_owned(struct strv *list, char *text)
{
	if (!list->items)
		list->items = xcalloc(1, sizeof *list->items);
	list->items = array_grow(list->items, list->count + 1, sizeof *list->items); /* One more holds the NULL. */
	list->items[list->count++] = text;
}

void strv_push(struct strv *list, const char *text)
{
	strv_push_owned(list, xstrdup(text));
}

void strv_extend(struct strv *list, char *const *items)
{
	for (; items && *items; items++)
		strv_push(list, *items);
}

bool strv_contains(const struct strv *list, const char *text)
{
	return str_index((const char *const *)list->items, list->count, text) >= 0;
}

static void remove_at(struct strv *list, size_t at)
{
	free(list->items[at]);
	memmove(&list->items[at], &list->items[at + 1], (list->count-- - at) * sizeof *list->items);
}

void strv_remove(struct strv *list, const char *text)
{
	int at = str_index((const char *const *)list->items, list->count, text);

	if (at >= 0)
		remove_at(list, (size_t)at);
}

void strv_drop(struct strv *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strv){ 0 };
}

void strv_split(struct strv *list, const char *text, const char *separators)
{
	PIECE_EACH(piece, text, separators)
		strv_push(list, piece);
}

bool strv_split_words(struct strv *list, const char *text)
{
	char quote = 0;

	while (text && *(text += strspn(text, " \t\n"))) {
		struct buf word = { 0 };

		for (; *text && (quote || !strchr(" \t\n", *text)); text++) {
			if (quote ? *text == quote : *text == '\'' || *text == '"')
				quote = quote ? '\0' : *text;
			else if (*text == '\\' && quote != '\'' && text[1])
				buf_putc(&word, *++text);
			else
				buf_putc(&word, *text);
		}
		strv_push_owned(list, buf_take(&word));
	}
	return !quote;
}

char *strv_join(const struct strv *list, const char *separator)
{
	struct buf joined = { 0 };

	for (size_t i = 0; i < list->count; i++)
		buf_printf(&joined, "%s%s", i ? separator : "", list->items[i]);
	return buf_take(&joined);
}

char *strv_join_first(const struct strv *list, size_t most)
{
	SCOPED(str) char *first =
		strv_join(&(struct strv){ .items = list->items, .count = MIN(list->count, most) }, ", ");

	return list->count > most ? xasprintf("%s and %zu more", first, list->count - most) : xstrdup(first);
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list)
{
	ARRAY_SORT(list->items, list->count, compare_strings);
}

long strv_find(const struct strv *list, const char *text)
{
	char **found = list->count ? bsearch(&text, list->items, list->count, sizeof text, compare_strings) : NULL;

	return found ? found - list->items : -1;
}

static bool assigns(const char *assignment, const char *name)
{
	return str_starts(assignment, name) && assignment[strlen(name)] == '=';
}

const char *env_get(const struct strv *env, const char *name)
{
	STRV_EACH(assignment, env)
		if (assigns(assignment, name))
			return assignment + strlen(name) + 1;
	return NULL;
}

void env_set(struct strv *env, const char *name, const char *value)
{
	char *assignment = value ? xasprintf("%s=%s", name, value) : NULL;

	for (size_t i = env->count; i-- > 0;)
		if (assigns(env->items[i], name))
			remove_at(env, i);
	if (assignment)
		strv_push_owned(env, assignment);
}

char *env_name(const char *assignment)
{
	return xstrndup(assignment, strcspn(assignment, "="));
}

void env_put(struct strv *env, const char *assignment)
{
	SCOPED(str) char *name = env_name(assignment);
	const char *equals = strchr(assignment, '=');

	env_set(env, name, equals ? equals + 1 : NULL);
}
