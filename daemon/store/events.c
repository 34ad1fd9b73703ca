#include "daemon/store/events.h"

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

/*
 * Writes the next event as JSON, and returns false at the end. The stored parts are JSON already and are pasted
 * together, since parsing them only to print them again would be most of the cost of `watch`.
 */
static bool next_event(struct cursor *rows, long *seq, int *run, struct buf *out)
{
	const char *type, *nodeid, *data;
	long campaign;
	double time;

	if (!sql_next(rows, seq, &time, &campaign, run, &type, &nodeid, &data))
		return false;
	buf_truncate(out, 0);
	buf_printf(out, "{\"seq\":%ld,\"time\":\"%s\",\"campaign\":%ld,\"run\":%d,\"type\":\"%s\"", *seq,
		   format_rfc3339(time).text, campaign, *run, type);
	if (nodeid)
		buf_printf(out, ",\"nodeid\":%s", nodeid);
	if (data && strlen(data) > 2)
		buf_printf(out, ",%s", data + 1);
	else
		buf_putc(out, '}');
	return true;
}

long store_each_event(struct store *store, struct scope scope, long after, long limit,
		      void (*visit)(void *context, const char *event), void *context)
{
	SCOPED(cursor) struct cursor rows =
		sql_query(store, SELECT_EVENT "WHERE event.campaign = ?1 AND seq > ?3 ORDER BY seq LIMIT ?4", scope,
			  after, limit);
	SCOPED(buf) struct buf text = { 0 };

	for (int run; next_event(&rows, &after, &run, &text);)
		if (scope.run == LATEST_VIEW || scope.run == run)
			visit(context, text.data);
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

	for (long seq; next_event(&rows, &seq, &scope.run, &text);)
		cJSON_AddItemToArray(events, json_parse(text.data));
	return events;
}
