#include "daemon/loop/disk.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/loop/background.h"
#include "daemon/loop/loop.h"
#include "proto/home.h"

enum { STORE_RESERVE = 2 << 20, ROOM_FOR_RESERVE = 16 << 20 };

struct disk {
	struct disk *next;
	char *folder;
	struct free_space known, coming;
	bool is_measuring;
};

static struct disk *disks;

/*
 * A test may fill the store's own disk. If its failure could then not be committed, it would run for ever; so the
 * store's log has blocks beyond its end. SQLite keeps no lock on that file, which closing it here would drop.
 */
static void reserve_for_store(const char *home)
{
	SCOPED(str) char *path = xasprintf("%s/" HOME_STORE "-wal", home);
	SCOPED(fd) int log = open(path, O_WRONLY | O_CLOEXEC);
	struct stat info;

	if (log >= 0 && fstat(log, &info) == 0)
		fallocate(log, FALLOC_FL_KEEP_SIZE, info.st_size, STORE_RESERVE);
}

static void measure(void *context)
{
	struct disk *disk = context;

	disk->coming.bytes = fs_free_space(disk->folder);
	disk->coming.capacity = fs_capacity(disk->folder);
	if (disk->coming.bytes > ROOM_FOR_RESERVE && str_equal(disk->folder, loop.home))
		reserve_for_store(disk->folder);
}

static void on_measured(void *context)
{
	struct disk *disk = context;

	disk->known = disk->coming;
	disk->is_measuring = false;
}

struct free_space disk_free_space(const char *folder, double since)
{
	struct disk *disk = disks;

	while (disk && !str_equal(disk->folder, folder))
		disk = disk->next;
	if (!disk) {
		disk = xcalloc(1, sizeof *disk);
		*disk = (struct disk){ .next = disks,
				       .folder = xstrdup(folder),
				       .known = { .bytes = INFINITY, .capacity = INFINITY, .measured_at = -INFINITY } };
		disks = disk;
	}
	if (disk->known.measured_at < since && !disk->is_measuring) {
		disk->is_measuring = true;
		disk->coming.measured_at = mono_now();
		offload(measure, on_measured, disk);
	}
	return disk->known;
}

void disks_close(void)
{
	LIST_EACH(disk, disks) {
		free(disk->folder);
		free(disk);
	}
}
