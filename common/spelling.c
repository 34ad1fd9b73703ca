#include "common/spelling.h"

#include "common/text.h"

/* One byte takes at most LONGEST_SPELLING when escaped. A text beyond LONGEST_ESCAPED is found only unescaped. */
enum { LONGEST_SPELLING = 24, LONGEST_ESCAPED = 4096, MOST_STEPS = 100000 };

struct spellings {
	char items[16][32];
	size_t count;
};

static bool is_plain(char c)
{
	return isascii(c) && isalnum(c);
}

struct anchor spelling_anchor(const char *wanted)
{
	struct anchor longest = { 0 };

	for (size_t at = 0, run = 0; wanted[at]; at++) {
		run = is_plain(wanted[at]) ? run + 1 : 0;
		if (run > longest.length)
			longest = (struct anchor){ .at = at + 1 - run, .length = run };
	}
	return longest;
}

PRINTF_LIKE(2, 3) static void add(struct spellings *spellings, const char *format, ...)
{
	FORMAT_INTO(spellings->items[spellings->count], format);
	spellings->count++;
}

static void add_bytewise(struct spellings *spellings, const char *prefix, const char *bytes, size_t width)
{
	char *to = spellings->items[spellings->count++];

	for (size_t i = 0; i < width; i++)
		to += snprintf(to, 8, "%s%02x", prefix, (unsigned char)bytes[i]);
}

static void list_spellings(struct spellings *spellings, const char *bytes, size_t width, unsigned c)
{
	/* A backslash may have been taken with those of the next character. */
	static const char *const special[][2] = {
		{ "\\", "" },     { "\n", "\\n" },    { "\r", "\\r" },    { "\t", "\\t" },    { "&", "&amp;" },
		{ "<", "&lt;" },  { ">", "&gt;" },    { "\"", "&quot;" }, { "\"", "\"\"" },   { "'", "&apos;" },
		{ "'", "'\\''" }, { "'", "'\"'\"'" }, { " ", "+" },       { "@", "@\u200b" },
	};

	for (size_t i = 0; i < ARRAY_LEN(special); i++)
		if (*special[i][0] == *bytes)
			add(spellings, "%s", special[i][1]);
	add_bytewise(spellings, "\\x", bytes, width);
	add_bytewise(spellings, "%", bytes, width);
	add(spellings, "&#%u;", c);
	add(spellings, "&#x%x;", c);
	add(spellings, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
	if (c > 0xffff)
		add(spellings, "\\u%04x\\u%04x", 0xd800 + ((c - 0x10000) >> 10), 0xdc00 + (c & 0x3ff));
	else if (c > 0x7f && c <= 0xff)
		add(spellings, "\\x%02x", c);
	add(spellings, "%.*s", (int)width, bytes);
	add(spellings, "\\%.*s", (int)width, bytes);
}

/* Each escaping doubles the backslashes of the last, and may put one before a quote. */
static const char *skip_spelling(const char *spelling, const char *text)
{
	for (; *spelling; spelling++) {
		text += strchr("'\"", *spelling) ? strspn(text, "\\") : 0;
		if (tolower((unsigned char)*spelling) != tolower((unsigned char)*text))
			return NULL;
		text += *spelling == '\\' ? strspn(text, "\\") : 1;
	}
	return text;
}

/* If a spelling of `wanted` begins at `text`, returns its end. Otherwise returns NULL. */
static const char *skip(const char *wanted, const char *text, int *steps)
{
	for (; is_plain(*wanted); wanted++, text++)
		if (*wanted != *text)
			return NULL;
	if (!*wanted)
		return text;
	if (--*steps < 0 || (*wanted != '\\' && *wanted != *text && (!*text || !strchr("\\%&+", *text))))
		return NULL;
	unsigned c = 0;
	size_t width = utf8_decode(wanted, strnlen(wanted, 4), &c);
	struct spellings spellings = { 0 };
	const char *next = wanted + (*wanted == '\\' ? strspn(wanted, "\\") : width ? width : 1), *tried = NULL;

	list_spellings(&spellings, wanted, width ? width : 1, width ? c : (unsigned char)*wanted);
	for (size_t i = 0; i < spellings.count; i++) {
		const char *rest = skip_spelling(spellings.items[i], text);
		const char *end = rest && rest != tried ? skip(next, rest, steps) : NULL;

		if (end)
			return end;
		tried = rest ? rest : tried;
	}
	return NULL;
}

static const char *end_of_match(const char *wanted, size_t length, const char *text)
{
	int steps = MOST_STEPS;

	if (!strncmp(wanted, text, length))
		return text + length;
	return length <= LONGEST_ESCAPED ? skip(wanted, text, &steps) : NULL;
}

void spellings_replace(const char *wanted, struct buf *text, const char *replacement)
{
	struct anchor anchor = spelling_anchor(wanted);
	size_t length = strlen(wanted), copied = 0, reach = LONGEST_SPELLING * anchor.at;
	struct buf replaced = { 0 };

	for (size_t at = 0; at < text->len;) {
		const char *found = memmem(text->data + at, text->len - at, wanted + anchor.at, anchor.length);
		const char *end = NULL;

		if (!found)
			break;
		size_t last = (size_t)(found - text->data);

		for (at = last - at > reach ? last - reach : at; at <= last && !end; at++)
			end = end_of_match(wanted, length, text->data + at);
		if (!end || end < text->data + at)
			continue;
		buf_add(&replaced, text->data + copied, at - 1 - copied);
		buf_puts(&replaced, replacement);
		at = copied = (size_t)(end - text->data);
	}
	if (copied) {
		buf_add(&replaced, text->data + copied, text->len - copied);
		buf_replace(text, replaced);
	}
}
