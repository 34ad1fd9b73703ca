/*
 * wipe.h - clearing the store's files of what deleted rows have left in them.
 *
 * SQLite's secure_delete clears a row where it lies. But rows move when pages are split and joined, and their old
 * copies stay in the unused middle of a page, and in the write-ahead log. VACUUM would clear those, but it locks the
 * store for as long as it takes to copy it, and needs as much room again.
 */
#pragma once

#include "daemon/store/store.h"

/* Starts a wipe, or starts it over. A daemon that dies before it is done leaves it to the next. */
void store_begin_wipe(struct store *store);

/* Starts a wipe unless the last one was finished. A store of version 1.1 or before has never had one. */
void store_resume_wipe(struct store *store);

/* Works for a few milliseconds, between two transactions. Returns the seconds until it wants the next call. */
double store_wipe_some(struct store *store);

/* Whether a wipe is under way, and has not been kept waiting for long by a reader or by another program. */
bool store_wipe_is_advancing(const struct store *store);
