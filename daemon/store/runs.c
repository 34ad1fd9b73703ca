#include "daemon/store/runs.h"

#include "common/fs.h"
#include "common/hash.h"
#include "daemon/store/sql.h"

long store_add_campaign(struct store *store, const char *name, double now)
{
	return sql_insert(store, "INSERT INTO campaign (name, created, token) VALUES (?, ?, ?)", name, now,
			  random_hex(10).hex);
}

/* A campaign without runs is being imported or removed, and no command shows it. */
#define VISIBLE " EXISTS (SELECT 1 FROM run WHERE run.campaign = campaign.id) "

long store_find_campaign(struct store *store, const char *text)
{
	long id;

	if (str_to_long(text, &id))
		return sql_long(store, "SELECT id FROM campaign WHERE id = ? AND" VISIBLE, id);
	return sql_long(store, "SELECT max(id) FROM campaign WHERE name = ?1 OR series = ?1", text);
}

long store_newest_campaign(struct store *store)
{
	return sql_long(store, "SELECT max(campaign) FROM run");
}

cJSON *store_campaign(struct store *store, long campaign)
{
	return sql_row(
		store,
		"SELECT id, name, series, planned_at, token, created, (SELECT max(number) FROM run WHERE campaign = ?1) AS runs "
		"FROM campaign WHERE id = ?1",
		campaign);
}

cJSON *store_campaigns(struct store *store)
{
	return sql_rows(
		store,
		"SELECT id, name, token, (SELECT iif(count(finished) = count(*) AND staged_run IS NULL, max(finished), NULL) FROM run WHERE campaign = id) AS finished "
		"FROM campaign WHERE" VISIBLE "ORDER BY id");
}

long store_next_campaign(struct store *store)
{
	return 1 + sql_long(store, "SELECT seq FROM sqlite_sequence WHERE name = 'campaign'");
}

/* The file's size is divided by the numbers of results, since adding up the rows would read the whole store. */
double store_campaign_size(struct store *store, long campaign)
{
	return (double)sql_long(store,
				"SELECT (SELECT page_count * page_size FROM pragma_page_count, pragma_page_size) * "
				"total(nodes * (campaign = ?)) / max(total(nodes), 1) FROM tally",
				campaign);
}

cJSON *store_all_options(struct store *store)
{
	return sql_rows(
		store,
		"SELECT campaign, number, json_remove(options, '$.nodes', '$.paths', '$.exclude') AS 'options:json' "
		"FROM (SELECT campaign, number, options FROM run WHERE number > 0 UNION ALL "
		"SELECT campaign, run, body FROM document WHERE name = 'removed_options' UNION ALL "
		"SELECT 0, 0, options FROM recurrence)");
}

void store_hide_campaign(struct store *store, long campaign)
{
	/* If this daemon dies, the next must know the secrets of these options to finish the removal. */
	sql_write(store,
		  "INSERT OR REPLACE INTO document SELECT campaign, number, 'removed_options', options FROM run "
		  "WHERE campaign = ?",
		  campaign);
	sql_write(store, "DELETE FROM run WHERE campaign = ?", campaign);
	sql_write(
		store,
		"UPDATE campaign SET name = NULL, series = NULL, planned_at = NULL, stale_run = NULL, staged_run = NULL WHERE id = ?",
		campaign);
}

bool store_remove_some(struct store *store, long campaign)
{
#define SOME_NODES "(SELECT id FROM node WHERE campaign = ?1 ORDER BY nodeid LIMIT 100)"
	static const char *const large[] = {
		"DELETE FROM event WHERE seq IN (SELECT seq FROM event WHERE campaign = ?1 LIMIT 1000)",
		"DELETE FROM digest WHERE rowid IN (SELECT rowid FROM digest WHERE campaign = ?1 LIMIT 4)",
		"DELETE FROM result WHERE (campaign, run, node) IN (SELECT campaign, run, node FROM result WHERE campaign = ?1 LIMIT 1000)",
	};
	static const char *const small[] = {
		"DELETE FROM document WHERE campaign = ?",
		"DELETE FROM suite WHERE campaign = ?",
		"DELETE FROM tally WHERE campaign = ?",
		"DELETE FROM batch WHERE campaign = ?",
		"DELETE FROM stretch WHERE campaign = ?",
		"DELETE FROM correction WHERE campaign = ?",
		"DELETE FROM note WHERE campaign = ? AND signature IS NULL",
		"DELETE FROM campaign WHERE id = ?",
	};

	for (size_t i = 0; i < ARRAY_LEN(large); i++)
		if (sql_write(store, large[i], campaign))
			return true;
	sql_write(store, "DELETE FROM attempt WHERE node IN " SOME_NODES, campaign);
	if (sql_write(store, "DELETE FROM node WHERE id IN " SOME_NODES, campaign))
		return true;
	for (size_t i = 0; i < ARRAY_LEN(small); i++)
		sql_write(store, small[i], campaign);
	return false;
}

cJSON *store_hidden_campaigns(struct store *store)
{
	return sql_rows(store, "SELECT id FROM campaign WHERE NOT" VISIBLE);
}

static const char *const KINDS[] = { "primary",   "rerun", "import",  "diagnostic", "bisect",
				     "diagnosis", "trial", "culprit", "bundle" };

enum run_kind run_kind_of(const cJSON *row)
{
	int index = str_index(KINDS, ARRAY_LEN(KINDS), json_str(row, "kind"));

	return index < 0 ? KIND_PRIMARY : (enum run_kind)index;
}

struct scope store_add_run(struct store *store, long campaign, const struct new_run *run)
{
	struct scope scope = { .campaign = campaign, .run = run->number };

	if (!scope.run)
		scope.run = 1 + (int)sql_long(store, "SELECT max(number) FROM run WHERE campaign = ?", campaign);
	sql_write(
		store,
		"INSERT INTO run (campaign, number, kind, setting, code, options, created, parent) VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 0))",
		scope, KINDS[run->kind], run->setting, run->code, run->options, run->created, run->parent);
	if (run->record)
		store_set_record(store, scope, run->record);
	return scope;
}

int store_trial_number(struct store *store, long campaign, int previous)
{
	return (int)sql_long(store, "SELECT min(min(number), ?) - 1 FROM run WHERE campaign = ?", previous, campaign);
}

#define ATTEMPTS_OF_RUN " WHERE run = ?2 AND node IN (SELECT node FROM result WHERE campaign = ?1 AND run = ?2)"

int store_count_processes(struct store *store, struct scope run)
{
	return (int)sql_long(store, "SELECT count(DISTINCT batch) FROM attempt" ATTEMPTS_OF_RUN, run);
}

void store_fold_trial(struct store *store, struct scope trial, int parent)
{
	static const char *const statements[] = {
		"UPDATE batch SET run = ?3 WHERE campaign = ?1 AND run = ?2",
		"DELETE FROM result WHERE campaign = ? AND run = ?",
		"DELETE FROM tally WHERE campaign = ? AND run = ?",
		"DELETE FROM document WHERE campaign = ? AND run = ?",
		"DELETE FROM run WHERE campaign = ? AND number = ?",
	};

	sql_write(store, "UPDATE attempt SET run = ?3" ATTEMPTS_OF_RUN, trial, parent);
	for (size_t i = 0; i < ARRAY_LEN(statements); i++)
		sql_write(store, statements[i], trial, parent);
}

int store_main_run(struct store *store, long campaign)
{
	return (int)sql_long(
		store,
		"SELECT number FROM run WHERE campaign = ?1 AND number > 0 ORDER BY finished IS NULL DESC, "
		"kind = 'bundle', "
		"iif(finished IS NULL, kind IN " COUNTING_KINDS
		", number = (SELECT run FROM event INDEXED BY event_of_run "
		"WHERE campaign = ?1 AND type = 'state' AND node IS NULL ORDER BY seq DESC)) DESC, number DESC",
		campaign);
}

#define SELECT_RUN                                                                                                      \
	"SELECT campaign, number, kind, state, reason, detail, run.created, finished, manifest_sha256, setting, code, " \
	"invalid_reason, parent, options AS 'options:json', memory AS 'memory:json', name, token FROM run JOIN campaign ON id = campaign "

cJSON *store_run(struct store *store, struct scope run)
{
	return sql_row(store, SELECT_RUN "WHERE campaign = ? AND number = ?", run);
}

cJSON *store_live_runs(struct store *store)
{
	return sql_rows(store, SELECT_RUN "WHERE finished IS NULL AND planned_at IS NULL ORDER BY run.rowid");
}

void store_set_state(struct store *store, struct scope run, enum run_state state, const char *reason,
		     const char *detail, double now)
{
	sql_write(
		store,
		"UPDATE run SET state = ?3, reason = ?4, detail = ?5, finished = ?6 WHERE campaign = ?1 AND number = ?2",
		run, run_state_name(state), reason, detail, run_state_is_live(state) ? NAN : now);
}

void store_set_options(struct store *store, struct scope run, const cJSON *options, const char *setting)
{
	sql_write(store, "UPDATE run SET options = ?3, setting = ?4 WHERE campaign = ?1 AND number = ?2", run, options,
		  setting);
}

void store_set_code(struct store *store, struct scope run, const char *code)
{
	sql_write(store, "UPDATE run SET code = ?3 WHERE campaign = ?1 AND number = ?2", run, code);
}

void store_put_document(struct store *store, struct scope run, const char *name, const cJSON *body)
{
	sql_write(store, "INSERT OR REPLACE INTO document VALUES (?, ?, ?, ?)", run, name, body);
}

cJSON *store_document(struct store *store, struct scope run, const char *name)
{
	return sql_json(store, "SELECT body FROM document WHERE campaign = ? AND run = ? AND name = ?", run, name);
}

long store_begin_interval(struct store *store, struct scope run, double now)
{
	return sql_insert(store, "INSERT INTO stretch (campaign, run, began) VALUES (?, ?, ?)", run, now);
}

void store_update_interval(struct store *store, long interval, double seconds, const char *ended_by)
{
	sql_write(store, "UPDATE stretch SET seconds = ?, ended_by = ? WHERE id = ?", seconds, ended_by, interval);
}

void store_end_open_intervals(struct store *store, const char *ended_by)
{
	if (sql_long(store, "SELECT count(*) FROM stretch WHERE ended_by IS NULL"))
		sql_write(store, "UPDATE stretch SET ended_by = ? WHERE ended_by IS NULL", ended_by);
}

cJSON *store_activity(struct store *store, struct scope scope)
{
	return sql_row(
		store,
		"SELECT total(seconds) AS seconds, "
		"total(ended_by NOT IN ('completed', 'cancelled')) AS pauses, count(*) - count(DISTINCT run) AS resumes "
		"FROM stretch WHERE campaign = ?1 AND ?2 IN (0, run)",
		scope);
}

cJSON *store_intervals(struct store *store, struct scope run)
{
	return sql_rows(
		store,
		"SELECT began AS 'began:time', began + seconds AS 'ended:time', round(seconds, 3) AS seconds, ended_by "
		"FROM stretch WHERE campaign = ? AND run = ? ORDER BY id",
		run);
}

long store_begin_batch(struct store *store, struct scope run, const char *slot, const char *host, long suite,
		       double now)
{
	return sql_insert(store,
			  "INSERT INTO batch (campaign, run, slot, host, suite, started) VALUES (?, ?, ?, ?, ?, ?)",
			  run, slot, host, suite, now);
}

void store_end_batch(struct store *store, long batch, double now)
{
	sql_write(store, "UPDATE batch SET ended = ? WHERE id = ?", now, batch);
}

cJSON *store_batches(struct store *store, struct scope run)
{
	return sql_rows(
		store,
		"SELECT batch.id, slot, host, path AS suite, started, ended FROM batch JOIN suite ON suite.id = suite "
		"WHERE batch.campaign = ? AND run = ? ORDER BY batch.id",
		run);
}

cJSON *store_slots(struct store *store, struct scope run)
{
	return sql_rows(store,
			"SELECT host, group_concat(DISTINCT slot) AS slots, count(*) AS batches FROM batch "
			"WHERE campaign = ? AND run = ? GROUP BY host",
			run);
}

void store_put_device(struct store *store, const char *bus, const cJSON *record)
{
	sql_write(store, "INSERT OR REPLACE INTO device VALUES (?, ?)", bus, record);
}

cJSON *store_device(struct store *store, const char *bus)
{
	return sql_json(store, "SELECT record FROM device WHERE bus = ?", bus);
}

cJSON *store_runs_that_passed(struct store *store, const char *nodeid, int most)
{
	return sql_rows(
		store,
		"SELECT run.campaign, run.number AS run FROM campaign c CROSS JOIN node n ON n.campaign = c.id AND n.nodeid = ? "
		"CROSS JOIN run ON run.campaign = c.id "
		"CROSS JOIN result r ON r.campaign = c.id AND r.run = run.number AND r.node = n.id "
		"WHERE r.outcome = 'passed' AND NOT r.flaky AND run.setting NOT LIKE '% audit%' AND run.kind IN ('primary', 'rerun', 'diagnostic') "
		"AND run.invalid_reason IS NULL ORDER BY run.created DESC LIMIT ?",
		nodeid, most);
}

char *store_home(struct store *store)
{
	return path_absolute(sqlite3_db_filename(store->db, "main"), "..");
}
