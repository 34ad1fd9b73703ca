/* fs.h - files and paths. Returned strings are the caller's to free. */
#pragma once

#include <sys/types.h>

#include "common/buf.h"
#include "common/err.h"
#include "common/strv.h"

void fd_drop(const int *fd);
bool fd_write_all(int fd, const void *bytes, size_t length);

/* Reads to the end. Fails with errno set, to EFBIG beyond `limit` bytes. */
bool fd_read_all(int fd, size_t limit, struct buf *out);

bool fs_exists(const char *path);
bool fs_is_dir(const char *path);

/* Whether it is a folder of this user's, and no link to one. */
bool fs_is_own_dir(const char *path);

/* Reads a regular file of at most `limit` bytes. */
int fs_read(const char *path, size_t limit, struct buf *out, struct err *e);

/* Reads the start of a file as a string, as for /proc and /sys. Fails with errno set. */
bool fs_read_small(const char *path, char *text, size_t size);

/* Replaces the file in one step, and syncs it. */
int fs_write(const char *path, const void *bytes, size_t length, mode_t mode, struct err *e);

/* For a private file that only saves work, and whose reader can tell if it is cut short. It is not synced. */
void fs_write_hint(const char *path, const char *text);

/* A file in that folder that has no name, to write and read back; or -1, with errno set. */
int fs_open_spool(const char *folder);

/* Syncs it at each few MB, given its length before and after a write: any sync on that disk may have to wait for them.
 */
void fs_pace_spool(int fd, long before, long after);

/* Before it is closed, for the same reason: in steps. */
void fs_empty_spool(int fd);

/* Creates the folder and its parents, mode 0700. */
int fs_make_dirs(const char *path, struct err *e);

/* The names in a folder, sorted; none if it cannot be read. */
void fs_list(const char *path, struct strv *names);

/* None follows a symbolic link. Pruning leaves the files in `kept`, and the folders above them. */
void fs_remove_tree(const char *path);
void fs_prune_tree(const char *path, const struct strv *kept);
double fs_tree_size(const char *path);

/* The bytes that an ordinary user can still write there; infinite if unknown. */
double fs_free_space(const char *path);

/* The size of the disk that holds it; infinite if unknown. */
double fs_capacity(const char *path);

/* `path` taken from `base`, with ".", ".." and doubled slashes resolved by spelling alone. */
char *path_absolute(const char *base, const char *path);

/* What follows `folder` in `path`: "" for the folder itself, NULL if outside it. */
const char *path_inside(const char *folder, const char *path);

/* The executable that a shell with this PATH, in `cwd`, would run; or NULL. Links are kept, as a venv needs. */
char *path_find_program(const char *name, const char *search_path, const char *cwd);
