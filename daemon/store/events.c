#include "daemon/store/events.h"

#include <string.h>

#include "common/timefmt.h"
#include "daemon/store/sql.h"

void store_add_event(struct store *store, struct scope run, double now, const char *type, long node, const cJSON *data)
{
	sql_write(store,
		  "INSERT INTO event (campaign, run, time, type, node, data) VALUES (?, ?, ?, ?, nullif(?, 0), ?)", run,
		  now, type, node, data);
}

#define SELECT_EVENT                                                                                                   \
	"SELECT seq, time, event.campaign, run, type, iif(node, json_quote(nodeid), NULL), data FROM event LEFT JOIN node ON node.id = node "

/* The parts are JSON already, and parsing them only to print them again would be most of a watcher's cost. */
static void write_event(const struct cursor *row, struct buf *out)
{
	const char *nodeid = sql_text(row, 5), *data = sql_text(row, 6);

	buf_truncate(out, 0);
	buf_printf(out, "{\"seq\":%ld,\"time\":\"%s\",\"campaign\":%ld,\"run\":%ld,\"type\":\"%s\"", sql_int(row, 0),
		   format_rfc3339(sql_real(row, 1, 0)).text, sql_int(row, 2), sql_int(row, 3), sql_text(row, 4));
	if (nodeid)
		buf_printf(out, ",\"nodeid\":%s", nodeid);
	if (data && strlen(data) > 2)
		buf_printf(out, ",%s", data + 1);
	else
		buf_putc(out, '}');
}

long store_each_event(struct store *store, struct scope scope, long after, long limit,
		      void (*visit)(void *context, const char *event), void *context)
{
	SCOPED(cursor) struct cursor rows =
		sql_query(store, SELECT_EVENT "WHERE event.campaign = ?1 AND seq > ?3 ORDER BY seq LIMIT ?4", scope,
			  after, limit);
	SCOPED(buf) struct buf text = { 0 };

	while (sql_next(&rows)) {
		after = sql_int(&rows, 0);
		if (scope.run == LATEST_VIEW || scope.run == sql_int(&rows, 3)) {
			write_event(&rows, &text);
			visit(context, text.data);
		}
	}
	return after;
}

long store_last_event(struct store *store, long campaign)
{
	return sql_long(store, "SELECT max(seq) FROM event WHERE campaign = ?", campaign);
}

cJSON *store_run_events(struct store *store, struct scope scope, const char *type)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store,
		SELECT_EVENT "WHERE event.campaign = ?1 AND type = ?3 AND node IS NULL AND ?2 IN (0, run) ORDER BY seq",
		scope, type);
	SCOPED(buf) struct buf text = { 0 };
	cJSON *events = cJSON_CreateArray();

	while (sql_next(&rows)) {
		write_event(&rows, &text);
		cJSON_AddItemToArray(events, json_parse(text.data));
	}
	return events;
}
