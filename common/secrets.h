/* secrets.h - recognising secrets, collecting those of variables and options, and keeping them out of text. */
#pragma once

#include "common/json.h"

#define SECRET_MASK "***"

enum secrecy {
	SECRECY_NONE,
	SECRECY_POSSIBLE, /* `--key` may be given a credential, or the column to sort by. */
	SECRECY_CERTAIN,
};

/* For an option, a header or a parameter, by the last words of its name: --api-token, but not --token-limit. */
enum secrecy secrecy_of_name(const char *name, size_t length);

/* Whether the name is that of a switch, such as --no-token, so that the word after it is not its value. */
bool secret_name_is_switch(const char *name, size_t length);

/* Whether a variable holds a secret. Here the keyword may stand anywhere, as in GITHUB_TOKEN_2. */
bool secret_name(const char *variable);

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

/*
 * Finds secrets whose values we do not know. It takes linear time, and any thread may call it. `text` has a NUL at
 * `length`, and may have others before. What it finds in printed text has no blank, quote or markup in it, so that it
 * can be replaced in JSON, XML, Markdown or CSV.
 */
struct secret_spans secret_search(const char *text, size_t length, enum text_origin origin);
void secret_spans_drop(struct secret_spans *spans);

/* These add to `values`, and keep it sorted with the longest first. */
void secrets_of(const struct strv *env, struct strv *values);
void secrets_of_arguments(const struct strv *arguments, struct strv *values);
void secrets_of_command(const char *command, struct strv *values);

/* Whether a mask stands where a secret was, as in a spec or an export. */
bool text_has_masked_secret(const char *text);

/* Lists the forms in which a secret may be printed: itself, each long line of it, and its base64. */
void secret_forms(const char *secret, struct strv *forms);

/* The first masks these values and whatever secret_search finds. The second masks only these values. */
void secrets_mask(const struct strv *values, struct buf *text);
void secrets_mask_known(const struct strv *values, struct buf *text);

/* Appends the bytes of `text` from `from` to `to`, with a mask for each span or part of one among them. */
void secrets_add_masked(struct buf *out, const char *text, size_t from, size_t to, const struct secret_spans *spans);

/* A masked copy, which the caller frees. NULL stays NULL. */
char *secrets_masked(const struct strv *values, const char *text);

/* Text that was cut in two may end, or begin, in the middle of a secret. These remove such a remnant. */
void secrets_trim_end(const struct strv *values, struct buf *text);
void secrets_trim_start(const struct strv *values, struct buf *text);
