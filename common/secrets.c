#include "common/secrets.h"

#include <sys/param.h>

#include "common/spelling.h"

enum { SHORTEST_REMNANT = 3, SHORTEST_LINE = 32, LONGEST_END = 256 };

/* Values of equal length stay in the order of their arrival, so that the same secrets always give the same masks. */
static void add_secret(struct strv *values, const char *text, size_t length)
{
	SCOPED(str) char *secret = xstrndup(text, length);

	if (length < SHORTEST_SECRET || strv_contains(values, secret))
		return;
	strv_push(values, secret);
	for (char **at = values->items + values->count - 1; at > values->items && strlen(at[-1]) < length; at--) {
		char *shorter = at[-1];

		at[-1] = *at;
		*at = shorter;
	}
}

static void add_found(struct strv *values, const char *text, enum text_origin origin)
{
	SCOPED(secret_spans) struct secret_spans spans = secret_search(text, strlen(text), origin);

	ARRAY_EACH(span, spans.items, spans.count)
		add_secret(values, text + span->at, span->length);
}

/* A CI puts a commit's message into a variable, and bash its exported functions. */
static bool holds_prose_or_code(const char *name)
{
	return str_starts(name, "BASH_FUNC_") || str_ends(name, "MESSAGE") || str_ends(name, "TITLE") ||
	       str_ends(name, "DESCRIPTION") || str_ends(name, "BODY");
}

void secrets_of(const struct strv *env, struct strv *values)
{
	STRV_EACH(assignment, env) {
		SCOPED(str) char *name = env_name(assignment);
		const char *value = assignment + strlen(name) + (assignment[strlen(name)] == '=');

		if (secret_name(name))
			add_secret(values, value, strlen(value));
		add_found(values, value, holds_prose_or_code(name) ? TEXT_PRINTED : TEXT_SETTING);
	}
}

/* An option is searched together with the next argument, which may be its value. */
void secrets_of_arguments(const struct strv *arguments, struct strv *values)
{
	for (size_t i = 0; i < arguments->count && arguments->items[i]; i++) {
		const char *argument = arguments->items[i], *next = arguments->items[i + 1];
		bool may_take_next = next && *argument == '-' && !strpbrk(argument, "= ");
		SCOPED(str) char *text = may_take_next ? xasprintf("%s %s", argument, next) : xstrdup(argument);

		add_found(values, text, TEXT_ARGUMENT);
	}
}

void secrets_of_command(const char *command, struct strv *values)
{
	add_found(values, command, TEXT_SETTING);
}

/* Stars are also a banner, as in `echo '*** done ***'`. They are a mask where a secret would have been found. */
static bool is_mask(const char *text, const char *stars)
{
	const char *rest = stars + strlen(SECRET_MASK);
	SCOPED(str) char *filled = xasprintf("%.*s0a1b2c3d4e5f6g7h%s", (int)(stars - text), text, rest);
	SCOPED(secret_spans) struct secret_spans spans = secret_search(filled, strlen(filled), TEXT_SETTING);

	for (size_t i = 0; i < spans.count; i++)
		if (spans.items[i].at == (size_t)(stars - text))
			return true;
	if (isdigit((unsigned char)*rest) || (stars > text && strchr("=/", stars[-1])))
		return true;
	/* A banner has stars at both of its ends. */
	return strstr(text, SECRET_MASK) == stars && !strstr(rest, SECRET_MASK);
}

bool text_has_masked_secret(const char *text)
{
	for (const char *stars = text; (stars = strstr(stars, SECRET_MASK)); stars += strspn(stars, "*"))
		if (strspn(stars, "*") == strlen(SECRET_MASK) && is_mask(text, stars))
			return true;
	return false;
}

/* Adds the base64 of a secret that follows `bytes_before` other bytes, without the digits that it shares with them. */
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

		for (size_t n = MIN(length, LONGEST_END); n >= SHORTEST_SECRET; n--) {
			if (n <= (size_t)(dots - text->data) && !memcmp(dots - n, secret, n))
				memset(dots - n, '*', n);
			if (!strncmp(after, secret + length - n, n))
				memset(after, '*', n);
		}
		dots = after;
	}
}

void secrets_mask_known(const struct strv *values, struct buf *text)
{
	STRV_EACH(secret, values) {
		SCOPED(strv) struct strv forms = { 0 };

		secret_forms(secret, &forms);
		STRV_EACH(form, &forms)
			spellings_replace(form, text, SECRET_MASK);
		mask_shortened(secret, text);
	}
}

void secrets_add_masked(struct buf *out, const char *text, size_t from, size_t to, const struct secret_spans *spans)
{
	for (size_t i = 0; i < spans->count && spans->items[i].at < to; i++) {
		struct secret_span span = spans->items[i];

		if (span.at + span.length <= from)
			continue;
		if (span.at > from)
			buf_add(out, text + from, span.at - from);
		buf_puts(out, SECRET_MASK);
		from = span.at + span.length;
	}
	if (from < to)
		buf_add(out, text + from, to - from);
}

void secrets_mask(const struct strv *values, struct buf *text)
{
	secrets_mask_known(values, text);
	SCOPED(secret_spans) struct secret_spans spans = secret_search(text->data, text->len, TEXT_PRINTED);
	struct buf masked = { 0 };

	if (!spans.count)
		return;
	secrets_add_masked(&masked, text->data, 0, text->len, &spans);
	buf_replace(text, masked);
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
