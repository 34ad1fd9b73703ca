/*
 * secret_search.h - finding secrets whose values we do not know, by the name in front of them or by their shape.
 *
 * The search takes linear time, and any thread may use it. What it finds in printed text has no blank, quote or markup
 * in it, so that it can be replaced in JSON, XML, Markdown or CSV.
 */
#pragma once

#include "common/buf.h"

/* Masking "1" or "true" everywhere would ruin the output and hide nothing. */
enum { SHORTEST_SECRET = 6 };

enum text_origin {
	TEXT_PRINTED,  /* It may be prose or code, so `token=token` and "the --password option" are no secrets. */
	TEXT_SETTING,  /* A command or a variable's value, where whatever follows a secret's name is a secret. */
	TEXT_ARGUMENT, /* The same for one argument of a program: an option's value goes on to the end. */
};

struct secret_span {
	size_t at, length;
};

/* The spans are in order, and do not overlap. */
struct secret_spans {
	struct secret_span *items;
	size_t count;
};

/* `text` has a NUL at `length`, and may have others before. */
struct secret_spans secret_search(const char *text, size_t length, enum text_origin origin);
void secret_spans_drop(struct secret_spans *spans);
