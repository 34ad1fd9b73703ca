#include "daemon/store/digest.h"

#include <math.h>

#include "common/text.h"
#include "daemon/store/sql.h"

enum { PART_BYTES = 64 << 10 };

void digest_parts_drop(struct digest_parts *parts)
{
	for (size_t i = 0; i < parts->count; i++) {
		free((char *)parts->items[i].host);
		buf_drop(&parts->items[i].entries);
	}
	free(parts->items);
}

/* FNV-1a. It is stored, so it never changes. */
uint64_t digest_hash(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash;
}

#define SELECT_RUNS                                                                                                                           \
	"SELECT campaign, number, code, setting, is_digested AS 'is_digested:bool', "                                                         \
	"EXISTS (SELECT 1 FROM run other WHERE other.campaign = run.campaign AND other.code != run.code) AS 'has_other_codes:bool' FROM run " \
	"WHERE invalid_reason IS NULL AND code IS NOT NULL AND kind NOT IN ('bisect', 'diagnosis', 'trial') "

cJSON *store_runs_with_code(struct store *store)
{
	return sql_rows(store, SELECT_RUNS "ORDER BY code, campaign, number");
}

cJSON *store_run_to_digest(struct store *store)
{
	return sql_row(store, SELECT_RUNS "AND finished IS NOT NULL AND NOT is_digested ORDER BY campaign DESC");
}

/* A window or an allocation that ended under a node says nothing of it. */
#define TELLING                                                                                                        \
	" a.settled AND (a.outcome = 'passed' OR a.outcome" FAILED                                                     \
	") AND coalesce(a.cause, '') NOT IN ('window', 'allocation') "

static void make(struct store *store, struct scope run, struct digest_parts *parts)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store,
		"SELECT iif(kind = 'import', a.host, NULL), n.id, nodeid, min(sum(a.outcome = 'passed'), 65535), "
		"min(sum(a.outcome != 'passed'), 65535), max(coalesce(a.started, created)) "
		"FROM run CROSS JOIN result r ON r.campaign = ?1 AND r.run = ?2 CROSS JOIN node n ON n.id = r.node "
		"CROSS JOIN attempt a ON a.node = n.id AND a.run = ?2 WHERE run.campaign = ?1 AND number = ?2 AND" TELLING
		"GROUP BY 1, 2",
		run);

	for (struct digest_part *part = NULL; sql_next(&rows);) {
		struct digest_entry entry = { .name = digest_hash(sql_text(&rows, 2)),
					      .node = (uint32_t)sql_int(&rows, 1),
					      .passes = (uint16_t)sql_int(&rows, 3),
					      .failures = (uint16_t)sql_int(&rows, 4) };

		if (!part || part->entries.len + 2 * sizeof entry > PART_BYTES ||
		    !str_equal(part->host, sql_text(&rows, 0))) {
			part = ARRAY_PUSH(parts->items, parts->count);
			part->host = xstrdup(sql_text(&rows, 0));
		}
		part->latest = fmax(part->latest, sql_real(&rows, 5, 0));
		buf_add(&part->entries, &entry, sizeof entry);
	}
}

void store_digest_of(struct store *store, const cJSON *run, struct digest_parts *parts)
{
	struct scope scope = { json_int(run, "campaign", 0), (int)json_int(run, "number", 0) };

	if (!json_bool(run, "is_digested")) {
		make(store, scope, parts);
		return;
	}
	SCOPED(cursor) struct cursor rows =
		sql_query(store, "SELECT host, latest, entries FROM digest WHERE campaign = ? AND run = ?", scope);

	while (sql_next(&rows)) {
		struct digest_part *part = ARRAY_PUSH(parts->items, parts->count);
		const void *entries = sqlite3_column_blob(rows.statement, 2);

		*part = (struct digest_part){ .host = xstrdup(sql_text(&rows, 0)), .latest = sql_real(&rows, 1, 0) };
		buf_add(&part->entries, entries, (size_t)sqlite3_column_bytes(rows.statement, 2));
	}
}

void store_put_digest(struct store *store, struct scope run, const struct digest_parts *parts, size_t index)
{
	const struct digest_part *part = index < parts->count ? &parts->items[index] : NULL;

	if (!index)
		sql_write(store, "DELETE FROM digest WHERE campaign = ? AND run = ?", run);
	/* The campaign may have been removed meanwhile. */
	if (part)
		sql_write(
			store,
			"INSERT INTO digest SELECT campaign, number, ?3, ?4, ?5 FROM run WHERE campaign = ?1 AND number = ?2",
			run, part->host, part->latest, &part->entries);
	else
		sql_write(store, "UPDATE run SET is_digested = 1 WHERE campaign = ? AND number = ?", run);
}

char *store_nodeid(struct store *store, long node)
{
	SCOPED(cursor) struct cursor row = sql_query(store, "SELECT nodeid FROM node WHERE id = ?", node);

	return xstrdup(sql_next(&row) ? sql_text(&row, 0) : "");
}

cJSON *store_last_failure(struct store *store, int run, long node)
{
	return sql_row(
		store,
		"SELECT nodeid, n.campaign, a.run, a.outcome, a.cause, a.message, a.traceback, coalesce(a.started, created) AS 'time:time' "
		"FROM node n JOIN attempt a ON a.node = n.id JOIN run ON run.campaign = n.campaign AND number = a.run "
		"WHERE a.run = ? AND n.id = ? AND a.outcome != 'passed' AND" TELLING "ORDER BY a.id DESC",
		run, node);
}
