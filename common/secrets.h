/* secrets.h - collecting the secrets of variables and options, and keeping them out of text. */
#pragma once

#include "common/json.h"
#include "common/secret_names.h"
#include "common/secret_search.h"
#include "common/strv.h"

#define SECRET_MASK "***"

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
