#include "daemon/loop/disk.h"

#include <math.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/text.h"
#include "daemon/loop/background.h"

struct disk {
	struct disk *next;
	char *folder;
	struct free_space known, coming;
	bool is_measuring;
};

static struct disk *disks;

static void measure(void *context)
{
	struct disk *disk = context;

	disk->coming.bytes = fs_free_space(disk->folder);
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
		*disk = (struct disk){ disks, xstrdup(folder), { INFINITY, -INFINITY } };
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
