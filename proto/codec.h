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
#define FIELD_AS(name, owner, member)                                                                                  \
	{ .key = (name), .offset = offsetof(owner, member), .type = _Generic(((owner *)0)->member,                     \
		bool: FIELD_BOOL, int: FIELD_INT, long: FIELD_LONG, double: FIELD_NUMBER, char *: FIELD_TEXT,          \
		const char *: FIELD_TEXT, struct strv: FIELD_STRV, cJSON *: FIELD_JSON) }
#define ENUM_FIELD(name, owner, member, names, otherwise)                                                              \
	{ .key = (name), .offset = offsetof(owner, member), .type = FIELD_ENUM, .parts = (names),                      \
	  .size = ARRAY_LEN(names), .fallback = (otherwise) }
#define STRUCT_FIELD_AS(name, owner, member, table)                                                                    \
	{ .key = (name), .offset = offsetof(owner, member), .type = FIELD_STRUCT, .parts = (table) }
#define LIST_FIELD_AS(name, owner, member, table)                                                                      \
	{ .key = (name), .offset = offsetof(owner, member), .type = FIELD_LIST, .parts = (table),                      \
	  .size = sizeof *((owner *)0)->member.items }

/* These take the member's name as its key. If you rename a member that is stored or sent, keep its key with _AS. */
#define FIELD(owner, member) FIELD_AS(#member, owner, member)
#define STRUCT_FIELD(owner, member, table) STRUCT_FIELD_AS(#member, owner, member, table)
#define LIST_FIELD(owner, member, table) LIST_FIELD_AS(#member, owner, member, table)
/* clang-format on */

/* Adds the members to `object`, and returns it. */
cJSON *codec_encode(const struct field *table, const void *value, cJSON *object);

/* `value` must be zeroed. */
void codec_decode(const struct field *table, void *value, const cJSON *object);
void codec_drop(const struct field *table, void *value);
