/* fs.h - files and paths. Returned strings are the caller's to free. */
#pragma once

#include <sys/types.h>

#include "common/buf.h"
#include "common/err.h"
#include "common/strv.h"

/* Formats a path or a short name, which lasts until the statement ends. One that is cut is too long to be opened. */
#define FORMATTED(...) (format_path(__VA_ARGS__).text)
struct path_text {
	char text[4097];
};
PRINTF_LIKE(1, 2) struct path_text format_path(const char *format, ...);

void fd_drop(const int *fd);
bool fd_write_all(int fd, const void *bytes, size_t length);

/* Reads to the end. Fails with errno set, to EFBIG beyond `limit` bytes. */
bool fd_read_all(int fd, size_t limit, struct buf *out);

/* Appends only what is in the pipe now, since its writer may go on for ever. */
void fd_read_waiting(int fd, struct buf *out);

bool fs_exists(const char *path);
bool fs_is_dir(const char *path);

/* Whether the path is a folder that this user owns, and not a link to one. */
bool fs_is_own_dir(const char *path);

/* Reads a regular file of at most `limit` bytes. */
int fs_read(const char *path, size_t limit, struct buf *out, struct err *e);

/* Reads the start of a file as a string, as for /proc and /sys. Fails with errno set. */
bool fs_read_small(const char *path, char *text, size_t size);

/* Returns the number that follows `key` near the start of the file, or NAN if there is none. */
double fs_read_number(const char *path, const char *key);

/* Replaces the file in one step, and syncs it. */
int fs_write(const char *path, const void *bytes, size_t length, mode_t mode, struct err *e);

/* Writes a private cache file without syncing it. Its reader must notice if it is cut short. */
void fs_write_cache(const char *path, const char *text);

/* Opens a spool: a temporary file without a name in that folder. Returns -1, with errno set, on failure. */
int fs_open_spool(const char *folder);

/*
 * Call this with a spool's length before and after each write. It syncs every few MB, because the store's own syncs on
 * the same disk may have to wait for all unwritten data.
 */
void fs_pace_spool(int fd, long before, long after);

/* Shrinks a spool in steps before it is closed, since freeing it at once would also delay those syncs. */
void fs_empty_spool(int fd);

/* Creates the folder and its parents, mode 0700. */
int fs_make_dirs(const char *path, struct err *e);

/* The names in a folder, sorted; none if it cannot be read. */
void fs_list(const char *path, struct strv *names);

/* These do not follow symbolic links. Pruning leaves the files in `kept`, and the folders above them. */
void fs_remove_tree(const char *path);
void fs_prune_tree(const char *path, const struct strv *kept);
double fs_tree_size(const char *path);

/* The bytes that an ordinary user can still write there; infinite if unknown. */
double fs_free_space(const char *path);

/* The size of the disk that holds the path; infinite if unknown. */
double fs_capacity(const char *path);

/* Resolves `path` against `base`, and removes ".", ".." and doubled slashes without looking at the disk. */
char *path_absolute(const char *base, const char *path);

/* What follows `folder` in `path`: "" for the folder itself, NULL if outside it. */
const char *path_inside(const char *folder, const char *path);

/* The executable that a shell with this PATH, in `cwd`, would run; or NULL. Links are kept, as a venv needs. */
char *path_find_program(const char *name, const char *search_path, const char *cwd);
