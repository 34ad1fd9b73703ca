#include "daemon/gpu/peer_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/hash.h"
#include "common/hostlock.h"
#include "daemon/gpu/sysroot.h"

#define LOCKS "/run/lock"
#define PEER_DIR LOCKS "/campaignd"

enum { TAG_DIGITS = 8, MOST_ENTRIES = 1024, LARGEST_FILE = 128 << 10, MOST_BYTES = 1 << 20 };

char *peer_dir_lock_folder(void)
{
	return xstrdup(SYSTEM_PATH(LOCKS));
}

/* The mode is set again, since mkdir obeys the umask. */
static void make_folder(const char *path, mode_t mode)
{
	SCOPED(fd) int fd = mkdir(path, mode) < 0 ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd >= 0)
		fchmod(fd, mode);
}

int peer_dir_open_locks(struct err *e)
{
	make_folder(SYSTEM_PATH("/run"), 0755);
	make_folder(SYSTEM_PATH(LOCKS), 01777);
	make_folder(SYSTEM_PATH(PEER_DIR), 01777);
	return hostlock_open(SYSTEM_PATH(LOCKS), e);
}

/* The tag comes from the inode and not the path, because containers often have the same user and path. */
uint32_t peer_dir_tag_of(const char *home)
{
	struct stat folder = { 0 };

	stat(home, &folder);
	SCOPED(str) char *identity =
		xasprintf("%u %lu %lu", geteuid(), (unsigned long)folder.st_dev, (unsigned long)folder.st_ino);
	struct digest digest = sha256_of(identity, strlen(identity));

	digest.hex[TAG_DIGITS] = '\0';
	return (uint32_t)strtoul(digest.hex, NULL, 16);
}

static int open_peer_dir(void)
{
	return open(SYSTEM_PATH(PEER_DIR), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int cannot_post(struct err *e)
{
	return err_system(e, "cannot write in %s" PEER_DIR " (%s)", sysroot(), strerror(errno));
}

int peer_dir_post(uint32_t tag, const char *text, struct err *e)
{
	SCOPED(str) char *temporary = xasprintf(".%s", random_hex(16).hex);
	SCOPED(fd) int folder = open_peer_dir();
	SCOPED(fd) int fd = folder < 0 ? -1 : openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return cannot_post(e);
	if (fd_write_all(fd, text, strlen(text)) && fchmod(fd, 0644) == 0 &&
	    renameat(folder, temporary, folder, FORMATTED("%08x", tag)) == 0)
		return 0;
	cannot_post(e);
	unlinkat(folder, temporary, 0);
	return -1;
}

/* Returns the file's owner, or -1. */
static long read_file(int folder, const char *name, struct buf *text)
{
	SCOPED(fd) int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat file;

	if (fd < 0 || fstat(fd, &file) < 0 || !S_ISREG(file.st_mode) || file.st_nlink > 1 ||
	    file.st_size > LARGEST_FILE || !fd_read_all(fd, LARGEST_FILE, text))
		return -1;
	return file.st_uid;
}

void peer_dir_read(void (*found)(uint32_t tag, long uid, const char *text))
{
	int folder = open_peer_dir();
	DIR *listing = folder < 0 ? NULL : fdopendir(folder);
	const struct dirent *entry;
	size_t bytes = 0;

	if (!listing) {
		fd_drop(&folder);
		return;
	}
	for (int count = 0; count < MOST_ENTRIES && bytes < MOST_BYTES && (entry = readdir(listing)); count++) {
		SCOPED(buf) struct buf text = { 0 };
		const char *name = entry->d_name;
		bool is_a_tag = strspn(name, "0123456789abcdef") == TAG_DIGITS && !name[TAG_DIGITS];
		long uid = is_a_tag ? read_file(folder, name, &text) : -1;

		bytes += text.len;
		if (uid >= 0)
			found((uint32_t)strtoul(name, NULL, 16), uid, buf_str(&text));
	}
	closedir(listing);
}

int peer_dir_check(struct err *e)
{
	if (peer_dir_open_locks(e) < 0)
		return err_system(
			e,
			"%s, so other users' daemons may share a GPU with this one: make it a folder that all can read",
			e->msg);
	SCOPED(fd) int folder = open_peer_dir();

	if (folder >= 0 && faccessat(folder, ".", W_OK | X_OK, 0) == 0)
		return 0;
	cannot_post(e);
	return err_system(
		e,
		"%s, so other users will not see your campaigns' names, fences or requests to borrow: have root "
		"make it a folder of mode 1777",
		e->msg);
}
