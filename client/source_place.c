#include "client/source_place.h"

#include "common/fs.h"
#include "common/regex.h"
#include "common/text.h"

/* In a submodule and in a worktree, .git is a file. GitHub wants the path from the repository around a submodule. */
char *repository_root(const char *dir, const char *workspace)
{
	SCOPED(str) char *top = workspace ? realpath(workspace, NULL) : NULL;
	SCOPED(str) char *folder = realpath(dir, NULL);
	char *found = NULL;

	for (; str_or(folder, NULL); *strrchr(folder, '/') = '\0') {
		bool is_top = str_equal(folder, top);

		if (fs_exists(FORMATTED("%s/.git", folder)) || (is_top && !found))
			str_assign(&found, folder);
		if (is_top || fs_is_dir(FORMATTED("%s/.git", folder)))
			break;
	}
	found = found ? found : realpath(dir, NULL);
	return found ? found : xstrdup(dir);
}

/* Returns the path from the root, or NULL unless it is a file inside the repository. */
static char *in_repository(const char *root, const char *dir, const char *path)
{
	SCOPED(str) char *absolute = path_absolute(dir, path);
	SCOPED(str) char *real = fs_is_dir(absolute) ? NULL : realpath(absolute, NULL);

	return real ? xstrdup(path_inside(root, real)) : NULL;
}

/* A traceback spells a path from the folder of the process, which for PyTorch is below the campaign's. */
static bool ends_with_path(const char *longer, const char *path)
{
	return str_equal(longer, path) || (str_ends(longer, path) && longer[strlen(longer) - strlen(path) - 1] == '/');
}

/*
 * A Python test is placed in its own file, at the first frame that is there. The id of a GoogleTest case or of a ctest
 * entry names no source, so that is placed at the first line of the repository that its failure names.
 */
struct source_place source_place_of(const char *root, const char *dir, const char *nodeid, const char *traceback)
{
	static const char frame[] = "^(?|File \"([^\"]+)\", line (\\d{1,9})|([^\\s:][^:]*):(\\d{1,9}):(?: |$))";
	SCOPED(matcher) struct matcher matcher = { 0 };
	SCOPED(str) char *own =
		matches(&matcher, "^(.*?\\.py)(?:::|\\[|$)", nodeid) ? xstrdup(matcher.groups[1]) : NULL;
	struct source_place place = { .file = own ? in_repository(root, dir, own) : NULL };

	PIECE_EACH(line, traceback, "\n") {
		if (!matches(&matcher, frame, line))
			continue;
		const char *path = matcher.groups[1];

		if (!own)
			place.file = in_repository(root, dir, path);
		if (own ? ends_with_path(own, path) || ends_with_path(path, own) : place.file != NULL) {
			place.line = match_number(&matcher, 2);
			break;
		}
	}
	return place;
}
