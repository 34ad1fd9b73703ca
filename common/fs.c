#include "common/fs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/text.h"

struct path_text format_path(const char *format, ...)
{
	struct path_text path;

	FORMAT_INTO(path.text, format);
	return path;
}

void fd_drop(const int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

bool fd_write_all(int fd, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = write(fd, (const char *)bytes + done, length - done);

		if (written < 0 && errno != EINTR)
			return false;
		done += written > 0 ? (size_t)written : 0;
	}
	return true;
}

bool fd_read_all(int fd, size_t limit, struct buf *out)
{
	for (;;) {
		char chunk[65536];
		ssize_t length = read(fd, chunk, sizeof chunk);

		if (length < 0 && errno == EINTR)
			continue;
		if (length <= 0)
			return length == 0;
		if (out->len + (size_t)length > limit) {
			errno = EFBIG;
			return false;
		}
		buf_add(out, chunk, (size_t)length);
	}
}

void fd_read_waiting(int fd, struct buf *out)
{
	char bytes[65536];
	int waiting = 0;

	ioctl(fd, FIONREAD, &waiting);
	for (ssize_t length; waiting > 0 && (length = read(fd, bytes, sizeof bytes)) > 0; waiting -= (int)length)
		buf_add(out, bytes, (size_t)length);
}

bool fs_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool fs_is_dir(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool fs_is_own_dir(const char *path)
{
	struct stat info;

	return lstat(path, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid();
}

int fs_read(const char *path, size_t limit, struct buf *out, struct err *e)
{
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat info;

	if (fd < 0 || fstat(fd, &info) < 0)
		return err_input(e, "cannot read %s: %s", path, strerror(errno));
	if (!S_ISREG(info.st_mode))
		return err_input(e, "cannot read %s: it is %s", path,
				 S_ISDIR(info.st_mode) ? "a folder" : "not a file");
	if ((size_t)info.st_size > limit)
		return err_input(e, "%s is larger than the limit of %zu MiB", path, limit >> 20);
	if (!fd_read_all(fd, limit, out))
		return err_input(e, "cannot read %s: %s", path, strerror(errno));
	return 0;
}

bool fs_read_small(const char *path, char *text, size_t size)
{
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	text[length < 0 ? 0 : length] = '\0';
	return length >= 0;
}

double fs_read_number(const char *path, const char *key)
{
	char text[8192], *end;
	const char *found = fs_read_small(path, text, sizeof text) ? strstr(text, key) : NULL;

	if (!found)
		return NAN;
	double number = strtod(found + strlen(key), &end);

	return end == found + strlen(key) ? NAN : number;
}

int fs_write(const char *path, const void *bytes, size_t length, mode_t mode, struct err *e)
{
	SCOPED(str) char *temporary = xasprintf("%s.XXXXXX", path);
	SCOPED(fd) int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd >= 0 && fchmod(fd, mode) == 0 && fd_write_all(fd, bytes, length) && fsync(fd) == 0 &&
	    rename(temporary, path) == 0)
		return 0;
	err_format(e, ERR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
	if (fd >= 0)
		unlink(temporary);
	return -1;
}

void fs_write_cache(const char *path, const char *text)
{
	SCOPED(fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	fd_write_all(fd, text, strlen(text));
}

int fs_open_spool(const char *folder)
{
	SCOPED(str) char *path = xasprintf("%s/spool-XXXXXX", folder);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	return fd;
}

void fs_pace_spool(int fd, long before, long after)
{
	enum { SYNCED_AT_ONCE = 4 << 20 };

	if (before / SYNCED_AT_ONCE != after / SYNCED_AT_ONCE)
		fdatasync(fd);
}

void fs_empty_spool(int fd)
{
	enum { FREED_AT_ONCE = 8 << 20 };

	for (off_t size = lseek(fd, 0, SEEK_END); size > FREED_AT_ONCE && ftruncate(fd, size - FREED_AT_ONCE) == 0;
	     size -= FREED_AT_ONCE)
		fdatasync(fd);
}

int fs_make_dirs(const char *path, struct err *e)
{
	if (fs_is_dir(path))
		return 0;
	for (size_t end = 1; end <= strlen(path); end++) {
		if (path[end] && path[end] != '/')
			continue;
		SCOPED(str) char *folder = xstrndup(path, end);
		int failure = mkdir(folder, 0700) < 0 ? errno : 0;

		if (failure && !fs_is_dir(folder))
			return err_system(e, "cannot create the folder %s: %s", folder, strerror(failure));
	}
	return 0;
}

void fs_list(const char *path, struct strv *names)
{
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (!str_equal(entry->d_name, ".") && !str_equal(entry->d_name, ".."))
			strv_push(names, entry->d_name);
	closedir(folder);
	strv_sort(names);
}

static FTS *open_tree(const char *path)
{
	char *roots[] = { (char *)path, NULL };

	return fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
}

void fs_prune_tree(const char *path, const struct strv *kept)
{
	FTS *tree = open_tree(path);

	if (!tree)
		return;
	for (const FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_D)
			chmod(entry->fts_path, 0700); /* Tests may leave read-only folders. */
		else if (!strv_contains(kept, entry->fts_path))
			remove(entry->fts_path);
	}
	fts_close(tree);
}

void fs_remove_tree(const char *path)
{
	fs_prune_tree(path, &(struct strv){ 0 });
}

double fs_tree_size(const char *path)
{
	FTS *tree = open_tree(path);
	double bytes = 0;

	if (!tree)
		return 0;
	for (const FTSENT *entry; (entry = fts_read(tree));)
		if (entry->fts_info == FTS_F)
			bytes += (double)entry->fts_statp->st_size;
	fts_close(tree);
	return bytes;
}

double fs_free_space(const char *path)
{
	struct statvfs info;

	if (statvfs(path, &info) < 0 || !info.f_blocks)
		return INFINITY;
	return info.f_files && !info.f_favail ? 0 : (double)info.f_bavail * (double)info.f_frsize;
}

double fs_capacity(const char *path)
{
	struct statvfs info;

	return statvfs(path, &info) < 0 || !info.f_blocks ? INFINITY : (double)info.f_blocks * (double)info.f_frsize;
}

char *path_absolute(const char *base, const char *path)
{
	SCOPED(str) char *whole = xasprintf("%s/%s", *path == '/' ? "" : base, path);
	struct buf clean = { 0 };
	char *rest = NULL;

	for (const char *part = strtok_r(whole, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
		if (str_equal(part, "..") && clean.len)
			buf_truncate(&clean, (size_t)(strrchr(clean.data, '/') - clean.data));
		else if (!str_equal(part, ".") && !str_equal(part, ".."))
			buf_printf(&clean, "/%s", part);
	}
	if (!clean.len)
		buf_putc(&clean, '/');
	return buf_take(&clean);
}

const char *path_inside(const char *folder, const char *path)
{
	size_t length = str_equal(folder, "/") ? 0 : strlen(folder);

	if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length + (path[length] == '/');
}

static char *if_executable(char *path)
{
	if (access(path, X_OK) == 0 && !fs_is_dir(path))
		return path;
	free(path);
	return NULL;
}

char *path_find_program(const char *name, const char *search_path, const char *cwd)
{
	if (strchr(name, '/'))
		return if_executable(path_absolute(cwd, name));
	PIECE_EACH(folder, str_or(search_path, "/usr/local/bin:/usr/bin:/bin"), ":") {
		SCOPED(str) char *candidate = xasprintf("%s/%s", folder, name);
		char *found = if_executable(path_absolute(cwd, candidate));

		if (found)
			return found;
	}
	return NULL;
}
