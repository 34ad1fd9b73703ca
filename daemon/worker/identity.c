#include "daemon/worker/identity.h"

#include <argz.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fs.h"

enum { LARGEST_FILE = 1 << 30 };

struct stamp {
	long long modified, size;
};

void rewrites_drop(struct rewrites *rewrites)
{
	free(rewrites->path);
	strv_drop(&rewrites->files);
}

void rewrites_update(struct rewrites *rewrites, struct strv *new_paths)
{
	SCOPED(fd) int fd = rewrites->path ? open(rewrites->path, O_RDONLY | O_CLOEXEC) : -1;
	SCOPED(buf) struct buf added = { 0 };
	SCOPED(strv) struct strv unknown = { 0 };

	if (fd < 0 || lseek(fd, rewrites->bytes_read, SEEK_SET) < 0 || !fd_read_all(fd, LARGEST_FILE, &added))
		return;
	/* A note that lacks its NUL is still being written, and is read next time. */
	for (const char *note = added.data; note && note + strlen(note) < added.data + added.len;
	     note += strlen(note) + 1) {
		rewrites->bytes_read += (long)strlen(note) + 1;
		if (strv_find(&rewrites->files, note) < 0)
			strv_push(&unknown, note);
	}
	if (!unknown.count)
		return;
	strv_extend(&rewrites->files, unknown.items);
	strv_sort(&rewrites->files);
	if (new_paths)
		strv_extend(new_paths, unknown.items);
}

bool rewrites_include(const struct rewrites *rewrites, const char *file)
{
	SCOPED(str) char *path = xstrdup(file);

	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0')
		if (strv_find(&rewrites->files, path) >= 0)
			return true;
	return false;
}

void rewrites_note(const char *notes_path, const char *file)
{
	SCOPED(fd) int fd = open(notes_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0)
		fd_write_all(fd, file, strlen(file) + 1);
}

static struct stamp stamp_of(const char *path)
{
	struct stat info;

	if (lstat(path, &info) < 0)
		return (struct stamp){ -1, -1 };
	return (struct stamp){ info.st_mtim.tv_sec * 1000000000LL + info.st_mtim.tv_nsec, info.st_size };
}

/* Returns the entry's path, or NULL if it is malformed. */
static const char *parse(const char *entry, struct stamp *stamp)
{
	char *rest;

	stamp->modified = strtoll(entry, &rest, 10);
	stamp->size = strtoll(rest, &rest, 10);
	return *rest == ' ' ? rest + 1 : NULL;
}

void identity_read(const char *list_path, struct buf *list)
{
	buf_drop(list);
	if (fs_read(list_path, LARGEST_FILE, list, IGNORE_ERROR) < 0)
		buf_puts(list, "unreadable");
}

static bool entry_holds(const char *entry, const struct identity_filter *filter)
{
	struct stamp then;
	const char *path = parse(entry, &then);

	if (!path)
		return false;
	if ((filter->allows_new && then.size < 0) || (filter->folder && !path_inside(filter->folder, path)))
		return true;
	struct stamp now = stamp_of(path);

	if ((now.modified == then.modified && now.size == then.size) || rewrites_include(filter->rewrites, path))
		return true;
	/* A test notes a file before it changes it, so by now the note of this change must have been written. */
	rewrites_update(filter->rewrites, NULL);
	return rewrites_include(filter->rewrites, path);
}

bool identity_holds(const struct buf *list, const struct identity_filter *filter)
{
	for (const char *entry = NULL; (entry = argz_next(list->data, list->len, entry));)
		if (*entry && *entry != '=' && !entry_holds(entry, filter))
			return false;
	return true;
}

void identity_paths(const struct buf *list, struct strv *paths)
{
	for (const char *entry = NULL; (entry = argz_next(list->data, list->len, entry));) {
		const char *path = parse(entry, &(struct stamp){ 0 });

		if (path)
			strv_push(paths, path);
	}
}

void identity_take(const struct strv *paths, struct buf *list)
{
	buf_drop(list);
	STRV_EACH(path, paths) {
		struct stamp now = stamp_of(path);

		buf_printf(list, "%lld %lld %s", now.modified, now.size, path);
		buf_putc(list, '\0');
	}
}
