#include "daemon/revisions/relocation.h"

#include "common/fs.h"
#include "daemon/loop/loop.h"

bool relocation_moves_tests(struct tree_source source)
{
	return source.repository && path_inside(source.repository, source.dir);
}

bool relocation_leaves_torch_behind(struct tree_source source, const struct build *build)
{
	const char *torch = json_str(build_torch(build), "path");

	return relocation_moves_tests(source) && build->probe.pytorch && torch && !work_tree_contains(source, torch);
}

/* Returns NULL for a path outside the checkout. The state folder may be inside it, and is no part of it. */
static char *counterpart_of(struct tree_source source, const char *path)
{
	const char *rest = source.repository ? path_inside(source.repository, path) : NULL;

	if (!rest || (path_inside(source.repository, loop.home) && path_inside(loop.home, path)))
		return NULL;
	SCOPED(str) char *tree = work_tree_path(source);

	return path_absolute(tree, rest);
}

/* The path is the whole word, or follows '=' as in --rootdir=PATH. */
static const char *path_in_word(const char *word)
{
	const char *value = strstr(word, "=/");

	return *word == '/' || !value ? word : value + 1;
}

static char *relocate_word(struct tree_source source, const char *word)
{
	const char *path = path_in_word(word);
	SCOPED(str) char *moved = counterpart_of(source, path);

	return moved ? xasprintf("%.*s%s", (int)(path - word), word, moved) : xstrdup(word);
}

/*
 * A program in the campaign's folder gives its tests their ids by its path from there. That path is kept, since the
 * trial's folder is spelled without symbolic links and the state folder may not be.
 */
static char *relocate_program(struct tree_source source, const char *word)
{
	/* A program such as ../../bin/test may lie outside the checkout, and is then not beside the tree. */
	SCOPED(str) char *program = path_absolute(source.dir, word);
	const char *inside = path_inside(source.dir, program);

	return inside ? xstrdup(inside) : relocate_word(source, program);
}

static void relocate_entries(struct tree_source source, const cJSON *linked, struct run_spec *spec, enum option_id id)
{
	SCOPED(strv) struct strv moved = { 0 };

	STRV_EACH(word, run_spec_entries(spec, id)) {
		if (json_str(linked, word))
			strv_push(&moved, json_str(linked, word));
		else
			strv_push_owned(&moved,
					id == OPT_gtest ? relocate_program(source, word) : relocate_word(source, word));
	}
	if (moved.count)
		run_spec_set(spec, id, json_from_strv(&moved));
}

void relocate_options(struct tree_source source, const cJSON *linked, struct run_spec *spec)
{
	if (!relocation_moves_tests(source))
		return;
	SCOPED(str) char *dir = relocate_word(source, source.dir);

	run_spec_set_text(spec, OPT_dir, dir);
	relocate_entries(source, linked, spec, OPT_gtest);
	relocate_entries(source, linked, spec, OPT_pytest_args);
}

/*
 * Spells a path as git spells the checkout, if it gets there through a symbolic link. Links inside the checkout are not
 * followed, since the tree has its own. Returns NULL if it does not lead there.
 */
static char *spelled_in_checkout(const char *repository, const char *path)
{
	SCOPED(str) char *clean = path_absolute("/", path);

	for (const char *end = clean; *end;) {
		end = strchrnul(end + 1, '/');
		SCOPED(str) char *start = xstrndup(clean, (size_t)(end - clean));
		SCOPED(str) char *real = realpath(start, NULL);

		if (!real)
			break;
		if (path_inside(repository, real))
			return xasprintf("%s%s", real, end);
	}
	return NULL;
}

/* Returns NULL unless the path is outside the checkout, and leads into it through a symbolic link. */
static char *counterpart_of_linked(struct tree_source source, const char *path)
{
	bool is_outside = *path == '/' && !path_inside(source.repository, path);
	SCOPED(str) char *inside = is_outside ? spelled_in_checkout(source.repository, path) : NULL;

	return inside ? counterpart_of(source, inside) : NULL;
}

cJSON *relocate_linked_words(struct tree_source source, const struct run_spec *spec)
{
	if (!relocation_moves_tests(source))
		return NULL;
	SCOPED(str) char *tree = work_tree_path(source);
	SCOPED(str) char *tree_link = work_tree_link(source);
	cJSON *linked = cJSON_CreateObject();

	STRV_EACH(word, &spec->pytest_args) {
		const char *path = path_in_word(word);
		SCOPED(str) char *moved = counterpart_of_linked(source, path);

		if (moved)
			json_set_str(linked, word, FORMATTED("%.*s%s", (int)(path - word), word, moved));
	}
	/*
	 * A program outside the campaign's folder gives its tests their ids by its file name alone. So it must keep
	 * that name, and reach the tree through a link too.
	 */
	STRV_EACH(word, &spec->gtest) {
		SCOPED(str) char *program = path_absolute(source.dir, word);
		SCOPED(str) char *moved = counterpart_of_linked(source, program);

		if (moved && str_equal(basename(moved), basename(program)))
			json_set_str(linked, word, FORMATTED("%s/%s", tree_link, path_inside(tree, moved)));
	}
	return linked;
}

static bool is_environment(const char *folder)
{
	return fs_exists(FORMATTED("%s/pyvenv.cfg", folder)) || fs_is_dir(FORMATTED("%s/conda-meta", folder));
}

static bool is_in_environment_that_tree_lacks(struct tree_source source, const char *path)
{
	for (const char *end = path + strlen(source.repository); *end;) {
		end = strchrnul(end + 1, '/');
		SCOPED(str) char *folder = xstrndup(path, (size_t)(end - path));
		SCOPED(str) char *counterpart = counterpart_of(source, folder);

		if (counterpart && is_environment(folder))
			return !is_environment(counterpart);
	}
	return false;
}

char *relocate_path(struct tree_source source, const char *path)
{
	SCOPED(str) char *inside =
		source.repository && *path == '/' ? spelled_in_checkout(source.repository, path) : NULL;
	char *moved =
		inside && !is_in_environment_that_tree_lacks(source, inside) ? counterpart_of(source, inside) : NULL;

	return moved ? moved : xstrdup(path);
}

/* These are the user's even if the checkout is the home folder, or holds a scratch folder. */
static bool names_users_own_folder(const char *name)
{
	return is_choice("HOME|TMPDIR|TMP|TEMP|SHELL", name) || str_starts_any(name, "XDG_|CAMPAIGN_");
}

/* Through these a test would load the checkout's code without a sign, where a revision lacks a folder. */
static bool is_search_path(const char *name)
{
	return is_choice("PATH|PYTHONPATH|LD_LIBRARY_PATH|LD_PRELOAD|LIBRARY_PATH|CPATH|CMAKE_PREFIX_PATH", name);
}

static char *relocate_value(struct tree_source source, const char *value, bool keeps_what_tree_lacks)
{
	SCOPED(str) char *copy = xstrdup(value);
	struct buf result = { 0 };

	for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));) {
		SCOPED(str) char *moved = relocate_path(source, entry);
		bool stays = keeps_what_tree_lacks && !str_equal(moved, entry) && !fs_exists(moved) && fs_exists(entry);

		buf_printf(&result, "%s%s", stays ? entry : moved, rest ? ":" : "");
	}
	return buf_take(&result);
}

void relocate_variables(struct tree_source source, const struct strv *env, bool is_built, struct strv *changes)
{
	STRV_EACH(assignment, env) {
		SCOPED(str) char *name = env_name(assignment);
		const char *value = strchr(assignment, '=');

		if (!value++ || names_users_own_folder(name))
			continue;
		SCOPED(str) char *moved = relocate_value(source, value, is_built && !is_search_path(name));

		if (!str_equal(moved, value))
			env_set(changes, name, moved);
	}
}
