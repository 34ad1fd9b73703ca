/*
 * switches.h - the changes that a diagnosis may try.
 *
 * Each has a `key` (env.NAME, timeout or python) and a `value`. Null unsets a variable, and triples the limit. It may
 * have `points_to`, a pattern of signatures that it `suits`, and `apart`.
 */
#pragma once

#include "common/err.h"
#include "daemon/model/run_spec.h"

/* These add to `changes`, and leave out what is there already. `name` is the file's, for errors. */
int switches_parse(char *text, const char *name, cJSON *changes, struct err *e);
int switches_add_varied(const char *choice, cJSON *changes, struct err *e);

/* Those of --vary, of --switches or the state folder's file, and our own. Then the longer limit. */
int switches_read(const struct run_spec *spec, const char *home, cJSON *changes, struct err *e);

/* Returns the one with that key and value, which it adds if need be. */
cJSON *switches_add(cJSON *changes, const char *key, const cJSON *value);

/* "NAME=VALUE", "NAME unset" or "timeout=900". The caller frees it. */
char *change_in_words(const cJSON *change);
