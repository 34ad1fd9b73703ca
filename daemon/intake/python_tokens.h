/* python_tokens.h - splits Python source into tokens, as far as is needed to read its literals without running it. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

enum python_token_kind {
	PYTHON_END,
	PYTHON_NEWLINE, /* The end of a statement. Between brackets there is none. */
	PYTHON_WORD,    /* A name, a keyword or a number. */
	PYTHON_STRING,
	PYTHON_SYMBOL, /* One character. */
};

struct python_token {
	enum python_token_kind kind;
	int line;
	const char *start, *end;
	const char *comments; /* The first of the comment lines right above it, or NULL. */
};

struct python_tokens {
	struct python_token *items; /* The last is a PYTHON_END. */
	size_t count;
};

/* The tokens point into `text`. It fails if a quote or a bracket is left open. `name` is the file's, for errors. */
int python_tokenize(const char *text, const char *name, struct python_tokens *tokens, struct err *e);
void python_tokens_drop(struct python_tokens *tokens);

/* Whether the token is that word or symbol. */
bool python_token_is(const struct python_token *token, const char *text);

/* Appends the value of a string. Returns false for an f-string with a field, which is appended as it is written. */
bool python_string_value(const struct python_token *string, struct buf *value);
