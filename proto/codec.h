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
	FIELD_INLINE,    /* A struct whose fields are members of the same JSON object as its owner's. */
	FIELD_OPTIONAL,  /* A pointer to a struct, which is NULL if the JSON has none. */
	FIELD_LIST,      /* A LIST_OF structs. */
	FIELD_MAP,       /* The same, but an object in JSON. The first member of each struct is a string, its key. */
	FIELD_VARIABLES, /* A strv of NAME=VALUE, and an object in JSON. A bare NAME is null there. */
};

/* A table ends with an empty entry. */
struct field {
	const char *key;
	size_t offset;
	enum field_type type;
	const void *parts; /* An enum's names, or a struct's table. */
	size_t size;       /* How many names there are, or the size of the struct. */
	int fallback;
	bool omits_empty; /* A 0, or a list without items, is left out of the JSON too. */
};

/* clang-format off */
#define FIELD_TYPE_OF(owner, member) _Generic(((owner *)0)->member,                                                    \
	bool: FIELD_BOOL, int: FIELD_INT, long: FIELD_LONG, double: FIELD_NUMBER, char *: FIELD_TEXT,                  \
	const char *: FIELD_TEXT, struct strv: FIELD_STRV, cJSON *: FIELD_JSON)
#define FIELD_AS(name, owner, member) { .key = (name), .offset = offsetof(owner, member), .type = FIELD_TYPE_OF(owner, member) }
#define SPARSE_FIELD_AS(name, owner, member)                                                                           \
	{ .key = (name), .offset = offsetof(owner, member), .type = FIELD_TYPE_OF(owner, member), .omits_empty = true }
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
#define SPARSE_FIELD(owner, member) SPARSE_FIELD_AS(#member, owner, member)
#define VARIABLES_FIELD(owner, member) { .key = #member, .offset = offsetof(owner, member), .type = FIELD_VARIABLES, .omits_empty = true }
#define INLINE_FIELD(owner, member, table) { .key = "", .offset = offsetof(owner, member), .type = FIELD_INLINE, .parts = (table) }
#define OPTIONAL_FIELD(owner, member, table)                                                                           \
	{ .key = #member, .offset = offsetof(owner, member), .type = FIELD_OPTIONAL, .parts = (table),                 \
	  .size = sizeof *((owner *)0)->member }
#define MAP_FIELD(owner, member, table)                                                                                \
	{ .key = #member, .offset = offsetof(owner, member), .type = FIELD_MAP, .parts = (table),                      \
	  .size = sizeof *((owner *)0)->member.items }
/* clang-format on */

/* Adds the members to `object`, and returns it. */
cJSON *codec_encode(const struct field *table, const void *value, cJSON *object);

/* Fills `value`, which must be zeroed. */
void codec_decode(const struct field *table, void *value, const cJSON *object);

/* Fills `copy`, which must be zeroed, with its own copy of each field of `value` that the table has. */
void codec_copy(const struct field *table, void *copy, const void *value);

/* Frees what the fields point to. */
void codec_drop(const struct field *table, void *value);
