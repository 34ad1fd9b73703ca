/* sql.h - running statements, for the files of this folder only. */
#pragma once

#include <sqlite3.h>

#include "daemon/store/store.h"
#include "proto/outcome.h"

struct store {
	sqlite3 *db;
	struct cached_statement {
		const char *sql;
		sqlite3_stmt *statement;
	} * cache;
	size_t cached;
	bool dirty, is_unchecked;
	const _Atomic bool *is_abandoned;
	struct wipe {
		long next_page; /* It counts from 0. Page 0 is never wiped, so 0 means that no wipe is under way. */
		double advanced_at;
	} wipe;
	int failure; /* SQLite's code for the first failure since the last commit, or 0. */
	char failure_text[256];
};

/* Whether any connection of this process has found the file damaged. */
extern _Atomic bool sql_has_met_damage;

/* This follows an outcome in a statement, and asks whether that is a failure. */
#define FAILED " IN ('failed', 'error', 'timedout') "
#define UNRESOLVED " IN ('failed', 'error', 'timedout', 'missed') "

struct sql_value {
	enum { SQL_END, SQL_INTEGER, SQL_REAL, SQL_TEXT, SQL_JSON, SQL_BLOB, SQL_SCOPE } type;
	union {
		long integer;
		double real;
		const char *text;
		const cJSON *json;
		const struct buf *blob;
		struct scope scope;
	};
};

#define SQL_MAKER(name, c_type, tag, initialiser)                                                                      \
	static inline struct sql_value name(c_type value)                                                              \
	{                                                                                                              \
		return (struct sql_value){ .type = (tag), initialiser };                                               \
	}
SQL_MAKER(sql_of_integer, long, SQL_INTEGER, .integer = value)
SQL_MAKER(sql_of_real, double, SQL_REAL, .real = value)
SQL_MAKER(sql_of_text, const char *, SQL_TEXT, .text = value)
SQL_MAKER(sql_of_outcome, enum outcome, SQL_TEXT, .text = outcome_name(value))
SQL_MAKER(sql_of_json, const cJSON *, SQL_JSON, .json = value)
SQL_MAKER(sql_of_blob, const struct buf *, SQL_BLOB, .blob = value)
SQL_MAKER(sql_of_scope, struct scope, SQL_SCOPE, .scope = value)

/* The variable that a column is read into. */
struct sql_target {
	enum { TO_LONG = 1, TO_INT, TO_BOOL, TO_DOUBLE, TO_TEXT, TO_COPY, TO_JSON, TO_BUF, TO_OUTCOME } type;
	void *address;
};

/* clang-format off */
/* Enums are stored by name. Any but an outcome does not compile here, so that none is stored as a number. */
#define SQL_VALUE(x) _Generic((x), bool: sql_of_integer, int: sql_of_integer, long: sql_of_integer,                    \
	double: sql_of_real, char *: sql_of_text, const char *: sql_of_text, cJSON *: sql_of_json,                     \
	const cJSON *: sql_of_json, const struct buf *: sql_of_blob, struct scope: sql_of_scope,                       \
	enum outcome: sql_of_outcome)(x),
#define SQL_TARGET(x) { .address = (x), .type = _Generic((x), long *: TO_LONG, int *: TO_INT, bool *: TO_BOOL,         \
	double *: TO_DOUBLE, const char **: TO_TEXT, char **: TO_COPY, cJSON **: TO_JSON, struct buf *: TO_BUF,        \
	enum outcome *: TO_OUTCOME) },

/* SQL_EACH applies the macro `f` to each of up to 16 arguments. */
#define SQL_EACH(f, ...) __VA_OPT__(SQL_1(f, __VA_ARGS__))
#define SQL_1(f, x, ...) f(x) __VA_OPT__(SQL_2(f, __VA_ARGS__))
#define SQL_2(f, x, ...) f(x) __VA_OPT__(SQL_3(f, __VA_ARGS__))
#define SQL_3(f, x, ...) f(x) __VA_OPT__(SQL_4(f, __VA_ARGS__))
#define SQL_4(f, x, ...) f(x) __VA_OPT__(SQL_5(f, __VA_ARGS__))
#define SQL_5(f, x, ...) f(x) __VA_OPT__(SQL_6(f, __VA_ARGS__))
#define SQL_6(f, x, ...) f(x) __VA_OPT__(SQL_7(f, __VA_ARGS__))
#define SQL_7(f, x, ...) f(x) __VA_OPT__(SQL_8(f, __VA_ARGS__))
#define SQL_8(f, x, ...) f(x) __VA_OPT__(SQL_9(f, __VA_ARGS__))
#define SQL_9(f, x, ...) f(x) __VA_OPT__(SQL_10(f, __VA_ARGS__))
#define SQL_10(f, x, ...) f(x) __VA_OPT__(SQL_11(f, __VA_ARGS__))
#define SQL_11(f, x, ...) f(x) __VA_OPT__(SQL_12(f, __VA_ARGS__))
#define SQL_12(f, x, ...) f(x) __VA_OPT__(SQL_13(f, __VA_ARGS__))
#define SQL_13(f, x, ...) f(x) __VA_OPT__(SQL_14(f, __VA_ARGS__))
#define SQL_14(f, x, ...) f(x) __VA_OPT__(SQL_15(f, __VA_ARGS__))
#define SQL_15(f, x, ...) f(x) __VA_OPT__(SQL_16(f, __VA_ARGS__))
#define SQL_16(f, x) f(x)
#define SQL_TARGETS(...) (const struct sql_target[]){ SQL_EACH(SQL_TARGET, __VA_ARGS__){ 0 } }
/* clang-format on */

/*
 * Starts a statement. Each parameter is bound as its C type says: NAN and a NULL pointer become NULL, and a scope fills
 * two parameters. `sql` must be a literal, because statements are cached by its address.
 */
#define sql_query(store, sql, ...)                                                                                     \
	sql_start(store, sql, (const struct sql_value[]){ SQL_EACH(SQL_VALUE, __VA_ARGS__){ 0 } })

/* Steps to the next row and reads its columns into the variables whose addresses follow, or returns false at the end.
 * NULL reads as 0, NAN or NULL. A `const char *` lasts until the next step; the caller frees a `char *` or JSON. */
#define sql_next(cursor, ...) cursor_next(cursor, SQL_TARGETS(__VA_ARGS__))

/* These run a whole statement. The first returns how many rows it changed, and the second the new row's id, or 0. */
#define sql_write(...) cursor_write(sql_query(__VA_ARGS__))
#define sql_insert(...) cursor_insert(sql_query(__VA_ARGS__))

/* These return the first column of the first row, or 0 or NULL if there is no row. The caller frees the last two. */
#define sql_long(...) SQL_FIRST(long, __VA_ARGS__)
#define sql_string(...) SQL_FIRST(char *, __VA_ARGS__)
#define sql_json(...) SQL_FIRST(cJSON *, __VA_ARGS__)
#define SQL_FIRST(c_type, ...) (*(c_type *)cursor_first(sql_query(__VA_ARGS__), SQL_TARGETS(&(c_type){ 0 })))

/* Appends the first column of each row to a strv. */
#define sql_strings(list, ...) cursor_strings(sql_query(__VA_ARGS__), list)

/*
 * These return the first row (or NULL) and an array of all rows, as objects whose keys are the names of the columns.
 * A name may end in ":time", ":bool" or ":json" to have its value converted.
 */
#define sql_row(...) cursor_row(sql_query(__VA_ARGS__))
#define sql_rows(...) cursor_rows(sql_query(__VA_ARGS__))

struct cursor {
	struct store *store;
	sqlite3_stmt *statement;
	long rows;
};
struct cursor sql_start(struct store *store, const char *sql, const struct sql_value *values);
bool cursor_next(struct cursor *cursor, const struct sql_target *targets);
long cursor_write(struct cursor query);
long cursor_insert(struct cursor query);
void *cursor_first(struct cursor query, const struct sql_target *target);
void cursor_strings(struct cursor query, struct strv *list);
cJSON *cursor_row(struct cursor query);
cJSON *cursor_rows(struct cursor query);
void cursor_drop(struct cursor *cursor);

/* Steps to the next row, and returns it as sql_row would. */
cJSON *sql_next_object(struct cursor *cursor);

/* Runs statements that have no parameters. A failure is kept in the store, like any other. */
void sql_script(struct store *store, const char *sql);
