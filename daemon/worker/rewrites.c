#include "daemon/worker/rewrites.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/fs.h"

enum { LONGEST_NOTES = 1 << 30 };

void rewrites_drop(struct rewrites *rewrites)
{
	free(rewrites->path);
	strv_drop(&rewrites->files);
}

void rewrites_update(struct rewrites *rewrites, struct strv *news)
{
	SCOPED(fd) int fd = rewrites->path ? open(rewrites->path, O_RDONLY | O_CLOEXEC) : -1;
	SCOPED(buf) struct buf added = { 0 };
	SCOPED(strv) struct strv unknown = { 0 };

	if (fd < 0 || lseek(fd, rewrites->bytes_read, SEEK_SET) < 0 || !fd_read_all(fd, LONGEST_NOTES, &added))
		return;
	/* A note that lacks its NUL is still being written, and is read next time. */
	for (size_t at = 0, size; at < added.len && at + (size = strlen(added.data + at) + 1) <= added.len;
	     at += size) {
		rewrites->bytes_read += (long)size;
		if (strv_find(&rewrites->files, added.data + at) < 0)
			strv_push(&unknown, added.data + at);
	}
	if (!unknown.count)
		return;
	strv_extend(&rewrites->files, unknown.items);
	strv_sort(&rewrites->files);
	if (news)
		strv_extend(news, unknown.items);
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
