#include "daemon/worker/identity.h"

#include <string.h>
#include <sys/stat.h>

#include "common/fs.h"

#define ENTRY_EACH(entry, list)                                                                                        \
	for (const char *entry = (list)->data; (entry) && (entry) < (list)->data + (list)->len;                        \
	     (entry) += strlen(entry) + 1)

struct stamp {
	long long modified, size;
};

static struct stamp stamp_of(const char *path)
{
	struct stat info;

	if (lstat(path, &info) < 0)
		return (struct stamp){ -1, -1 };
	return (struct stamp){ info.st_mtim.tv_sec * 1000000000LL + info.st_mtim.tv_nsec, info.st_size };
}

/* Returns the path, or NULL. */
static const char *parse(const char *entry, struct stamp *stamp)
{
	char *rest;

	stamp->modified = strtoll(entry, &rest, 10);
	stamp->size = strtoll(rest, &rest, 10);
	return *rest == ' ' ? rest + 1 : NULL;
}

void identity_read(const char *list_path, struct buf *list)
{
	struct err ignored;

	buf_drop(list);
	if (fs_read(list_path, 1 << 30, list, &ignored) < 0)
		buf_puts(list, "unreadable");
}

static bool entry_holds(const char *entry, const struct identity_filter *filter)
{
	struct stamp then;
	const char *path = parse(entry, &then);

	if (!path)
		return false;
	if ((filter->allows_new && then.size < 0) || (filter->folder && !path_inside(filter->folder, path)))
		return true;
	struct stamp now = stamp_of(path);

	if ((now.modified == then.modified && now.size == then.size) || rewrites_include(filter->rewrites, path))
		return true;
	/* A note comes before its change, so the notes are read after the file's time. */
	rewrites_update(filter->rewrites, NULL);
	return rewrites_include(filter->rewrites, path);
}

bool identity_holds(const struct buf *list, const struct identity_filter *filter)
{
	ENTRY_EACH(entry, list)
	{
		if (*entry && *entry != '=' && !entry_holds(entry, filter))
			return false;
	}
	return true;
}

void identity_paths(const struct buf *list, struct strv *paths)
{
	ENTRY_EACH(entry, list)
	{
		const char *path = parse(entry, &(struct stamp){ 0 });

		if (path)
			strv_push(paths, path);
	}
}

void identity_take(const struct strv *paths, struct buf *list)
{
	buf_drop(list);
	STRV_EACH(path, paths) {
		struct stamp now = stamp_of(path);

		buf_printf(list, "%lld %lld %s", now.modified, now.size, path);
		buf_putc(list, '\0');
	}
}
