/* secrets.h - telling which variables hold secrets, and keeping their values out of text. */
#pragma once

#include "common/buf.h"
#include "common/strv.h"

#define SECRET_MASK "***"

bool secret_name(const char *variable);

/* The values to hide: those of secret variables, and passwords inside URLs. Longest first. */
void secrets_of(const struct strv *env, struct strv *values);

/* The secret, its long lines if it has several, and its base64. Each may be spelled in many ways. */
void secret_forms(const char *secret, struct strv *forms);

void secrets_mask(const struct strv *values, struct buf *text);

/* A masked copy, which the caller frees. NULL stays NULL. */
char *secrets_masked(const struct strv *values, const char *text);

/* Text that was cut in two may end, or begin, in the middle of a secret. These remove such a remnant. */
void secrets_trim_end(const struct strv *values, struct buf *text);
void secrets_trim_start(const struct strv *values, struct buf *text);
