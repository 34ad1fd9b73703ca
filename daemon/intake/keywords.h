/* keywords.h - pytest's -k expressions, as far as a test's id can answer them. Marks are not known here. */
#pragma once

#include "common/buf.h"

/* The length of the word at the start of `text`, which may be "and", "or" or "not"; or 0. */
size_t keywords_word_length(const char *text);

/* Returns what follows `word` if the text starts with that whole word, or NULL. */
const char *keywords_after(const char *text, const char *word);

/* Returns the first character that is neither blank nor in a # comment. */
const char *keywords_skip_blanks(const char *text);

/* Returns the end of the word, bracketed expression or negation at the start of `text`, or NULL if there is none. */
const char *keywords_operand_end(const char *text);

bool keywords_are_valid(const char *expression);

/* An expression that is not valid matches nothing. */
bool keywords_match(const char *expression, const char *nodeid);

/* A word that each matching id must contain in some case, or "". The caller frees it. */
char *keywords_required_word(const char *expression);

/*
 * Returns an operand that matches whatever has this name, or NULL. -k cannot quote, so a name such as test_x[a b]
 * becomes "(test_x[a and b])". The caller frees it.
 */
char *keywords_spell(const char *name);
