#include "daemon/worker/shm.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "daemon/gpu/sysroot.h"

#define NOTE_PREFIX "shared "

enum { MOST_REMEMBERED = 4096 };

static char folder[PATH_MAX];

static void find_folder(void)
{
	snprintf(folder, sizeof folder, "%s/dev/shm", fs_is_dir(SYSTEM_PATH("/dev/shm")) ? sysroot() : "");
}

const char *shm_folder(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_folder);
	return folder;
}

void shm_watch_begin(struct shm_watch *watch, int notes)
{
	*watch = (struct shm_watch){ .notes = notes };
	clock_gettime(CLOCK_REALTIME, &watch->began);
}

void shm_watch_drop(struct shm_watch *watch)
{
	strv_drop(&watch->prefixes);
	strv_drop(&watch->claimed);
}

void shm_watch_add_process(struct shm_watch *watch, pid_t pid)
{
	SCOPED(str) char *prefix = xasprintf("torch_%d_", pid);

	if (pid && watch->prefixes.count < MOST_REMEMBERED && !strv_contains(&watch->prefixes, prefix))
		strv_push(&watch->prefixes, prefix);
}

static bool is_after_start(const struct shm_watch *watch, struct statx_timestamp time)
{
	return time.tv_sec > watch->began.tv_sec ||
	       (time.tv_sec == watch->began.tv_sec && time.tv_nsec >= watch->began.tv_nsec);
}

bool shm_has_changed(const struct shm_watch *watch)
{
	struct statx info;

	return statx(AT_FDCWD, shm_folder(), 0, STATX_MTIME, &info) == 0 && is_after_start(watch, info.stx_mtime);
}

/* Lists the files in /dev/shm that it has open for writing. Reading its memory maps instead could block. */
static void list_written(pid_t pid, struct strv *names)
{
	SCOPED(strv) struct strv numbers = { 0 };

	fs_list(FORMATTED("/proc/%d/fd", pid), &numbers);
	STRV_EACH(number, &numbers) {
		SCOPED(str) char *link = xasprintf("/proc/%d/fd/%s", pid, number);
		char target[512] = "";
		const char *name =
			readlink(link, target, sizeof target - 1) > 0 ? path_inside(shm_folder(), target) : NULL;
		struct stat info;

		if (name && lstat(link, &info) == 0 && (info.st_mode & S_IWUSR))
			strv_push(names, name);
	}
}

static bool has_known_pid(const struct shm_watch *watch, const char *name)
{
	STRV_EACH(prefix, &watch->prefixes)
		if (str_starts(name, prefix))
			return true;
	return false;
}

/* Before Linux 5.18 tmpfs has no creation time. Then only a pid in the name shows that a file is not an old one. */
static bool is_new_and_own(const struct shm_watch *watch, const struct statx *info, bool has_pid)
{
	if (!S_ISREG(info->stx_mode) || info->stx_uid != geteuid())
		return false;
	return info->stx_mask & STATX_BTIME ? is_after_start(watch, info->stx_btime)
					    : has_pid && is_after_start(watch, info->stx_ctime);
}

void shm_scan(struct shm_watch *watch, const struct process_list *living)
{
	SCOPED(strv) struct strv names = { 0 };
	SCOPED(strv) struct strv written = { 0 };

	ARRAY_EACH(process, living->items, living->count) {
		shm_watch_add_process(watch, process->pid);
		list_written(process->pid, &written);
	}
	strv_sort(&written);
	fs_list(shm_folder(), &names);
	struct strv claimed = { 0 };

	STRV_EACH(name, &names) {
		bool has_pid = has_known_pid(watch, name);
		struct statx info;

		if (strv_find(&watch->claimed, name) >= 0) {
			strv_push(&claimed, name);
		} else if ((has_pid || strv_find(&written, name) >= 0) && !strchr(name, '\n') &&
			   statx(AT_FDCWD, FORMATTED("%s/%s", shm_folder(), name), AT_SYMLINK_NOFOLLOW,
				 STATX_BASIC_STATS | STATX_BTIME, &info) == 0 &&
			   is_new_and_own(watch, &info, has_pid)) {
			strv_push(&claimed, name);
			dprintf(watch->notes, NOTE_PREFIX "%ju %s\n", (uintmax_t)info.stx_ino, name);
		}
	}
	strv_drop(&watch->claimed);
	watch->claimed = claimed;
}

void shm_remove_noted(const char *note)
{
	char *name = NULL;
	ino_t inode = str_starts(note, NOTE_PREFIX) ? strtoull(note + strlen(NOTE_PREFIX), &name, 10) : 0;

	if (!name || *name++ != ' ')
		return;
	SCOPED(str) char *path = xasprintf("%s/%s", shm_folder(), name);
	SCOPED(fd) int fd = strchr(name, '/') ? -1 : open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat info;

	if (fd < 0 || fstat(fd, &info) < 0 || info.st_ino != inode || info.st_uid != geteuid())
		return;
	/* Only a file's sole user gets a write lease. If someone breaks it we get a signal, and SIGURG is harmless. */
	if (fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_WRLCK) == 0)
		unlink(path);
}
