#include "common/secrets.h"

#include <string.h>
#include <strings.h>

#include "common/spelling.h"
#include "common/text.h"

/* Masking "1" or "true" everywhere would ruin the output and hide nothing. */
enum { SHORTEST_SECRET = 6, SHORTEST_REMNANT = 3, SHORTEST_LINE = 32, LONGEST_END = 256 };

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

/* The digits that do not depend on what is encoded before and after it. */
static void add_base64(struct strv *forms, const char *secret, size_t bytes_before)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const unsigned char *bytes = (const unsigned char *)secret;
	struct buf text = { 0 };

	for (size_t bit = (6 - 8 * bytes_before % 6) % 6, bits = 8 * strlen(secret); bit + 6 <= bits; bit += 6)
		buf_putc(&text, digits[(bytes[bit / 8] << 8 | bytes[bit / 8 + 1]) >> (10 - bit % 8) & 63]);
	strv_push_owned(forms, buf_take(&text));
}

void secret_forms(const char *secret, struct strv *forms)
{
	SCOPED(strv) struct strv lines = { 0 };

	strv_push(forms, secret);
	strv_split(&lines, secret, "\r\n");
	STRV_EACH(line, &lines)
		if (strlen(line) >= (lines.count > 1 ? SHORTEST_LINE : SHORTEST_SECRET) && !str_equal(line, secret))
			strv_push(forms, line);
	for (size_t before = 0; before < 3; before++)
		add_base64(forms, secret, before);
}

/* pytest shortens a long value to its two ends, with three dots between. */
static void mask_shortened(const char *secret, struct buf *text)
{
	size_t length = strlen(secret);

	for (char *dots = text->data; dots && (dots = strstr(dots, "..."));) {
		char *after = dots + strspn(dots, ".");

		for (size_t n = length < LONGEST_END ? length : LONGEST_END; n >= SHORTEST_SECRET; n--) {
			if (n <= (size_t)(dots - text->data) && !memcmp(dots - n, secret, n))
				memset(dots - n, '*', n);
			if (!strncmp(after, secret + length - n, n))
				memset(after, '*', n);
		}
		dots = after;
	}
}

void secrets_mask(const struct strv *values, struct buf *text)
{
	STRV_EACH(secret, values) {
		SCOPED(strv) struct strv forms = { 0 };

		secret_forms(secret, &forms);
		STRV_EACH(form, &forms)
			spellings_replace(form, text, SECRET_MASK);
		mask_shortened(secret, text);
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
