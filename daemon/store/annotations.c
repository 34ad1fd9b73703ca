#include "daemon/store/annotations.h"

#include "daemon/store/sql.h"

void store_apply_correction(struct store *store, long correction)
{
	sql_write(
		store,
		"UPDATE result SET outcome = c.outcome, flaky = 0, cause = 'corrected', message = c.reason, decided = c.time "
		"FROM correction c WHERE c.id = ? AND result.campaign = c.campaign AND result.run = 0 AND result.node = c.node",
		correction);
}

void store_correct(struct store *store, long campaign, long node, enum outcome outcome, const char *reason, double now)
{
	long id = sql_insert(
		store,
		"INSERT INTO correction (campaign, node, time, was, outcome, reason) SELECT campaign, node, ?, "
		"outcome, ?, ? FROM result WHERE campaign = ? AND run = 0 AND node = ?",
		now, outcome, reason, campaign, node);

	store_apply_correction(store, id);
}

void store_add_correction(struct store *store, long campaign, long node, const char *was, enum outcome outcome,
			  const char *reason, double time)
{
	sql_write(store,
		  "INSERT INTO correction (campaign, node, time, was, outcome, reason) VALUES (?, ?, ?, ?, ?, ?)",
		  campaign, node, time, was, outcome, reason);
}

cJSON *store_corrections(struct store *store, long campaign)
{
	return sql_rows(
		store,
		"SELECT nodeid, was, outcome, reason, time AS 'time:time' FROM correction c JOIN node n ON n.id = c.node "
		"WHERE c.campaign = ? ORDER BY c.id",
		campaign);
}

void store_mark_invalid(struct store *store, struct scope run, const char *reason)
{
	sql_write(store, "UPDATE run SET invalid_reason = ?3 WHERE campaign = ?1 AND number = ?2", run, reason);
}

long store_add_note(struct store *store, long campaign, const cJSON *note, double now)
{
	return sql_insert(
		store,
		"INSERT INTO note (campaign, time, run, nodeid, signature, owner, link, confidence, text, coarse_until) "
		"VALUES (?1, ?2, nullif(?3, 0), ?4, ?5, ?6, ?7, ?8, ?9, iif(?10, ?1, NULL))",
		campaign, now, json_int(note, "run", 0), json_str(note, "node"), json_str(note, "signature"),
		json_str(note, "owner"), json_str(note, "link"), json_str(note, "confidence"), json_str(note, "text"),
		json_bool(note, "coarse"));
}

bool store_change_note(struct store *store, long campaign, long id, const cJSON *note)
{
	return sql_write(
		store,
		"UPDATE note SET owner = coalesce(?3, owner), link = coalesce(?4, link), confidence = coalesce(?5, confidence), "
		"text = coalesce(?6, text) WHERE campaign = ?1 AND id = ?2",
		campaign, id, json_str(note, "owner"), json_str(note, "link"), json_str(note, "confidence"),
		json_str(note, "text"));
}

bool store_remove_note(struct store *store, long campaign, long id)
{
	return sql_write(store, "DELETE FROM note WHERE campaign = ? AND id = ?", campaign, id);
}

cJSON *store_notes(struct store *store, long campaign)
{
	return sql_rows(
		store,
		"SELECT id, campaign, run, time AS 'time:time', nodeid, signature, owner, link, confidence, text, "
		"nullif(coarse_until >= ?1, 0) AS 'coarse:bool', campaign != ?1 AS 'seen_before:bool' "
		"FROM note WHERE campaign = ?1 OR signature IS NOT NULL ORDER BY id",
		campaign);
}
