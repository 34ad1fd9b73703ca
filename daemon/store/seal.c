#include "daemon/store/seal.h"

#include <sys/stat.h>

#include "common/fs.h"
#include "common/text.h"

static char *text_of(const char *store_path, enum seal seal)
{
	struct stat info = { 0 };

	stat(store_path, &info);
	if (seal == SEAL_INTACT)
		return xasprintf("closed %lu %ld %ld.%09ld\n", (unsigned long)info.st_ino, (long)info.st_size,
				 (long)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
	return xasprintf("%s %lu\n", seal == SEAL_OPEN ? "open" : "broken", (unsigned long)info.st_ino);
}

enum seal seal_read(const char *store_path)
{
	SCOPED(str) char *path = xasprintf("%s-seal", store_path);
	SCOPED(buf) struct buf found = { 0 };
	struct err ignored;

	fs_read(path, 4096, &found, &ignored);
	for (enum seal seal = SEAL_OPEN; seal <= SEAL_INTACT; seal++) {
		SCOPED(str) char *text = text_of(store_path, seal);

		if (str_equal(found.data, text))
			return seal;
	}
	return SEAL_BROKEN;
}

void seal_write(const char *store_path, enum seal seal)
{
	SCOPED(str) char *path = xasprintf("%s-seal", store_path);
	SCOPED(str) char *text = text_of(store_path, seal);

	fs_write_hint(path, text);
}
