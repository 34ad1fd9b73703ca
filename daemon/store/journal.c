#include "daemon/store/journal.h"

#include "daemon/store/sql.h"

static const char *const LEASES[] = { NULL, "given", "started" };

long store_add_suite(struct store *store, long campaign, const char *path, const char *note)
{
	sql_write(store, "INSERT OR IGNORE INTO suite (campaign, path, note) VALUES (?, ?, ?)", campaign, path, note);
	return sql_long(store, "SELECT id FROM suite WHERE campaign = ? AND path = ?", campaign, path);
}

long store_find_node(struct store *store, long campaign, const char *nodeid)
{
	return sql_long(store, "SELECT id FROM node WHERE campaign = ? AND nodeid = ?", campaign, nodeid);
}

cJSON *store_nodes_like(struct store *store, long campaign, const char *part)
{
	return sql_rows(store,
			"SELECT id, nodeid, substr(nodeid, -length(?2)) = ?2 AS ends FROM node "
			"WHERE campaign = ?1 AND instr(nodeid, ?2) ORDER BY ends DESC, id LIMIT 3",
			campaign, part);
}

void store_nodeids_from(struct store *store, long campaign, const char *prefix, struct strv *nodeids)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store, "SELECT nodeid FROM node WHERE campaign = ? AND nodeid >= ? ORDER BY nodeid LIMIT 50000",
		campaign, prefix);

	for (const char *nodeid; sql_next(&rows, &nodeid) && str_starts(nodeid, prefix);)
		strv_push(nodeids, nodeid);
}

long store_add_node(struct store *store, struct scope run, bool counts, const struct new_node *node)
{
	long key = sql_insert(store, "INSERT OR IGNORE INTO node (campaign, suite, nodeid) VALUES (?, ?, ?)",
			      run.campaign, node->suite, node->nodeid);
	struct scope scopes[] = { run, { .campaign = run.campaign, .run = LATEST_VIEW } };

	if (!key)
		key = store_find_node(store, run.campaign, node->nodeid);
	for (size_t i = 0; i < (counts ? 2U : 1U); i++)
		sql_write(
			store,
			"INSERT OR IGNORE INTO result (campaign, run, node, position, serial, outcome, cause, message) "
			"VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			scopes[i], key, node->position, node->serial, node->exclusion_cause ? "excluded" : "pending",
			node->exclusion_cause, node->exclusion_reason);
	return key;
}

void store_freeze(struct store *store, struct scope run, const char *manifest_sha256)
{
	sql_write(store, "UPDATE run SET manifest_sha256 = ?3 WHERE campaign = ?1 AND number = ?2", run,
		  manifest_sha256);
}

void store_thaw(struct store *store, struct scope run)
{
	sql_write(
		store,
		"DELETE FROM attempt WHERE run = ?2 AND node IN (SELECT node FROM result WHERE campaign = ?1 AND run = ?2)",
		run);
	sql_write(store, "DELETE FROM result WHERE campaign = ?1 AND run IN (?2, iif(?2 = 1, 0, ?2))", run);
	sql_write(store, "DELETE FROM tally WHERE campaign = ?1 AND run IN (?2, iif(?2 = 1, 0, ?2))", run);
	sql_write(store, "DELETE FROM node WHERE campaign = ?1 AND ?2 = 1", run);
}

void store_exclude(struct store *store, struct scope run, bool counts, long node, const char *reason)
{
	sql_write(store,
		  "UPDATE result SET outcome = 'excluded', cause = 'excluded', message = ?5, lease = NULL "
		  "WHERE campaign = ?1 AND run IN (?2, iif(?3, 0, ?2)) AND node = ?4 AND outcome = 'pending'",
		  run, counts, node, reason);
}

void store_readmit(struct store *store, struct scope run, bool counts)
{
	sql_write(
		store,
		"UPDATE result SET outcome = 'pending', cause = NULL, message = NULL "
		"WHERE campaign = ?1 AND run IN (?2, iif(?3, 0, ?2)) AND outcome = 'excluded' AND node IN "
		"(SELECT node FROM result WHERE campaign = ?1 AND run = ?2 AND outcome = 'excluded' AND cause = 'excluded')",
		run, counts);
}

void store_set_lease(struct store *store, struct scope run, long node, enum lease lease, double now)
{
	sql_write(
		store,
		"UPDATE result SET lease = ?4, decided = ?5 WHERE campaign = ?1 AND run = ?2 AND node = ?3 AND outcome = 'pending'",
		run, node, LEASES[lease], lease == LEASE_STARTED ? now : NAN);
}

#define PARAMETER_PLAIN "?"
#define PARAMETER_FLAG "?"
#define PARAMETER_TIME "?"
#define PARAMETER_LONG_TEXT "?"
#define PARAMETER_NONZERO "nullif(?, 0)"
#define PARAMETER(type, name, kind) PARAMETER_##kind ", "
#define COLUMN(type, name, kind) #name ", "
#define VALUE(type, name, kind) SQL_VALUE(attempt->name)
#define COLUMNS ATTEMPT_FIELDS(COLUMN) "run, node, settled"
#define PARAMETERS ATTEMPT_FIELDS(PARAMETER) "?, ?, ?"

long store_add_attempt(struct store *store, struct scope run, const struct attempt *attempt)
{
	const struct sql_value values[] = { ATTEMPT_FIELDS(VALUE) SQL_EACH(SQL_VALUE, run.run, attempt->node,
									   attempt->settled){ 0 } };

	return cursor_insert(sql_start(store, "INSERT INTO attempt (" COLUMNS ") VALUES (" PARAMETERS ")", values));
}

/*
 * Among the attempts that do not count, a failure is known by its traceback (see unfinished.h). So one that has none
 * gets its message, and an expected failure loses its own.
 */
#define TRACEBACK_OF_FAILURE                                                                                           \
	"iif(outcome" FAILED ", coalesce(nullif(traceback, ''), message), iif(outcome = 'xfailed', NULL, traceback))"

void store_settle_attempt(struct store *store, long attempt, struct judged judged, const char *message)
{
	sql_write(store,
		  "UPDATE attempt SET settled = 1, outcome = ?1, cause = ?2, message = ?3, "
		  "traceback = iif(?1 = outcome, traceback, " TRACEBACK_OF_FAILURE ") WHERE id = ?4 AND NOT settled",
		  judged.outcome, CAUSE_NAMES[judged.cause], message, attempt);
}

void store_abandon_pending(struct store *store)
{
	if (sql_long(store, "SELECT count(*) FROM attempt WHERE NOT settled"))
		sql_write(store, "UPDATE attempt SET settled = 1, outcome = 'interrupted', cause = 'unchecked', "
				 "traceback = " TRACEBACK_OF_FAILURE " WHERE NOT settled");
}

void store_set_verdict(struct store *store, struct scope run, bool counts, const struct verdict_row *verdict)
{
	struct scope scopes[] = { run, { .campaign = run.campaign, .run = LATEST_VIEW } };

	for (size_t i = 0; i < (counts ? 2U : 1U); i++)
		sql_write(
			store,
			"UPDATE result SET outcome = ?4, flaky = ?5, attempt = nullif(?6, 0), attempts = ?7, source = ?8, decided = ?9, "
			"expected = ?10, lease = NULL, cause = NULL, message = NULL WHERE campaign = ?1 AND run = ?2 AND node = ?3 "
			"AND iif(?2, outcome = 'pending', overlay_replaces(outcome, ?4))",
			scopes[i], verdict->node, verdict->decision.outcome, verdict->decision.flaky,
			verdict->decision.attempt, verdict->attempts, run.run, verdict->time, verdict->expected);
	if (verdict->retry_waived)
		sql_write(store, "UPDATE attempt SET retry_waived = 1 WHERE id = ?", verdict->decision.attempt);
}

bool store_set_some_not_run(struct store *store, struct scope run, bool counts, long *after)
{
#define PENDING_AFTER " FROM result WHERE campaign = ?1 AND run = ?2 AND node > ?3 AND outcome = 'pending' "
	long last = sql_long(store, "SELECT max(node) FROM (SELECT node" PENDING_AFTER "ORDER BY node LIMIT 200)", run,
			     *after);

	sql_write(store,
		  "UPDATE result SET outcome = 'not_run', lease = NULL, decided = NULL WHERE campaign = ?1 "
		  "AND run IN (?2, iif(?5, 0, ?2)) AND outcome = 'pending' AND node IN (SELECT node" PENDING_AFTER
		  "AND node <= ?4)",
		  run, *after, last, counts);
	*after = last;
	return last && !store->failure;
}

void store_remember_duration(struct store *store, const char *setting, const char *nodeid, double seconds)
{
	sql_write(store, "INSERT INTO duration VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET seconds = ?3", setting,
		  nodeid, seconds);
}

void store_set_hazard(struct store *store, const char *arch, const char *nodeid, const char *cause)
{
	if (cause)
		sql_write(store, "INSERT OR REPLACE INTO hazard VALUES (?, ?, ?)", arch, nodeid, cause);
	else
		sql_write(store, "DELETE FROM hazard WHERE arch = ? AND nodeid = ?", arch, nodeid);
}

void store_set_needs_own_gpu(struct store *store, const char *arch, const char *nodeid)
{
	sql_write(store, "INSERT OR IGNORE INTO solitary VALUES (?, ?)", arch, nodeid);
}

void store_nodes_needing_own_gpu(struct store *store, const char *arch, long campaign, struct strv *nodeids)
{
	sql_strings(nodeids, store,
		    "SELECT nodeid FROM solitary JOIN node USING (nodeid) WHERE arch = ? AND campaign = ?", arch,
		    campaign);
	strv_sort(nodeids);
}

int store_found_jobs(struct store *store, const char *setting)
{
	return (int)sql_long(
		store,
		"SELECT memory ->> 'found_jobs' AS jobs FROM run WHERE setting = ? AND jobs ORDER BY created DESC LIMIT 1",
		setting);
}

cJSON *store_hazards(struct store *store, const char *arch)
{
	return sql_rows(store, "SELECT nodeid, cause FROM hazard WHERE arch = ? ORDER BY nodeid", arch);
}

void store_each_node(struct store *store, struct scope run, const char *setting,
		     void (*visit)(void *context, const struct open_node *node), void *context)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store,
		"SELECT node.id, suite.id, nodeid, path, serial, EXISTS (SELECT 1 FROM attempt WHERE attempt.node = node.id), "
		"outcome = 'pending', lease, coalesce(decided, 0), "
		"coalesce(expected, (SELECT seconds FROM duration WHERE setting = ?3 AND duration.nodeid = node.nodeid), "
		"(SELECT seconds FROM duration WHERE setting = '" SETTING_IMPORTED
		"' AND ?3 IS NOT NULL AND duration.nodeid = node.nodeid), -1), "
		"coalesce((SELECT duration FROM attempt WHERE id = result.attempt), -1) "
		"FROM result JOIN node ON node.id = result.node JOIN suite ON suite.id = node.suite "
		"WHERE result.campaign = ?1 AND run = ?2 AND outcome != 'excluded' ORDER BY position",
		run, setting);
	struct open_node node;
	const char *lease;

	while (sql_next(&rows, &node.key, &node.suite, &node.nodeid, &node.suite_path, &node.serial, &node.has_attempts,
			&node.is_open, &lease, &node.started, &node.history, &node.duration)) {
		node.lease = lease ? (enum lease)str_index(LEASES, ARRAY_LEN(LEASES), lease) : LEASE_FREE;
		visit(context, &node);
	}
}

void store_set_cure(struct store *store, const char *signature, const cJSON *changes)
{
	sql_write(store, "INSERT OR REPLACE INTO cure VALUES (?, ?)", signature, changes);
}

cJSON *store_cure(struct store *store, const char *signature)
{
	return sql_json(store, "SELECT changes FROM cure WHERE signature = ?", signature);
}

void store_each_past_attempt(struct store *store, long campaign, long node,
			     void (*visit)(void *context, const struct past_attempt *attempt), void *context)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store,
		"SELECT id, number, inner, invalid_reason IS NULL AND kind NOT IN ('diagnosis', 'culprit', 'bundle'), outcome, cause, slot, host FROM attempt "
		"JOIN run ON campaign = ? AND number = attempt.run WHERE node = ? AND settled ORDER BY id",
		campaign, node);
	struct past_attempt past;
	const char *cause;

	while (sql_next(&rows, &past.id, &past.run, &past.inner, &past.is_valid, &past.judged.outcome, &cause,
			&past.slot, &past.host)) {
		past.judged.cause = cause_parse(cause);
		visit(context, &past);
	}
}
