#include "common/secrets.h"

#include <string.h>
#include <strings.h>

#include "common/text.h"

/* Masking "1" or "true" everywhere would ruin the output and hide nothing. */
enum { SHORTEST_SECRET = 6, SHORTEST_REMNANT = 3 };

bool secret_name(const char *variable)
{
	static const char *const endings[] = { "TOKEN",      "SECRET",     "SECRETS",     "PASSWORD", "PASSWD",
					       "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY" };
	static const char *const words[] = { "KEY", "AUTH", "PASS", "PAT", "COOKIE", "AUTHORIZATION" };
	SCOPED(strv) struct strv parts = { 0 };

	if (str_ends(variable, "_FILE") || str_ends(variable, "_PATH") || str_ends(variable, "_DIR"))
		return false;
	strv_split(&parts, variable, "_-.");
	for (size_t p = 0; p < parts.count; p++) {
		const char *part = parts.items[p];
		size_t length = strlen(part);

		for (size_t i = 0; i < ARRAY_LEN(endings); i++)
			if (length >= strlen(endings[i]) && !strcasecmp(part + length - strlen(endings[i]), endings[i]))
				return true;
		/* Elsewhere in a name these are ordinary words: TORCHINDUCTOR_PRE_GRAD_PASS_LIST. */
		for (size_t i = 0; p + 1 == parts.count && i < ARRAY_LEN(words); i++)
			if (!strcasecmp(part, words[i]))
				return true;
	}
	return false;
}

static void add_secret(struct strv *values, const char *text, size_t length)
{
	if (length >= SHORTEST_SECRET)
		strv_push_owned(values, xstrndup(text, length));
}

static void add_url_passwords(struct strv *values, const char *text)
{
	while ((text = strstr(text, "://"))) {
		text += strlen("://");
		const char *at_sign = memrchr(text, '@', strcspn(text, "/ "));
		const char *colon = at_sign ? memchr(text, ':', (size_t)(at_sign - text)) : NULL;

		if (colon)
			add_secret(values, colon + 1, (size_t)(at_sign - colon - 1));
	}
}

static int longest_first(const void *a, const void *b)
{
	return (int)strlen(*(char *const *)b) - (int)strlen(*(char *const *)a);
}

void secrets_of(const struct strv *env, struct strv *values)
{
	STRV_EACH(assignment, env) {
		SCOPED(str) char *name = env_name(assignment);
		const char *value = assignment + strlen(name) + (assignment[strlen(name)] == '=');

		if (secret_name(name))
			add_secret(values, value, strlen(value));
		add_url_passwords(values, value);
	}
	if (values->count)
		qsort(values->items, values->count, sizeof *values->items, longest_first);
}

void secrets_mask(const struct strv *values, struct buf *text)
{
	STRV_EACH(secret, values) {
		size_t length = strlen(secret), at = 0;
		struct buf masked = { 0 };

		for (const char *found;
		     at < text->len && (found = memmem(text->data + at, text->len - at, secret, length));) {
			buf_add(&masked, text->data + at, (size_t)(found - text->data) - at);
			buf_puts(&masked, SECRET_MASK);
			at = (size_t)(found - text->data) + length;
		}
		if (at) {
			buf_add(&masked, text->data + at, text->len - at);
			buf_drop(text);
			*text = masked;
		}
	}
}

char *secrets_masked(const struct strv *values, const char *text)
{
	struct buf copy = { 0 };

	if (!text)
		return NULL;
	buf_puts(&copy, text);
	secrets_mask(values, &copy);
	return buf_take(&copy);
}

void secrets_trim_end(const struct strv *values, struct buf *text)
{
	STRV_EACH(secret, values)
		for (size_t length = strlen(secret) - 1; length >= SHORTEST_REMNANT; length--)
			if (length <= text->len && !memcmp(text->data + text->len - length, secret, length))
				buf_truncate(text, text->len - length);
}

void secrets_trim_start(const struct strv *values, struct buf *text)
{
	STRV_EACH(secret, values)
		for (size_t length = strlen(secret) - 1; length >= SHORTEST_REMNANT; length--)
			if (length <= text->len && !memcmp(text->data, secret + strlen(secret) - length, length))
				buf_consume(text, length);
}
