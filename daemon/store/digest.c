#include "daemon/store/digest.h"

#include "daemon/store/sql.h"

enum { PART_BYTES = 64 << 10 };

void digest_parts_drop(struct digest_parts *parts)
{
	for (size_t i = 0; i < parts->count; i++) {
		free(parts->items[i].host);
		buf_drop(&parts->items[i].entries);
	}
	free(parts->items);
}

/* This is FNV-1a. Its values are stored, so it must never change. */
static uint64_t digest_hash(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash;
}

#define SELECT_RUNS                                                                                                                           \
	"SELECT campaign, number, code, setting, is_digested AS 'is_digested:bool', "                                                         \
	"EXISTS (SELECT 1 FROM run other WHERE other.campaign = run.campaign AND other.code != run.code) AS 'has_other_codes:bool' FROM run " \
	"WHERE invalid_reason IS NULL AND code IS NOT NULL AND setting NOT LIKE '% audit%' AND kind NOT IN ('bisect', 'diagnosis', 'trial', 'culprit', 'bundle') "

cJSON *store_runs_with_code(struct store *store)
{
	return sql_rows(store, SELECT_RUNS "ORDER BY code, campaign, number");
}

cJSON *store_run_to_digest(struct store *store)
{
	return sql_row(store, SELECT_RUNS "AND finished IS NOT NULL AND NOT is_digested ORDER BY campaign DESC");
}

/* An attempt that was cut off by the end of a window or of a Slurm allocation says nothing about its test. */
#define PASSED_OR_FAILED                                                                                               \
	" a.settled AND (a.outcome = 'passed' OR a.outcome" FAILED                                                     \
	") AND coalesce(a.cause, '') NOT IN ('window', 'allocation') "

static void compute_digest(struct store *store, struct scope run, struct digest_parts *parts)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store,
		"SELECT iif(kind = 'import', a.host, NULL), n.id, nodeid, min(sum(a.outcome = 'passed'), 65535), "
		"min(sum(a.outcome != 'passed'), 65535), max(coalesce(a.started, created)) "
		"FROM run CROSS JOIN result r ON r.campaign = ?1 AND r.run = ?2 CROSS JOIN node n ON n.id = r.node "
		"CROSS JOIN attempt a ON a.node = n.id AND a.run = ?2 WHERE run.campaign = ?1 AND number = ?2 AND" PASSED_OR_FAILED
		"GROUP BY 1, 2",
		run);
	struct digest_part *part = NULL;
	const char *host, *nodeid;
	long node, passes, failures;

	for (double started; sql_next(&rows, &host, &node, &nodeid, &passes, &failures, &started);) {
		struct digest_entry entry = { .name = digest_hash(nodeid),
					      .node = (uint32_t)node,
					      .passes = (uint16_t)passes,
					      .failures = (uint16_t)failures };

		if (!part || part->entries.len + 2 * sizeof entry > PART_BYTES || !str_equal(part->host, host)) {
			part = ARRAY_PUSH(parts->items, parts->count);
			part->host = xstrdup(host);
		}
		part->latest = fmax(part->latest, started);
		buf_add(&part->entries, &entry, sizeof entry);
	}
}

void store_digest_of(struct store *store, const cJSON *run, struct digest_parts *parts)
{
	struct scope scope = { .campaign = json_int(run, "campaign", 0), .run = (int)json_int(run, "number", 0) };

	if (!json_bool(run, "is_digested")) {
		compute_digest(store, scope, parts);
		return;
	}
	SCOPED(cursor) struct cursor rows =
		sql_query(store, "SELECT host, latest, entries FROM digest WHERE campaign = ? AND run = ?", scope);

	for (struct digest_part part = { 0 }; sql_next(&rows, &part.host, &part.latest, &part.entries);
	     part.entries = (struct buf){ 0 })
		*ARRAY_PUSH(parts->items, parts->count) = part;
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
	char *nodeid = sql_string(store, "SELECT nodeid FROM node WHERE id = ?", node);

	return nodeid ? nodeid : xstrdup("");
}

cJSON *store_last_failure(struct store *store, int run, long node)
{
	return sql_row(
		store,
		"SELECT nodeid, n.campaign, a.run, a.outcome, a.cause, a.message, a.traceback, coalesce(a.started, created) AS 'time:time' "
		"FROM node n JOIN attempt a ON a.node = n.id JOIN run ON run.campaign = n.campaign AND number = a.run "
		"WHERE a.run = ? AND n.id = ? AND a.outcome != 'passed' AND" PASSED_OR_FAILED "ORDER BY a.id DESC",
		run, node);
}
