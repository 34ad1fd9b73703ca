#include "daemon/store/wipe.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/store/sql.h"

static const double SLICE_SECONDS = 0.005, RETRY_SECONDS = 0.1, PATIENCE_SECONDS = 3;

/* These are from "Database File Format" in SQLite's documentation. */
enum {
	INTERIOR_INDEX_PAGE = 2,
	INTERIOR_TABLE_PAGE = 5,
	LEAF_INDEX_PAGE = 10,
	LEAF_TABLE_PAGE = 13,
	LOCK_BYTE_OFFSET = 1 << 30,
	POINTER_MAP_ENTRY_BYTES = 5,
	/* An overflow page begins with a page's number, whose first byte could be read as one of the kinds above. */
	TOO_MANY_PAGES = INTERIOR_INDEX_PAGE << 24,
};

/* This file exists while there is nothing to wipe. */
static char *marker_path(const struct store *store)
{
	return xasprintf("%s-wiped", sqlite3_db_filename(store->db, "main"));
}

void store_begin_wipe(struct store *store)
{
	SCOPED(str) char *marker = marker_path(store);

	unlink(marker);
	store->wipe = (struct wipe){ .next_page = 1, .advanced_at = mono_now() };
}

void store_resume_wipe(struct store *store)
{
	SCOPED(str) char *marker = marker_path(store);

	if (!fs_exists(marker))
		store_begin_wipe(store);
}

bool store_wipe_is_advancing(const struct store *store)
{
	return store->wipe.next_page && mono_now() < store->wipe.advanced_at + PATIENCE_SECONDS;
}

/* The pages that map other pages to their parents come at fixed intervals, and may begin with any of those bytes. */
static bool is_pointer_map(long page, long page_size)
{
	long interval = page_size / POINTER_MAP_ENTRY_BYTES + 1, map = (page - 2) / interval * interval + 2;

	return page == map + (map == LOCK_BYTE_OFFSET / page_size + 1);
}

/* Clears the bytes between a page's list of rows and the rows. Returns whether there was anything. */
static bool clear_unused_middle(unsigned char *page, size_t page_size)
{
	bool is_leaf = *page == LEAF_INDEX_PAGE || *page == LEAF_TABLE_PAGE, is_changed = false;
	size_t start = (is_leaf ? 8 : 12) + 2 * (size_t)(page[3] << 8 | page[4]),
	       end = (size_t)(page[5] << 8 | page[6]);

	if ((!is_leaf && *page != INTERIOR_INDEX_PAGE && *page != INTERIOR_TABLE_PAGE) || end > page_size)
		return false;
	for (size_t at = start; at < end; at++) {
		is_changed |= page[at] != 0;
		page[at] = 0;
	}
	return is_changed;
}

/*
 * The log is empty and we have the lock, so nobody else writes the file. Nobody reads the bytes that change, so readers
 * may go on, and a crash in the middle of a write does no harm. The file is reached through SQLite's own descriptor,
 * since closing another would drop the process's locks. Returns false if the disk fails.
 */
static bool wipe_pages(struct store *store, long pages)
{
	long size = sql_long(store, "PRAGMA page_size");
	SCOPED(mem) unsigned char *page = xcalloc(1, (size_t)size + 8);
	sqlite3_file *file = NULL;
	bool has_written = false;
	double end = mono_now() + SLICE_SECONDS;

	if (!size || sqlite3_file_control(store->db, "main", SQLITE_FCNTL_FILE_POINTER, &file) != SQLITE_OK)
		return false;
	/* The first page has only the schema. */
	while (store->wipe.next_page < pages && mono_now() < end) {
		long offset = store->wipe.next_page * size;

		if (file->pMethods->xRead(file, page, (int)size, offset) != SQLITE_OK)
			return false;
		if (!is_pointer_map(store->wipe.next_page + 1, size) && clear_unused_middle(page, (size_t)size)) {
			if (file->pMethods->xWrite(file, page, (int)size, offset) != SQLITE_OK)
				return false;
			has_written = true;
		}
		store->wipe.next_page++;
	}
	/* The copies of these pages in memory would bring the old bytes back. */
	if (has_written)
		sqlite3_db_release_memory(store->db);
	return !has_written || file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) == SQLITE_OK;
}

double store_wipe_some(struct store *store)
{
	if (!store->wipe.next_page)
		return INFINITY;
	if (store_is_dirty(store) || store->is_unchecked || sql_has_met_damage)
		return RETRY_SECONDS;
	long version = sql_long(store, "PRAGMA data_version");

	if (sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) != SQLITE_OK ||
	    sqlite3_exec(store->db, "BEGIN IMMEDIATE", NULL, NULL, NULL) != SQLITE_OK)
		return RETRY_SECONDS;
	long pages = sql_long(store, "PRAGMA page_count");
	/* The version differs if another program has written to the log since it was emptied. */
	bool has_worked = version == sql_long(store, "PRAGMA data_version") && !store->failure &&
			  (pages >= TOO_MANY_PAGES || wipe_pages(store, pages));

	sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	if (!has_worked)
		return RETRY_SECONDS;
	store->wipe.advanced_at = mono_now();
	if (store->wipe.next_page < pages && pages < TOO_MANY_PAGES)
		return 0;
	SCOPED(str) char *marker = marker_path(store);

	fs_write_cache(marker, "");
	store->wipe.next_page = 0;
	return INFINITY;
}
