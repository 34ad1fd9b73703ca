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
	bool dirty;
	int failure; /* an SQLite code */
	char failure_text[256];
};

/*
 * `sql` must be a literal, as statements are cached by its address. `types` has a letter for each parameter:
 * i int, l long, n long (0 is NULL), d double (NAN is NULL), s string, j cJSON, and c for a struct scope, which binds
 * two.
 */
void sql_write(struct store *store, const char *sql, const char *types, ...);

/* These return the new row's id, and how many rows changed. */
long sql_insert(struct store *store, const char *sql, const char *types, ...);
long sql_update(struct store *store, const char *sql, const char *types, ...);

/* The first column of the first row; 0 if there is none. */
long sql_long(struct store *store, const char *sql, const char *types, ...);

/*
 * Rows as objects whose keys are the column names. A name may end in ":time", ":bool" or ":json" to have its value
 * converted. sql_row returns NULL if there is no row.
 */
cJSON *sql_row(struct store *store, const char *sql, const char *types, ...);
cJSON *sql_rows(struct store *store, const char *sql, const char *types, ...);

/* For many rows: SCOPED(cursor) struct cursor rows = sql_query(...); while (sql_next(&rows)) ... */
struct cursor {
	struct store *store;
	sqlite3_stmt *statement;
};
struct cursor sql_query(struct store *store, const char *sql, const char *types, ...);
bool sql_next(struct cursor *cursor);
void cursor_drop(struct cursor *cursor);
const char *sql_text(const struct cursor *cursor, int column);
long sql_int(const struct cursor *cursor, int column);
double sql_real(const struct cursor *cursor, int column, double if_null);
cJSON *sql_object(const struct cursor *cursor);

/* Statements without parameters. Returns false, with the failure kept, if one fails. */
bool sql_script(struct store *store, const char *sql);
