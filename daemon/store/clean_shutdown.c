#include "daemon/store/clean_shutdown.h"

#include <sys/stat.h>

#include "common/fs.h"
#include "common/text.h"

static char *text_of(const char *store_path, enum shutdown_marker shutdown_marker)
{
	struct stat info = { 0 };

	stat(store_path, &info);
	if (shutdown_marker == SHUTDOWN_MARKER_INTACT)
		return xasprintf("closed %lu %ld %ld.%09ld\n", (unsigned long)info.st_ino, (long)info.st_size,
				 (long)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
	return xasprintf("%s %lu\n", shutdown_marker == SHUTDOWN_MARKER_OPEN ? "open" : "broken",
			 (unsigned long)info.st_ino);
}

enum shutdown_marker shutdown_marker_read(const char *store_path)
{
	SCOPED(str) char *path = xasprintf("%s-seal", store_path);
	SCOPED(buf) struct buf found = { 0 };
	struct err ignored;

	fs_read(path, 4096, &found, &ignored);
	for (enum shutdown_marker shutdown_marker = SHUTDOWN_MARKER_OPEN; shutdown_marker <= SHUTDOWN_MARKER_INTACT;
	     shutdown_marker++) {
		SCOPED(str) char *text = text_of(store_path, shutdown_marker);

		if (str_equal(found.data, text))
			return shutdown_marker;
	}
	return SHUTDOWN_MARKER_BROKEN;
}

void shutdown_marker_write(const char *store_path, enum shutdown_marker shutdown_marker)
{
	SCOPED(str) char *path = xasprintf("%s-seal", store_path);
	SCOPED(str) char *text = text_of(store_path, shutdown_marker);

	fs_write_cache(path, text);
}
