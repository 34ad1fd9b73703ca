/*
 * store.h - opening the SQLite store, and its transactions.
 *
 * The daemon's loop has the one writing connection. Writes open a transaction as needed and report no error of their
 * own: the first failure is kept, later writes are dropped, and store_commit reports it. Threads open readers, each of
 * which sees one committed state for as long as it is open.
 */
#pragma once

#include "common/json.h"

struct store;

/* One run of a campaign, or its latest view. */
struct scope {
	long campaign;
	int run;
};
enum { LATEST_VIEW = 0 };

/* Sets SQLite's options for the whole process. It has no effect once a store has been opened. */
void store_configure_library(void);

/* Creates or migrates the store. One that is damaged, or from a newer version, is refused and left untouched. */
struct store *store_open(const char *home, struct err *e);
struct store *store_open_reader(const char *home, struct err *e);
void store_drop(struct store **store);

/* Drops the writer, and records a clean shutdown so that the next start need not check the store. */
void store_close(struct store **store, const char *home);

/* A large store is not checked as it opens after a crash. That is left to store_is_sound, which reads it all. */
bool store_is_unchecked(const struct store *store);
bool store_is_sound(struct store *reader);
void store_note_checked(struct store *store);
bool store_has_met_damage(void);

/* Records that a helper process has met damage, so that the next start checks the store. */
void store_note_damage(void);

/* Frees the pages that the connection has cached. */
void store_release_memory(struct store *store);

/* Resting ends the reader's transaction, so that the log can be emptied. When it wakes it sees the newest state. */
void store_rest_reader(struct store *reader);
void store_wake_reader(struct store *reader);

/* Once the flag is set, long lists end early and store_check fails. Another thread may also interrupt a statement. */
void store_read_until(struct store *reader, const _Atomic bool *is_abandoned);
bool store_is_abandoned(const struct store *reader);
void store_interrupt(struct store *reader);

/* Takes the write lock until the next commit. Returns false if another program has it. */
bool store_lock(struct store *store);
bool store_is_dirty(const struct store *store);

/* Syncs what was written. On failure all of it is rolled back, and *disk_full says whether a full disk was why. */
int store_commit(struct store *store, bool *disk_full, struct err *e);

/* Fails if any statement on this connection has failed. */
int store_check(const struct store *store, struct err *e);

/* Gives some of the space of deleted rows and of the log back to the disk. Returns whether there is more. */
bool store_shrink(struct store *store);

/* Fails if the folder is on a file system that cannot hold the store. */
int store_check_disk(const char *home, struct err *e);
