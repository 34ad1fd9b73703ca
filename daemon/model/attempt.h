/* attempt.h - one execution of a test, as the store, `show`, an export and an import have it. */
#pragma once

#include "common/json.h"
#include "proto/outcome.h"

/*
 * A row makes a member of the struct, and carries it to the column and the JSON key of the same name and back. A new
 * field needs its row here, and its column in a migration of the store. A NULL or a NAN is stored as NULL, and shown
 * as null. The last word of a row is PLAIN, or else says what is special: a FLAG is true or false in JSON, a TIME is
 * RFC 3339 there, a LONG_TEXT is "" there if it is NULL, and a NONZERO number is stored as NULL if it is 0.
 */
#define ATTEMPT_FIELDS(ROW)                                                                                            \
	ROW(enum outcome, outcome, PLAIN)                                                                              \
	ROW(const char *, cause, PLAIN) /* It is no enum, since an imported attempt may have any cause. */             \
	ROW(const char *, message, PLAIN)                                                                              \
	ROW(const char *, traceback, LONG_TEXT)                                                                        \
	ROW(const char *, output, LONG_TEXT)                                                                           \
	ROW(double, started, TIME)                                                                                     \
	ROW(double, duration, PLAIN)                                                                                   \
	ROW(double, timeout, NONZERO)                                                                                  \
	ROW(bool, inner, FLAG) /* The framework itself ran the test again after this. */                               \
	ROW(const char *, slot, PLAIN)                                                                                 \
	ROW(const char *, host, PLAIN)                                                                                 \
	ROW(long, batch, NONZERO)

#define ATTEMPT_MEMBER(type, name, kind) type name;
struct attempt {
	long node;
	bool settled; /* It is false while the attempt is pending. */
	ATTEMPT_FIELDS(ATTEMPT_MEMBER)
};

/* Returns a settled attempt of the test `node`. Its texts point into `json`. */
struct attempt attempt_from_json(long node, const cJSON *json);

/* Reads a time that is given in RFC 3339 or in seconds since the epoch. */
double time_from_json(const cJSON *object, const char *key, double fallback);
