#include "daemon/store/leftovers.h"

#include "daemon/store/sql.h"

/* These columns outlive campaigns. `select` yields a row's key and its text. `change` is given those two, and the text
 * with its secrets masked. */
static const struct lasting_column {
	const char *select, *change;
	bool is_about_test;
} COLUMNS[] = {
#define ROW_OF_TEST(table, key)                                                                                        \
	{                                                                                                              \
		.select = "SELECT " key ", nodeid FROM " table,                                                        \
		.change = "DELETE FROM " table " WHERE " key " = ?1 AND nodeid = ?2", .is_about_test = true            \
	}
#define TEXT(table, key, column)                                                                                       \
	.select = "SELECT " key ", " column " FROM " table " WHERE " column " IS NOT NULL",                            \
	.change = "UPDATE " table " SET " column " = ?3 WHERE " key " = ?1 AND " column " = ?2"
	ROW_OF_TEST("duration", "setting"),
	ROW_OF_TEST("track_record", "setting"),
	ROW_OF_TEST("hazard", "arch"),
	ROW_OF_TEST("solitary", "arch"),
	{ TEXT("note", "id", "nodeid"), .is_about_test = true },
	{ TEXT("note", "id", "signature") },
	{ TEXT("note", "id", "owner") },
	{ TEXT("note", "id", "link") },
	{ TEXT("note", "id", "text") },
	{ .select = "SELECT signature, signature || ' ' || changes FROM cure",
	  .change = "DELETE FROM cure WHERE signature = ?1" },
};

struct leftover {
	const struct lasting_column *column;
	char *key, *text, *masked;
};

static bool is_in_a_campaign(struct store *reader, const char *nodeid)
{
	return sql_long(reader,
			"SELECT 1 FROM node WHERE campaign IN (SELECT campaign FROM run) AND nodeid = ? LIMIT 1",
			nodeid);
}

void store_find_leftovers(struct store *reader, masker *mask, struct leftovers *found)
{
	for (const struct lasting_column *column = COLUMNS; column < COLUMNS + ARRAY_LEN(COLUMNS); column++) {
		SCOPED(cursor) struct cursor rows = sql_query(reader, column->select);

		for (const char *key, *text; sql_next(&rows, &key, &text);) {
			SCOPED(str) char *masked = mask(text);

			if (!str_equal(masked, text) && !(column->is_about_test && is_in_a_campaign(reader, text)))
				*ARRAY_PUSH(found->items, found->count) =
					(struct leftover){ .column = column,
							   .key = xstrdup(key),
							   .text = xstrdup(text),
							   .masked = xstrdup(masked) };
		}
	}
}

static void drop_last(struct leftovers *found)
{
	struct leftover *last = &found->items[--found->count];

	free(last->key);
	free(last->text);
	free(last->masked);
}

bool store_clear_leftover(struct store *store, struct leftovers *found)
{
	if (!found->count)
		return false;
	const struct leftover *last = &found->items[found->count - 1];

	sql_write(store, last->column->change, last->key, last->text, last->masked);
	drop_last(found);
	return found->count;
}

void leftovers_drop(struct leftovers *found)
{
	while (found->count)
		drop_last(found);
	free(found->items);
	found->items = NULL;
}
