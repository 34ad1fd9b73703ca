/* sql.h - running statements, for the files of this folder only. */
#pragma once

#include <sqlite3.h>

#include "daemon/store/store.h"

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
		long next_page; /* counted from 0, which is never wiped and means that there is nothing to do */
		double advanced_at;
	} wipe;
	int failure; /* an SQLite code */
	char failure_text[256];
};

/* Whether any connection has met damage. */
extern _Atomic bool sql_has_met_damage;

/* The outcomes that are failures. */
#define FAILED " IN ('failed', 'error', 'timedout') "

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

#define SQL_MAKER(name, c_type, tag, member)                                                                           \
	static inline struct sql_value name(c_type value)                                                              \
	{                                                                                                              \
		return (struct sql_value){ tag, .member = value };                                                     \
	}
SQL_MAKER(sql_of_integer, long, SQL_INTEGER, integer)
SQL_MAKER(sql_of_real, double, SQL_REAL, real)
SQL_MAKER(sql_of_text, const char *, SQL_TEXT, text)
SQL_MAKER(sql_of_json, const cJSON *, SQL_JSON, json)
SQL_MAKER(sql_of_blob, const struct buf *, SQL_BLOB, blob)
SQL_MAKER(sql_of_scope, struct scope, SQL_SCOPE, scope)

/* clang-format off */
/* An enum has no entry here, so it does not compile: it is stored by its name. */
#define SQL_VALUE(x) _Generic((x), bool: sql_of_integer, int: sql_of_integer, long: sql_of_integer,                    \
	double: sql_of_real, char *: sql_of_text, const char *: sql_of_text, cJSON *: sql_of_json,                     \
	const cJSON *: sql_of_json, const struct buf *: sql_of_blob, struct scope: sql_of_scope)(x),
#define SQL_1(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_2(__VA_ARGS__))
#define SQL_2(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_3(__VA_ARGS__))
#define SQL_3(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_4(__VA_ARGS__))
#define SQL_4(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_5(__VA_ARGS__))
#define SQL_5(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_6(__VA_ARGS__))
#define SQL_6(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_7(__VA_ARGS__))
#define SQL_7(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_8(__VA_ARGS__))
#define SQL_8(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_9(__VA_ARGS__))
#define SQL_9(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_10(__VA_ARGS__))
#define SQL_10(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_11(__VA_ARGS__))
#define SQL_11(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_12(__VA_ARGS__))
#define SQL_12(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_13(__VA_ARGS__))
#define SQL_13(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_14(__VA_ARGS__))
#define SQL_14(x, ...) SQL_VALUE(x) __VA_OPT__(SQL_15(__VA_ARGS__))
#define SQL_15(x) SQL_VALUE(x)
/* clang-format on */

/*
 * Each parameter is bound as its C type says. NAN and a NULL pointer are NULL, and a scope is two parameters.
 * `sql` must be a literal, as statements are cached by its address.
 *
 * For many rows: SCOPED(cursor) struct cursor rows = sql_query(...); while (sql_next(&rows)) ...
 */
#define sql_query(store, sql, ...)                                                                                     \
	sql_start(store, sql, (const struct sql_value[]){ __VA_OPT__(SQL_1(__VA_ARGS__)){ SQL_END } })

/* Yields how many rows changed. */
#define sql_write(...) cursor_write(sql_query(__VA_ARGS__))

/* The new row's id, or 0. */
#define sql_insert(...) cursor_insert(sql_query(__VA_ARGS__))

/* The first column of the first row; 0 if there is none. */
#define sql_long(...) cursor_long(sql_query(__VA_ARGS__))

/*
 * Rows as objects whose keys are the column names. A name may end in ":time", ":bool" or ":json" to have its value
 * converted. sql_row yields NULL if there is no row.
 */
#define sql_row(...) cursor_row(sql_query(__VA_ARGS__))
#define sql_rows(...) cursor_rows(sql_query(__VA_ARGS__))

struct cursor {
	struct store *store;
	sqlite3_stmt *statement;
	long rows;
};
struct cursor sql_start(struct store *store, const char *sql, const struct sql_value *values);
long cursor_write(struct cursor query);
long cursor_insert(struct cursor query);
long cursor_long(struct cursor query);
cJSON *cursor_row(struct cursor query);
cJSON *cursor_rows(struct cursor query);
bool sql_next(struct cursor *cursor);
void cursor_drop(struct cursor *cursor);
const char *sql_text(const struct cursor *cursor, int column);
long sql_int(const struct cursor *cursor, int column);
double sql_real(const struct cursor *cursor, int column, double if_null);
cJSON *sql_object(const struct cursor *cursor);

/* Statements without parameters. Returns false, with the failure kept, if one fails. */
bool sql_script(struct store *store, const char *sql);
