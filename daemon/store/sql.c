#include "daemon/store/sql.h"

#include <assert.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "common/text.h"

enum { ROWS_OF_A_SHORT_LIST = 100 };

_Atomic bool sql_has_met_damage;

static void fail(struct store *store)
{
	int reason = sqlite3_system_errno(store->db);

	if (sqlite3_errcode(store->db) == SQLITE_CORRUPT)
		sql_has_met_damage = true;
	if (store->failure)
		return;
	store->failure = sqlite3_errcode(store->db);
	if (store->failure == SQLITE_IOERR && (reason == ENOSPC || reason == EDQUOT))
		store->failure = SQLITE_FULL;
	str_copy(store->failure_text, sizeof store->failure_text, sqlite3_errmsg(store->db));
}

bool sql_script(struct store *store, const char *sql)
{
	if (sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK)
		return true;
	fail(store);
	return false;
}

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	/* A visitor may ask the query that it is called from. */
	for (size_t i = 0; i < store->cached; i++)
		if (store->cache[i].sql == sql && !sqlite3_stmt_busy(store->cache[i].statement))
			return store->cache[i].statement;
	if (sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) != SQLITE_OK)
		fail(store);
	else
		*ARRAY_PUSH(store->cache, store->cached) = (struct cached_statement){ sql, statement };
	return statement;
}

struct cursor sql_start(struct store *store, const char *sql, const struct sql_value *value)
{
	sqlite3_stmt *statement = prepare(store, sql);
	int at = 0;

	for (; statement && value->type != SQL_END; value++) {
		if (value->type == SQL_SCOPE)
			sqlite3_bind_int64(statement, ++at, value->scope.campaign);
		if (value->type == SQL_REAL)
			sqlite3_bind_double(statement, ++at, value->real);
		else if (value->type == SQL_TEXT)
			sqlite3_bind_text(statement, ++at, value->text, -1, SQLITE_STATIC);
		else if (value->type == SQL_BLOB)
			sqlite3_bind_blob64(statement, ++at, value->blob->data, value->blob->len, SQLITE_STATIC);
		else if (value->type == SQL_JSON)
			sqlite3_bind_text(statement, ++at, json_text(value->json), -1, free);
		else
			sqlite3_bind_int64(statement, ++at,
					   value->type == SQL_SCOPE ? value->scope.run : value->integer);
	}
	assert(!statement || at >= sqlite3_bind_parameter_count(statement));
	return (struct cursor){ .store = store, .statement = statement };
}

bool sql_next(struct cursor *cursor)
{
	if (++cursor->rows > ROWS_OF_A_SHORT_LIST && store_is_abandoned(cursor->store))
		return false;
	int code = cursor->statement ? sqlite3_step(cursor->statement) : SQLITE_DONE;

	if (code != SQLITE_ROW && code != SQLITE_DONE)
		fail(cursor->store);
	return code == SQLITE_ROW;
}

void cursor_drop(struct cursor *cursor)
{
	if (cursor->statement) {
		sqlite3_reset(cursor->statement);
		sqlite3_clear_bindings(cursor->statement);
	}
}

long cursor_write(struct cursor query)
{
	SCOPED(cursor) struct cursor cursor = query;
	struct store *store = cursor.store;

	if (sqlite3_get_autocommit(store->db) && !store->failure)
		sql_script(store, "BEGIN IMMEDIATE");
	store->dirty = true;
	/* SQLite may have rolled back already, and a later statement would then commit by itself. */
	if (!store->failure)
		sql_next(&cursor);
	return store->failure ? 0 : sqlite3_changes(store->db);
}

long cursor_insert(struct cursor query)
{
	return cursor_write(query) ? sqlite3_last_insert_rowid(query.store->db) : 0;
}

long cursor_long(struct cursor query)
{
	SCOPED(cursor) struct cursor cursor = query;

	return sql_next(&cursor) ? sql_int(&cursor, 0) : 0;
}

cJSON *cursor_row(struct cursor query)
{
	SCOPED(cursor) struct cursor cursor = query;

	return sql_next(&cursor) ? sql_object(&cursor) : NULL;
}

cJSON *cursor_rows(struct cursor query)
{
	SCOPED(cursor) struct cursor cursor = query;
	cJSON *rows = cJSON_CreateArray();

	while (sql_next(&cursor))
		cJSON_AddItemToArray(rows, sql_object(&cursor));
	return rows;
}

const char *sql_text(const struct cursor *cursor, int column)
{
	return (const char *)sqlite3_column_text(cursor->statement, column);
}

long sql_int(const struct cursor *cursor, int column)
{
	return sqlite3_column_int64(cursor->statement, column);
}

double sql_real(const struct cursor *cursor, int column, double if_null)
{
	return sqlite3_column_type(cursor->statement, column) == SQLITE_NULL
		       ? if_null
		       : sqlite3_column_double(cursor->statement, column);
}

cJSON *sql_object(const struct cursor *cursor)
{
	cJSON *object = cJSON_CreateObject();

	for (int i = 0; i < sqlite3_column_count(cursor->statement); i++) {
		char key[48];

		str_copy(key, sizeof key, sqlite3_column_name(cursor->statement, i));
		char *conversion = strchr(key, ':');

		if (conversion)
			*conversion++ = '\0';
		if (str_equal(conversion, "time"))
			json_set_time(object, key, sql_real(cursor, i, 0));
		else if (str_equal(conversion, "bool"))
			json_set_bool(object, key, sql_int(cursor, i));
		else if (str_equal(conversion, "json"))
			json_set(object, key, json_parse(sql_text(cursor, i)));
		else if (sqlite3_column_type(cursor->statement, i) == SQLITE_TEXT)
			json_set_str(object, key, sql_text(cursor, i));
		else
			json_set_num(object, key, sql_real(cursor, i, NAN));
	}
	return object;
}
