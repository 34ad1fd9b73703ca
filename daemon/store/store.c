#include "daemon/store/store.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/clock.h"
#include "common/embed.h"
#include "common/fs.h"
#include "daemon/core/ledger.h"
#include "daemon/store/sql.h"
#include "proto/home.h"

EMBED_FILE(SCHEMA_1, "daemon/store/schema_1.sql");
EMBED_FILE(SCHEMA_2, "daemon/store/schema_2.sql");
EMBED_FILE(SCHEMA_3, "daemon/store/schema_3.sql");
EMBED_FILE(SCHEMA_4, "daemon/store/schema_4.sql");
EMBED_FILE(TALLY_CAUSES, "daemon/store/tally_causes.sql");

/* Entry N takes a store of format N to format N + 1. */
static const char *const MIGRATIONS[] = { SCHEMA_1, SCHEMA_2, SCHEMA_3, SCHEMA_4 };
enum {
	FORMAT = ARRAY_LEN(MIGRATIONS),
	APPLICATION_ID = 0x636d7064,
	LUSTRE_MAGIC = 0x0bd00bd0,
	QUICKLY_READ = 32 << 20
};

static const double SHRINKING_SECONDS = 0.005;

/*
 * A file beside the store records how the daemon left it, so that a start need not check every page. It says "open"
 * until the daemon stops in order, and then "closed" or "broken". A "closed" marker holds only until the store changes.
 */
static char *marker_text(const char *path, const char *state)
{
	struct stat info = { 0 };

	stat(path, &info);
	if (str_equal(state, "closed"))
		return xasprintf("closed %lu %ld %ld.%09ld\n", (unsigned long)info.st_ino, (long)info.st_size,
				 (long)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
	return xasprintf("%s %lu\n", state, (unsigned long)info.st_ino);
}

static bool marker_says(const char *path, const char *state)
{
	SCOPED(str) char *marker = xasprintf("%s-seal", path);
	SCOPED(str) char *expected = marker_text(path, state);
	SCOPED(buf) struct buf found = { 0 };

	fs_read(marker, 4096, &found, &(struct err){ 0 });
	return str_equal(found.data, expected);
}

static void write_marker(const char *path, const char *state)
{
	SCOPED(str) char *marker = xasprintf("%s-seal", path);
	SCOPED(str) char *text = marker_text(path, state);

	fs_write_cache(marker, text);
}

static void overlay_replaces_in_sql(sqlite3_context *context, int count, sqlite3_value **values)
{
	enum outcome shown = outcome_parse((const char *)sqlite3_value_text(values[0]));

	sqlite3_result_int(context,
			   overlay_replaces(shown, outcome_parse((const char *)sqlite3_value_text(values[1]))));
}

void store_configure_library(void)
{
	/*
	 * Each time that a statement with a list after IN runs, SQLite makes a temporary table. By default it reserves
	 * 20 pages for that at once, which takes longer than reading or writing one result.
	 */
	sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* Counting its memory takes a lock for each allocation. */
}

static struct store *connect_to(const char *path, int flags, struct err *e)
{
	struct store *store = xcalloc(1, sizeof *store);

	if (sqlite3_open_v2(path, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
		err_format(e, ERR_SYSTEM, "cannot open %s: %s", path, sqlite3_errmsg(store->db));
		store_drop(&store);
		return NULL;
	}
	sqlite3_busy_timeout(store->db, 5000);
	sqlite3_create_function(store->db, "overlay_replaces", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
				overlay_replaces_in_sql, NULL, NULL);
	return store;
}

void store_drop(struct store **store)
{
	if (!*store)
		return;
	for (size_t i = 0; i < (*store)->cached; i++)
		sqlite3_finalize((*store)->cache[i].statement);
	sqlite3_close((*store)->db);
	free((*store)->cache);
	free(*store);
	*store = NULL;
}

int store_check_disk(const char *home, struct err *e)
{
	struct statfs info;

	if (statfs(home, &info) < 0)
		return 0;
	unsigned type = (unsigned)info.f_type;

	if (type == NFS_SUPER_MAGIC || type == SMB_SUPER_MAGIC || type == CIFS_SUPER_MAGIC ||
	    type == SMB2_SUPER_MAGIC || type == LUSTRE_MAGIC)
		return err_system(
			e,
			"%s is on a network file system, where SQLite's log is unsafe: set CAMPAIGN_HOME to a "
			"folder on a local disk, such as /var/tmp/$USER/campaignd",
			home);
	return 0;
}

bool store_is_sound(struct store *reader)
{
	SCOPED(json) cJSON *check = sql_row(reader, "PRAGMA quick_check(1)");

	if (check && !str_equal(json_str(check, "quick_check"), "ok") && !store_is_abandoned(reader)) {
		SCOPED(str) char *finding = text_last_line(json_str(check, "quick_check"));

		sql_has_met_damage = true;
		reader->failure = SQLITE_CORRUPT;
		str_copy(reader->failure_text, sizeof reader->failure_text, finding);
	}
	return !reader->failure && !store_is_abandoned(reader);
}

/* Decides whether the file can be used. The connection is read-only, since a writing one would fold the log into a
 * refused file when it closes. */
static int inspect(const char *path, long *format, bool *is_unchecked, struct err *e)
{
	SCOPED(store) struct store *store = connect_to(path, SQLITE_OPEN_READONLY, e);

	if (!store)
		return -1;
	*format = sql_long(store, "PRAGMA user_version");
	long application = sql_long(store, "PRAGMA application_id");
	bool is_empty = !sql_long(store, "SELECT count(*) FROM sqlite_schema");

	if (*format > FORMAT)
		return err_system(
			e,
			"%s has format %ld, from a newer campaignd than this one (format %d): use that version, "
			"or another CAMPAIGN_HOME",
			path, *format, FORMAT);
	bool is_small = sql_long(store, "PRAGMA page_count") * sql_long(store, "PRAGMA page_size") <= QUICKLY_READ;

	*is_unchecked = !is_small && marker_says(path, "open");
	if (!*is_unchecked && !marker_says(path, "closed"))
		store_is_sound(store);
	if (store->failure && store->failure != SQLITE_CORRUPT && store->failure != SQLITE_NOTADB)
		return err_system(e, "cannot read %s: %s", path, store->failure_text);
	if (store->failure || *format < 0 || (application != APPLICATION_ID && !is_empty))
		return err_system(
			e,
			"%s is damaged (%.200s) and was left untouched: restore a copy, or move it aside to start afresh",
			path, store->failure ? str_or(store->failure_text, "unreadable") : "it is not campaignd's");
	return 0;
}

struct store *store_open(const char *home, struct err *e)
{
	SCOPED(str) char *path = xasprintf("%s/" HOME_STORE, home);
	long format = 0;
	bool is_unchecked = false;

	if (store_check_disk(home, e) < 0 || (fs_exists(path) && inspect(path, &format, &is_unchecked, e) < 0))
		return NULL;
	struct store *store = connect_to(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, e);

	if (!store)
		return NULL;
	store->is_unchecked = is_unchecked;
	write_marker(path, "open");
	chmod(path, 0600);
	if (!format)
		sql_script(store, "PRAGMA auto_vacuum = INCREMENTAL");
	sql_script(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608;"
			  "PRAGMA cache_size = -4000; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON");
	for (; format < FORMAT && !store->failure; format++) {
		SCOPED(str) char *script =
			xasprintf("BEGIN IMMEDIATE; %s; PRAGMA application_id = %d; PRAGMA user_version = %ld; COMMIT",
				  MIGRATIONS[format], APPLICATION_ID, format + 1);

		sql_script(store, script);
	}
	sql_script(store, TALLY_CAUSES);
	sqlite3_busy_timeout(store->db, 0); /* From here on, waiting for a lock would block the loop. */
	if (store->failure) {
		err_format(e, ERR_SYSTEM, "cannot prepare %s: %s", path, store->failure_text);
		store_drop(&store);
	}
	return store;
}

struct store *store_open_reader(const char *home, struct err *e)
{
	SCOPED(str) char *path = xasprintf("%s/" HOME_STORE, home);
	struct store *store = connect_to(path, SQLITE_OPEN_READONLY, e);

	if (store)
		sql_script(store, "BEGIN");
	return store;
}

void store_rest_reader(struct store *reader)
{
	(void)sql_long(reader, "COMMIT");
	reader->failure = 0;
}

void store_wake_reader(struct store *reader)
{
	(void)sql_long(reader, "BEGIN");
}

void store_read_until(struct store *reader, const _Atomic bool *is_abandoned)
{
	reader->is_abandoned = is_abandoned;
}

void store_interrupt(struct store *reader)
{
	sqlite3_interrupt(reader->db);
}

bool store_is_unchecked(const struct store *store)
{
	return store->is_unchecked;
}

void store_note_checked(struct store *store)
{
	store->is_unchecked = false;
}

bool store_has_met_damage(void)
{
	return sql_has_met_damage;
}

void store_note_damage(void)
{
	sql_has_met_damage = true;
}

void store_release_memory(struct store *store)
{
	sqlite3_db_release_memory(store->db);
}

void store_close(struct store **store, const char *home)
{
	SCOPED(str) char *path = xasprintf("%s/" HOME_STORE, home);
	const char *state = (*store)->is_unchecked ? "open" : "closed";

	store_drop(store);
	write_marker(path, sql_has_met_damage ? "broken" : state);
}

bool store_lock(struct store *store)
{
	if (store->failure || !sqlite3_get_autocommit(store->db))
		return true;
	(void)sql_long(store, "BEGIN IMMEDIATE");
	if ((store->failure & 0xff) != SQLITE_BUSY)
		return true;
	store->failure = 0;
	return false;
}

bool store_is_dirty(const struct store *store)
{
	return store->dirty || store->failure;
}

int store_check(const struct store *store, struct err *e)
{
	if (store_is_abandoned(store))
		return err_system(e, "nobody waits for the answer");
	return store->failure ? err_system(e, "the store failed: %s", store->failure_text) : 0;
}

int store_commit(struct store *store, bool *disk_full, struct err *e)
{
	if (!sqlite3_get_autocommit(store->db) && !store->failure)
		(void)sql_long(store, "COMMIT");
	store->dirty = false;
	*disk_full = store->failure == SQLITE_FULL;
	if (store_check(store, e) == 0)
		return 0;
	sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	store->failure = 0;
	return -1;
}

bool store_shrink(struct store *store)
{
	if (store_is_dirty(store))
		return false;
	long before = sql_long(store, "PRAGMA freelist_count");
	sqlite3_stmt *vacuum = NULL;
	double end = mono_now() + SHRINKING_SECONDS;

	/* Each step gives one page back. */
	sqlite3_prepare_v2(store->db, "PRAGMA incremental_vacuum(512)", -1, &vacuum, NULL);
	while (sqlite3_step(vacuum) == SQLITE_ROW && mono_now() < end)
		;
	sqlite3_finalize(vacuum);
	long after = sql_long(store, "PRAGMA freelist_count");
	bool has_more = after > 0 && after < before;

	sqlite3_wal_checkpoint_v2(store->db, NULL, has_more ? SQLITE_CHECKPOINT_PASSIVE : SQLITE_CHECKPOINT_TRUNCATE,
				  NULL, NULL);
	return has_more;
}
