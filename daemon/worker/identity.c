#include "daemon/worker/identity.h"

#include <string.h>
#include <sys/stat.h>

#include "common/fs.h"

bool identity_unchanged(const char *list_path)
{
	SCOPED(buf) struct buf list = { 0 };
	struct err ignored;

	if (fs_read(list_path, 1 << 30, &list, &ignored) < 0)
		return false;
	for (size_t at = 0; at < list.len; at += strlen(list.data + at) + 1) {
		char *path;
		long long modified = strtoll(list.data + at, &path, 10), size = strtoll(path, &path, 10);
		struct stat info;

		if (*path != ' ')
			return false;
		if (lstat(path + 1, &info) < 0
			    ? size != -1
			    : info.st_size != size ||
				      info.st_mtim.tv_sec * 1000000000LL + info.st_mtim.tv_nsec != modified)
			return false;
	}
	return true;
}
