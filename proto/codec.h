/*
 * codec.h - a struct and its JSON, both ways, from one table of its fields.
 *
 * False, NULL and numbers that are not finite are left out. What is absent or mistyped reads as false, NULL, empty or
 * 0, and an enum as its fallback. A decoded struct owns all that it points to.
 */
#pragma once

#include "common/json.h"

#define LIST_OF(type)                                                                                                  \
	struct {                                                                                                       \
		type *items;                                                                                           \
		size_t count;                                                                                          \
	}

enum field_type {
	FIELD_BOOL,
	FIELD_INT,
	FIELD_LONG,
	FIELD_NUMBER,
	FIELD_TEXT,
	FIELD_STRV,
	FIELD_JSON,
	FIELD_ENUM,
	FIELD_STRUCT,
	FIELD_LIST, /* a LIST_OF structs */
};

/* A table ends with an empty entry. */
struct field {
	const char *key;
	size_t offset;
	enum field_type type;
	const void *parts; /* an enum's names, or a struct's table */
	size_t size;       /* how many names, or the size of a list's item */
	int fallback;
};

/* clang-format off */
#define FIELD_AS(key, owner, member) { key, offsetof(owner, member), _Generic(((owner *)0)->member,                   \
	bool: FIELD_BOOL, int: FIELD_INT, long: FIELD_LONG, double: FIELD_NUMBER, char *: FIELD_TEXT,                  \
	const char *: FIELD_TEXT, struct strv: FIELD_STRV, cJSON *: FIELD_JSON) }
#define FIELD(owner, member) FIELD_AS(#member, owner, member)
#define ENUM_FIELD(key, owner, member, names, fallback)                                                                \
	{ key, offsetof(owner, member), FIELD_ENUM, names, ARRAY_LEN(names), fallback }
#define STRUCT_FIELD(owner, member, table) { #member, offsetof(owner, member), FIELD_STRUCT, table }
#define LIST_FIELD(owner, member, table)                                                                               \
	{ #member, offsetof(owner, member), FIELD_LIST, table, sizeof *((owner *)0)->member.items }
/* clang-format on */

/* Adds the members to `object`, and returns it. */
cJSON *codec_encode(const struct field *table, const void *value, cJSON *object);

/* `value` must be zeroed. */
void codec_decode(const struct field *table, void *value, const cJSON *object);
void codec_drop(const struct field *table, void *value);
