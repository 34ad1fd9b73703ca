#include "daemon/revisions/work_tree.h"

#include <errno.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/hash.h"
#include "daemon/loop/loop.h"

/* The name of a folder that is being deleted ends in this. */
#define FREED ".freed"

/* The folders in which a build has processes. */
static struct strv busy;

/* It has the file `holder`, the tree itself in work/, and a `link` to that. */
static char *folder_of(struct tree_source source)
{
	SCOPED(str) char *key =
		xasprintf("%s %s", source.repository ? "commits" : "versions", str_or(source.repository, source.dir));

	return xasprintf("%s/trees/%.12s", loop.home, sha256_of(key, strlen(key)).hex);
}

/* The tree is named like the checkout, since that may be the name under which it is imported. */
char *work_tree_path(struct tree_source source)
{
	SCOPED(str) char *folder = folder_of(source);
	const char *name = source.repository ? basename(source.repository) : "versions";

	return xasprintf("%s/work/%s", folder, *name && !str_equal(name, ".git") ? name : "repository");
}

char *work_tree_link(struct tree_source source)
{
	SCOPED(str) char *folder = folder_of(source);

	return xasprintf("%s/link", folder);
}

bool work_tree_make_link(struct tree_source source)
{
	SCOPED(str) char *tree = work_tree_path(source);
	SCOPED(str) char *path = work_tree_link(source);

	return symlink(FORMATTED("work/%s", basename(tree)), path) == 0 || errno == EEXIST;
}

bool work_tree_contains(struct tree_source source, const char *path)
{
	SCOPED(str) char *folder = folder_of(source);

	return strstr(path, FORMATTED("/%s/", basename(folder)));
}

/* The campaign is 0 if nobody has claimed it. The run is 0 then too, and after the tree was given back. */
static struct scope holder_of(const char *folder)
{
	char text[64], *rest;

	fs_read_small(FORMATTED("%s/holder", folder), text, sizeof text);
	long campaign = strtol(text, &rest, 10);

	return (struct scope){ .campaign = campaign, .run = (int)strtol(rest, NULL, 10) };
}

static bool is_held(const char *folder, struct scope holder, search_is_live *is_live)
{
	return strv_contains(&busy, folder) || (holder.run && is_live(holder));
}

bool work_tree_claim(struct tree_source source, struct scope search, search_is_live *is_live, struct scope *holder)
{
	SCOPED(str) char *folder = folder_of(source);

	*holder = holder_of(folder);
	if (holder->campaign == search.campaign && holder->run == search.run)
		return !strv_contains(&busy, folder);
	if (is_held(folder, *holder, is_live))
		return false;
	/* If the disk is full, the build that follows says so. */
	fs_make_dirs(folder, IGNORE_ERROR);
	fs_write_cache(FORMATTED("%s/holder", folder), FORMATTED("%ld %d\n", search.campaign, search.run));
	*holder = search;
	return true;
}

void work_tree_give_back(struct tree_source source, struct scope search)
{
	SCOPED(str) char *folder = folder_of(source);

	fs_write_cache(FORMATTED("%s/holder", folder), FORMATTED("%ld 0\n", search.campaign));
}

void work_tree_enter(struct tree_source source)
{
	strv_push_owned(&busy, folder_of(source));
}

void work_tree_leave(struct tree_source source)
{
	SCOPED(str) char *folder = folder_of(source);

	strv_remove(&busy, folder);
	loop_poke(); /* Another search may be waiting. */
}

void work_trees_release(long campaign, search_is_live *is_live, bool is_dry_run, struct strv *folders)
{
	SCOPED(strv) struct strv names = { 0 };

	fs_list(FORMATTED("%s/trees", loop.home), &names);
	STRV_EACH(name, &names) {
		SCOPED(str) char *folder = xasprintf("%s/trees/%s", loop.home, name);
		struct scope holder = holder_of(folder);

		/* A daemon that was killed may have left part of one. */
		if (str_ends(name, FREED)) {
			if (!is_dry_run)
				strv_push(folders, folder);
		} else if ((holder.campaign == campaign || (!holder.campaign && !is_dry_run)) &&
			   !is_held(folder, holder, is_live)) {
			SCOPED(str) char *moved = xasprintf("%s-%s" FREED, folder, random_hex(8).hex);

			if (is_dry_run || rename(folder, moved) == 0)
				strv_push(folders, is_dry_run ? folder : moved);
		}
	}
}
