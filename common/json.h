/* json.h - cJSON with case-sensitive, NULL-tolerant accessors. A missing or mistyped member reads as absent. */
#pragma once

#include <cjson/cJSON.h>

#include "common/err.h"
#include "common/strv.h"
#include "common/text.h"

#define JSON_EACH(item, parent) for (cJSON *item = json_first(parent); item; (item) = (item)->next)

static inline void json_drop(cJSON **value)
{
	cJSON_Delete(*value);
}

static inline cJSON *json_first(const cJSON *parent)
{
	return parent ? parent->child : NULL;
}

/* Moves a value out of a scoped variable. */
static inline cJSON *json_steal(cJSON **variable)
{
	cJSON *value = *variable;

	*variable = NULL;
	return value;
}

/* Makes cJSON allocate like the rest of the program, so that its results need no NULL checks. */
void json_init(void);

/* NULL unless `text` is exactly one JSON value. */
cJSON *json_parse(const char *text);

/*
 * Given a position inside a JSON string, returns its closing quote. If the text is cut short, returns its end, or the
 * start of an incomplete escape.
 */
const char *json_string_end(const char *inside);

/* Returns an upper bound on the number of values in the text. Each takes about 100 bytes once parsed. */
size_t json_count_values(const char *text);
void json_print(struct buf *out, const cJSON *value);
char *json_text(const cJSON *value);
cJSON *json_copy(const cJSON *value);

/* A member that is JSON null counts as absent too. */
cJSON *json_get(const cJSON *object, const char *key);
const char *json_str(const cJSON *object, const char *key);
double json_num(const cJSON *object, const char *key, double fallback);
long json_int(const cJSON *object, const char *key, long fallback);
bool json_bool(const cJSON *object, const char *key);
long json_count(const cJSON *object, const char *key);
void json_to_strv(const cJSON *array, struct strv *out);
cJSON *json_from_strv(const struct strv *list);

/* Setters replace a member of the same name. NULL and NAN are stored as null. json_set owns `value`, and returns it. */
cJSON *json_set(cJSON *object, const char *key, cJSON *value);
void json_set_str(cJSON *object, const char *key, const char *text);
void json_set_num(cJSON *object, const char *key, double number);
void json_set_int(cJSON *object, const char *key, long number);
void json_set_bool(cJSON *object, const char *key, bool flag);
void json_set_seconds(cJSON *object, const char *key, double seconds);
void json_remove(cJSON *object, const char *key);

/* Stores the time in RFC 3339, or null if it is 0. */
void json_set_time(cJSON *object, const char *key, double epoch);

/* Copies each member of `from` into `object`. */
void json_merge(cJSON *object, const cJSON *from);

/* Copies the members that have these keys, which are separated by '|'. One that `from` lacks becomes null. */
void json_copy_members(cJSON *object, const cJSON *from, const char *keys);

/* Whether an element of the array equals `value`. */
bool json_contains(const cJSON *array, const cJSON *value);

/* The first object of the array whose member `key` is this text, or NULL. */
cJSON *json_find(const cJSON *array, const char *key, const char *text);

/* These return the member, and create an empty one if it is absent. */
cJSON *json_object_at(cJSON *object, const char *key);
cJSON *json_array_at(cJSON *object, const char *key);

cJSON *json_push_object(cJSON *array);
void json_push_str(cJSON *array, const char *text);
PRINTF_LIKE(2, 3) void json_push_format(cJSON *array, const char *format, ...);
void json_push_num(cJSON *array, double number);
