/*
 * peer_dir.h - /run/lock/campaignd, where each daemon of this host keeps a status file for the others to read. The GPU
 * locks (hostlock.h) are taken on /run/lock itself.
 *
 * Any user may put anything there, so we read only small regular files with one link, and write none in place.
 */
#pragma once

#include "common/err.h"

/* The caller frees it. */
char *peer_dir_lock_folder(void);

/* Creates both folders if they are missing, open to all users. Returns as hostlock_open does. */
int peer_dir_open_locks(struct err *e);

/* A tag identifies a state folder, and names its status file. A restarted daemon thus replaces its old file. */
uint32_t peer_dir_tag_of(const char *home);
int peer_dir_post(uint32_t tag, const char *text, struct err *e);

/* Calls `found` for each status file, with the uid of its owner. */
void peer_dir_read(void (*found)(uint32_t tag, long uid, const char *text));

/* Fails, with advice for the doctor to print, unless we can take locks and write a status file. */
int peer_dir_check(struct err *e);
