#include "daemon/loop/disk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/loop/background.h"
#include "daemon/loop/loop.h"
#include "proto/home.h"

enum { STORE_RESERVE = 2 << 20, SPACE_TO_RESERVE = 16 << 20 };

struct disk {
	struct disk *next;
	char *folder;
	struct free_space latest, in_progress;
	bool is_measuring;
};

static struct disk *disks;

/*
 * A test may fill the store's own disk. If we could not commit its failure, we would rerun it for ever, so we allocate
 * blocks beyond the end of the write-ahead log. Closing a file drops its locks, but SQLite has none on this one.
 */
static void reserve_for_store(const char *home)
{
	SCOPED(fd) int log = open(FORMATTED("%s/" HOME_STORE "-wal", home), O_WRONLY | O_CLOEXEC);
	struct stat info;

	if (log >= 0 && fstat(log, &info) == 0)
		fallocate(log, FALLOC_FL_KEEP_SIZE, info.st_size, STORE_RESERVE);
}

static void measure(void *context)
{
	struct disk *disk = context;

	disk->in_progress.bytes = fs_free_space(disk->folder);
	disk->in_progress.capacity = fs_capacity(disk->folder);
	if (disk->in_progress.bytes > SPACE_TO_RESERVE && str_equal(disk->folder, loop.home))
		reserve_for_store(disk->folder);
}

static void on_measured(void *context)
{
	struct disk *disk = context;

	disk->latest = disk->in_progress;
	disk->is_measuring = false;
}

struct free_space disk_free_space(const char *folder, double since)
{
	struct disk *disk = disks;

	while (disk && !str_equal(disk->folder, folder))
		disk = disk->next;
	if (!disk)
		disks = disk = NEW(struct disk, .next = disks, .folder = xstrdup(folder),
				   .latest = { .bytes = INFINITY, .capacity = INFINITY, .measured_at = -INFINITY });
	if (disk->latest.measured_at < since && !disk->is_measuring) {
		disk->is_measuring = true;
		disk->in_progress.measured_at = mono_now();
		offload(measure, on_measured, disk);
	}
	return disk->latest;
}

void disks_close(void)
{
	LIST_EACH(disk, disks) {
		free(disk->folder);
		free(disk);
	}
}
