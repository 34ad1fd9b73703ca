#include "proto/job_lock.h"

#include <fcntl.h>

#include "common/fs.h"
#include "common/hash.h"
#include "common/text.h"
#include "proto/home.h"

#define LOCK_FILE "%s/jobs.lock"

enum { NAME_DIGITS = 12 };

static struct flock lock_called(const char *name)
{
	/* A length of 0 stands for the whole file. */
	return (struct flock){ .l_type = F_WRLCK,
			       .l_start = name ? (off_t)(strtoul(name, NULL, 16) % (1UL << 4 * NAME_DIGITS)) : 0,
			       .l_len = name ? 1 : 0 };
}

int job_lock_take(const char *home, char **name, struct err *e)
{
	if (home_prepare(home, e) < 0)
		return -1;
	*name = xstrdup(random_hex(NAME_DIGITS).hex);
	struct flock lock = lock_called(*name);
	int fd = open(FORMATTED(LOCK_FILE, home), O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0 && fcntl(fd, F_SETLK, &lock) == 0)
		return fd;
	fd_drop(&fd);
	return err_system(e, "cannot lock " LOCK_FILE ": %s; set CAMPAIGN_HOME to a folder on a local disk", home,
			  strerror(errno));
}

bool job_lock_is_held(const char *home, const char *name)
{
	SCOPED(fd) int fd = open(FORMATTED(LOCK_FILE, home), O_RDONLY | O_CLOEXEC);
	struct flock lock = lock_called(name);

	if (fd < 0)
		return errno != ENOENT;
	return fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}
