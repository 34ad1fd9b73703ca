/* text.h - string predicates, and making untrusted bytes safe for JSON, a terminal and a shell. */
#pragma once

#include "common/buf.h"

/* These accept NULL, which equals only NULL and has no prefix or suffix. */
bool str_equal(const char *a, const char *b);
bool str_starts(const char *text, const char *prefix);
bool str_ends(const char *text, const char *suffix);

/* `prefixes` are separated by '|'. */
bool str_starts_any(const char *text, const char *prefixes);

/* Walks the non-empty pieces of `text` between any of `separators`, trimmed of blanks. The body may change a piece. */
#define PIECE_EACH(piece, text, separators)                                                                            \
	for (char *piece##_all SCOPED(str) = xstrdup(text), *piece##_rest = piece##_all, *piece;                       \
	     ((piece) = str_next_piece(&piece##_rest, separators));)
char *str_next_piece(char **rest, const char *separators);

static inline const char *str_or(const char *text, const char *fallback)
{
	return text && *text ? text : fallback;
}

static inline const char *plural(long count)
{
	return count == 1 ? "" : "s";
}

/* Cuts trailing blanks in place, and returns the first character that is not blank. */
char *str_trim(char *text);

/* Fails unless the text is a whole decimal number and nothing else. */
bool str_to_long(const char *text, long *out);

/* The position of `name` in `names`, or -1. */
int str_index(const char *const *names, size_t count, const char *name);

/* Copies as much as fits, without splitting a character. */
void str_copy(char *to, size_t size, const char *from);

/* Changes the text, which may be NULL, in place and returns it. */
char *str_replace_char(char *text, char from, char to);

/* The first or last line that is not blank, trimmed. The caller frees it. */
char *text_first_line(const char *text);
char *text_last_line(const char *text);

/* Joins the first lines of a message into one, as a failure's numbers often follow the first. The caller frees it. */
char *text_excerpt(const char *text);

/* The length of the valid UTF-8 sequence at `bytes`, or 0. */
size_t utf8_decode(const char *bytes, size_t available, unsigned *code_point);

/*
 * The length of the space at the start of `text` that is not ASCII, or 0. Such spaces come with text that was pasted
 * from a web page or a chat. *is_visible is false for those without width, like U+200B and the marks of direction.
 */
size_t text_unicode_space(const char *text, bool *is_visible);

/* Like str_trim, for those spaces too. */
char *text_trim_pasted(char *text);

/* Appends valid UTF-8: NUL and stray bytes are spelled \xNN. */
void text_add_utf8(struct buf *out, const char *bytes, size_t length);

/* Like text_add_utf8, and spells out control characters too. `multiline` lets newlines and tabs through. */
void text_add_printable(struct buf *out, const char *text, bool multiline);

/* Appends `word` so that a shell reads it back as one word. */
void text_add_shell_word(struct buf *out, const char *word);

/* Keeps the candidate closest to a mistyped word. Start with { .word = ... }; `best` stays NULL if none is close. */
struct suggestion {
	const char *word, *best;
	size_t distance;
};
void suggestion_offer(struct suggestion *s, const char *candidate);
