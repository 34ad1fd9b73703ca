#include "daemon/report/local_paths.h"

#include "common/fs.h"
#include "daemon/loop/masking.h"

/* These find what the settings of no run name. They are applied after the folders. */
static const char *const PATTERNS[][2] = {
	{ "(?<![^\\s\"'(=:,\\[`\\x01])(?:\\.\\./)*/?(?:[^\\s\"'(=:,\\[`/\\x01]+/)+?(?:site|dist)-packages/",
	  "<site-packages>/" },
	{ "(?:<tmp>|(?:/var)?/tmp)/campaign-\\w+-\\d+", "<tmp>" },
	/* A home in a test's parameters that is not ours is part of its id, without which the test is not found. */
	{ "::\\w++\\[[^\\]\\n]{0,1000}+\\](*SKIP)(*FAIL)|(?<![\\w>])/home/[\\w.@-]+", "~" },
	{ "(?<=pytest-of-|/torchinductor_)[\\w.-]+(?=/)", "user" },
};

bool path_is_of_system(const char *path)
{
	PIECE_EACH(folder, "/usr|/bin|/sbin|/lib|/lib64|/etc|/dev|/proc|/sys", "|")
		if (path_inside(folder, path))
			return true;
	return str_starts(path, "/opt/rocm") || is_choice("/|/tmp|/var/tmp", path);
}

static int longest_first(const void *a, const void *b)
{
	const struct local_folder *left = a, *right = b;

	return COMPARE(strlen(right->path), strlen(left->path));
}

static void add_spelling(struct local_paths *paths, const char *path, const char *shown)
{
	if (!path || str_equal(path, "/") || (path_is_of_system(path) && !is_choice(".|~", shown)))
		return;
	ARRAY_EACH(folder, paths->folders, paths->count)
		if (str_equal(folder->path, path))
			return;
	*ARRAY_PUSH(paths->folders, paths->count) =
		(struct local_folder){ .path = xstrdup(path), .shown = xstrdup(shown) };
}

/* A program may print a path as it was given, or with its symbolic links resolved. */
static void add_folder(struct local_paths *paths, const char *path, const char *shown)
{
	SCOPED(str) char *plain = str_starts(path, "/") ? path_absolute("/", path) : NULL;
	SCOPED(str) char *real = plain ? realpath(plain, NULL) : NULL;

	add_spelling(paths, plain, shown);
	add_spelling(paths, real, shown);
}

/* What is inside the project is already relative, and says more that way than under a name. */
static void add_outside(struct local_paths *paths, const char *dir, const char *path, const char *shown)
{
	if (path && !(dir && path_inside(dir, path)))
		add_folder(paths, path, shown);
}

static void add_variables(struct local_paths *paths, const char *dir, const struct strv *variables)
{
	STRV_EACH(assignment, variables) {
		SCOPED(str) char *name = env_name(assignment);

		PIECE_EACH(path, assignment + strlen(name), "=:")
			add_outside(paths, dir, path, FORMATTED("<%s>", name));
	}
}

void local_paths_add_run(struct local_paths *paths, const struct repro_source *run, const char *state_folder)
{
	const cJSON *fingerprint = run->build.probe.fingerprint;
	const char *dir = run->build.dir;
	SCOPED(str) char *prefix =
		str_starts(run->build.python, "/") ? path_absolute(run->build.python, "../..") : NULL;

	for (size_t i = 0; i < ARRAY_LEN(PATTERNS); i++)
		if (!paths->patterns[i])
			paths->patterns[i] = regex_of(PATTERNS[i][0]);
	add_folder(paths, dir, ".");
	add_folder(paths, state_folder, "<state>");
	add_folder(paths, run->user_home, "~");
	add_folder(paths, getenv("HOME"), "~");
	add_folder(paths, run->temporary, "<tmp>");
	add_outside(paths, dir, prefix, "<python>");
	add_outside(paths, dir, json_str(json_get(fingerprint, "torch"), "path"), "torch");
	add_outside(paths, dir, json_str(json_get(fingerprint, "triton"), "path"), "triton");
	STRV_EACH(program, &run->spec.gtest)
		add_outside(paths, dir, program, strrchr(program, '/') ? strrchr(program, '/') + 1 : program);
	add_variables(paths, dir, &run->shell);
	add_variables(paths, dir, &run->spec.env);
	ARRAY_SORT(paths->folders, paths->count, longest_first);
}

void local_paths_drop(struct local_paths *paths)
{
	ARRAY_EACH(folder, paths->folders, paths->count) {
		free(folder->path);
		free(folder->shown);
	}
	free(paths->folders);
	for (size_t i = 0; i < ARRAY_LEN(paths->patterns); i++)
		regex_drop(&paths->patterns[i]);
}

static bool is_in_name(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '-';
}

/* A short path such as /root may be the end of another. A longer one is ours even in -I/path. */
static const struct local_folder *folder_at(const struct local_paths *paths, const char *text, const char *at)
{
	ARRAY_EACH(folder, paths->folders, paths->count)
		if (str_starts(at, folder->path) && !is_in_name(at[strlen(folder->path)]) &&
		    (at == text || !is_in_name(at[-1]) || strchr(folder->path + 1, '/')))
			return folder;
	return NULL;
}

static struct buf with_folders_named(const struct local_paths *paths, const char *text)
{
	struct buf out = { 0 };

	for (const char *at = text; *at;) {
		const struct local_folder *folder = *at == '/' ? folder_at(paths, text, at) : NULL;

		if (!folder) {
			buf_putc(&out, *at++);
			continue;
		}
		buf_puts(&out, folder->shown);
		at += strlen(folder->path);
	}
	return out;
}

char *local_paths_hidden(const struct local_paths *paths, const char *text)
{
	SCOPED(str) char *masked = masked_copy(str_or(text, ""));
	struct buf out = with_folders_named(paths, masked);

	for (size_t i = 0; i < ARRAY_LEN(PATTERNS); i++)
		regex_replace(paths->patterns[i], &out, PATTERNS[i][1]);
	return buf_take(&out);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
void local_paths_hide_in(const struct local_paths *paths, cJSON *tree)
{
	SCOPED(str) char *hidden = cJSON_IsString(tree) ? local_paths_hidden(paths, tree->valuestring) : NULL;

	if (hidden)
		cJSON_SetValuestring(tree, hidden);
	JSON_EACH(child, tree)
		local_paths_hide_in(paths, child);
}
