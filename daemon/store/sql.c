#include "daemon/store/sql.h"

#include <assert.h>

enum { ROWS_OF_A_SHORT_LIST = 100 };

_Atomic bool sql_has_met_damage;

bool store_is_abandoned(const struct store *reader)
{
	return reader->is_abandoned && *reader->is_abandoned;
}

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

void sql_script(struct store *store, const char *sql)
{
	if (sqlite3_exec(store->db, sql, NULL, NULL, NULL) != SQLITE_OK)
		fail(store);
}

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	/* A statement that is busy is not reused, since a visitor may run the query that it is called from. */
	for (size_t i = 0; i < store->cached; i++)
		if (store->cache[i].sql == sql && !sqlite3_stmt_busy(store->cache[i].statement))
			return store->cache[i].statement;
	if (sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) != SQLITE_OK)
		fail(store);
	else
		*ARRAY_PUSH(store->cache, store->cached) =
			(struct cached_statement){ .sql = sql, .statement = statement };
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

static const char *text_at(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column);
}

static double number_at(sqlite3_stmt *row, int column)
{
	return sqlite3_column_type(row, column) == SQLITE_NULL ? NAN : sqlite3_column_double(row, column);
}

static void read_column(sqlite3_stmt *row, int column, struct sql_target to)
{
	if (to.type == TO_LONG)
		*(long *)to.address = sqlite3_column_int64(row, column);
	else if (to.type == TO_INT)
		*(int *)to.address = sqlite3_column_int(row, column);
	else if (to.type == TO_BOOL)
		*(bool *)to.address = sqlite3_column_int64(row, column);
	else if (to.type == TO_DOUBLE)
		*(double *)to.address = number_at(row, column);
	else if (to.type == TO_TEXT)
		*(const char **)to.address = text_at(row, column);
	else if (to.type == TO_COPY)
		*(char **)to.address = xstrdup(text_at(row, column));
	else if (to.type == TO_JSON)
		*(cJSON **)to.address = json_parse(text_at(row, column));
	else if (to.type == TO_OUTCOME)
		*(enum outcome *)to.address = outcome_parse(text_at(row, column));
	else
		buf_add(to.address, sqlite3_column_blob(row, column), (size_t)sqlite3_column_bytes(row, column));
}

bool cursor_next(struct cursor *cursor, const struct sql_target *targets)
{
	if (++cursor->rows > ROWS_OF_A_SHORT_LIST && store_is_abandoned(cursor->store))
		return false;
	int code = cursor->statement ? sqlite3_step(cursor->statement) : SQLITE_DONE;

	if (code != SQLITE_ROW && code != SQLITE_DONE)
		fail(cursor->store);
	for (int column = 0; code == SQLITE_ROW && targets[column].type; column++)
		read_column(cursor->statement, column, targets[column]);
	return code == SQLITE_ROW;
}

void cursor_drop(struct cursor *cursor)
{
	sqlite3_reset(cursor->statement);
	if (cursor->statement)
		sqlite3_clear_bindings(cursor->statement);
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

void *cursor_first(struct cursor query, const struct sql_target *target)
{
	cursor_next(&query, target);
	cursor_drop(&query);
	return target->address;
}

void cursor_strings(struct cursor query, struct strv *list)
{
	for (char *text; sql_next(&query, &text);)
		strv_push_owned(list, text);
	cursor_drop(&query);
}

cJSON *cursor_row(struct cursor query)
{
	SCOPED(cursor) struct cursor cursor = query;

	return sql_next_object(&cursor);
}

cJSON *cursor_rows(struct cursor query)
{
	cJSON *rows = cJSON_CreateArray();

	for (cJSON *row; (row = sql_next_object(&query));)
		cJSON_AddItemToArray(rows, row);
	cursor_drop(&query);
	return rows;
}

cJSON *sql_next_object(struct cursor *cursor)
{
	if (!sql_next(cursor))
		return NULL;
	sqlite3_stmt *row = cursor->statement;
	cJSON *object = cJSON_CreateObject();

	for (int i = 0; i < sqlite3_column_count(row); i++) {
		char key[48], *conversion = key;

		str_copy(key, sizeof key, sqlite3_column_name(row, i));
		strsep(&conversion, ":");
		if (str_equal(conversion, "time"))
			json_set_time(object, key, sqlite3_column_double(row, i));
		else if (str_equal(conversion, "bool"))
			json_set_bool(object, key, sqlite3_column_int64(row, i));
		else if (str_equal(conversion, "json"))
			json_set(object, key, json_parse(text_at(row, i)));
		else if (sqlite3_column_type(row, i) == SQLITE_TEXT)
			json_set_str(object, key, text_at(row, i));
		else
			json_set_num(object, key, number_at(row, i));
	}
	return object;
}
