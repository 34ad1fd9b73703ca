#include "common/hostlock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/hash.h"

/* Daemons of different versions may share a host, so these must never change. */
enum { TAG_BITS = 32, NAME_DIGITS = 7 };

static int folder_fd = -1;

static struct flock range_of(const char *name, short type)
{
	struct digest digest = sha256_of(name, strlen(name));

	digest.hex[NAME_DIGITS] = '\0';
	return (struct flock){ .l_type = type,
			       .l_whence = SEEK_SET,
			       .l_start = strtoll(digest.hex, NULL, 16) << (TAG_BITS + 1),
			       .l_len = (off_t)1 << TAG_BITS };
}

static bool is_open(const char *folder)
{
	struct stat named, opened;

	return folder_fd >= 0 && stat(folder, &named) == 0 && fstat(folder_fd, &opened) == 0 &&
	       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

int hostlock_open(const char *folder, struct err *e)
{
	struct flock test = range_of("", F_WRLCK);

	if (is_open(folder))
		return 0;
	hostlock_close();
	folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder_fd >= 0 && fcntl(folder_fd, F_GETLK, &test) == 0)
		return 1;
	err_format(e, ERR_SYSTEM, "cannot take locks on %s (%s)", folder, strerror(errno));
	hostlock_close();
	return -1;
}

void hostlock_close(void)
{
	if (folder_fd >= 0)
		close(folder_fd);
	folder_fd = -1;
}

struct lock_holder hostlock_holder(const char *name)
{
	struct flock range = range_of(name, F_WRLCK);
	struct stat process;

	if (fcntl(folder_fd, F_GETLK, &range) < 0 || range.l_type == F_UNLCK)
		return (struct lock_holder){ .uid = -1 };
	long pid = range.l_pid > 0 ? range.l_pid : 0;
	SCOPED(str) char *path = xasprintf("/proc/%ld", pid);

	return (struct lock_holder){ .exists = true,
				     .tag = (uint32_t)(range.l_len - 1),
				     .pid = pid,
				     .uid = stat(path, &process) == 0 ? (long)process.st_uid : -1 };
}

void hostlock_join(const char *name, uint32_t tag)
{
	struct flock range = range_of(name, F_RDLCK);

	range.l_len = (off_t)tag + 1;
	fcntl(folder_fd, F_SETLK, &range);
}

void hostlock_leave(const char *name)
{
	struct flock range = range_of(name, F_UNLCK);

	fcntl(folder_fd, F_SETLK, &range);
}
