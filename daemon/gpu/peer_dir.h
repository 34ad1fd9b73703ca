/*
 * peer_dir.h - the folder in which each daemon of this host posts one file for the others, and the locks' folder above
 * it.
 *
 * Any user may put anything there. Only small regular files with one link are read, and none is written in place.
 */
#pragma once

#include "common/err.h"

/* The caller frees it. */
char *peer_dir_lock_folder(void);

/* Creates both folders if they are missing, open to all users. Returns as hostlock_open does. */
int peer_dir_open_locks(struct err *e);

/* The name of this state folder's file, which a later daemon of the same folder replaces. */
uint32_t peer_dir_tag_of(const char *home);
int peer_dir_post(uint32_t tag, const char *text, struct err *e);

/* `uid` owns the file. */
void peer_dir_read(void (*found)(uint32_t tag, long uid, const char *text));

/* For the doctor: whether locks can be taken and a file posted. */
int peer_dir_check(struct err *e);
