#include "daemon/worker/tmp_gc.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/worker/shm.h"

#define LOCK_SUFFIX ".lock"
#define CITED "cited "

enum { LARGEST_NOTES = 16 << 20, FREE_SPACE_TO_KEEP = 32 << 20 };
enum { MOST_KEPT_OF_ONE = 8 << 20, MOST_KEPT_IN_ALL = 256 << 20 };

/* This is false if a sweep held the lock before us, and has deleted the file. */
static bool is_linked(int lock)
{
	struct stat info;

	return fstat(lock, &info) == 0 && info.st_nlink;
}

int tmp_gc_create(const char *folder)
{
	int lock = open(FORMATTED("%s" LOCK_SUFFIX, folder), O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);

	if (lock < 0)
		return -1;
	/* If the file system has no locks at all, no sweep gets one either, so the folder is safe. */
	if ((flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) || !is_linked(lock))
		errno = EEXIST;
	else if (mkdir(folder, 0700) == 0)
		return lock;
	fd_drop(&lock);
	return -1;
}

void tmp_gc_note_cited(int lock, const char *path)
{
	dprintf(lock, CITED "%s\n", path);
}

static void list_cited(const char *folder, const struct strv *notes, struct strv *kept)
{
	off_t bytes = 0;

	STRV_EACH(note, notes) {
		SCOPED(str) char *path =
			str_starts(note, CITED) ? xasprintf("%s/%s", folder, note + strlen(CITED)) : NULL;
		struct stat info;

		if (!path || lstat(path, &info) < 0 || bytes + info.st_size > MOST_KEPT_OF_ONE ||
		    strv_contains(kept, path))
			continue;
		bytes += info.st_size;
		strv_push(kept, path);
	}
}

static double size_of_kept_files(const char *parent)
{
	SCOPED(strv) struct strv names = { 0 };
	double bytes = 0;

	fs_list(parent, &names);
	STRV_EACH(name, &names)
		if (strv_find(&names, FORMATTED("%s" LOCK_SUFFIX, name)) < 0)
			bytes += fs_tree_size(FORMATTED("%s/%s", parent, name));
	return bytes;
}

static void sweep_one(const char *parent, const char *lock_name)
{
	SCOPED(str) char *path = xasprintf("%s/%s", parent, lock_name);
	SCOPED(str) char *folder = xstrndup(path, strlen(path) - strlen(LOCK_SUFFIX));
	SCOPED(fd) int lock = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	SCOPED(buf) struct buf text = { 0 };
	SCOPED(strv) struct strv notes = { 0 };
	SCOPED(strv) struct strv kept = { 0 };

	if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0 || !is_linked(lock))
		return;
	fd_read_all(lock, LARGEST_NOTES, &text);
	strv_split(&notes, buf_str(&text), "\n");
	STRV_EACH(note, &notes)
		shm_remove_noted(note);
	list_cited(folder, &notes, &kept);
	fs_prune_tree(folder, &kept);
	if (kept.count && (fs_free_space(parent) < FREE_SPACE_TO_KEEP || size_of_kept_files(parent) > MOST_KEPT_IN_ALL))
		fs_remove_tree(folder);
	unlink(path);
}

void tmp_gc_sweep(const char *parent)
{
	SCOPED(strv) struct strv names = { 0 };

	if (fs_is_own_dir(parent))
		fs_list(parent, &names);
	STRV_EACH(name, &names)
		if (*name != '.' && str_ends(name, LOCK_SUFFIX))
			sweep_one(parent, name);
}
