#include "client/spec_paths.h"

#include "client/screen.h"
#include "common/fs.h"
#include "common/textfile.h"
#include "proto/limits.h"

enum { MOST_WORDS_TRIED = 200 };

char *checkout_of(const char *dir)
{
	char *folder = xstrdup(dir);

	for (char *end = folder + strlen(folder); end && end > folder; end = strrchr(folder, '/')) {
		*end = '\0';
		SCOPED(str) char *git = xasprintf("%s/.git", folder);

		if (fs_exists(git))
			return folder;
	}
	str_assign(&folder, dir);
	return folder;
}

char *path_from(const char *folder, const char *path)
{
	SCOPED(str) char *above = xstrdup(folder);
	struct buf relative = { 0 };

	while (!path_inside(above, path)) {
		*strrchr(above, '/') = '\0';
		buf_puts(&relative, relative.len ? "/.." : "..");
	}
	const char *rest = path_inside(above, path);

	buf_printf(&relative, "%s%s", relative.len && *rest ? "/" : "", relative.len ? rest : str_or(rest, "."));
	return buf_take(&relative);
}

static const char *entry_text(const struct spec_entry *entry)
{
	return cJSON_GetStringValue(entry->value);
}

/* With NULL the entry is left without a value, and so counts no more. It frees `text`. */
static void set_text(struct spec_entry *entry, char *text)
{
	cJSON_Delete(entry->value);
	entry->value = text ? cJSON_CreateString(text) : NULL;
	free(text);
}

static struct spec_entry *first_entry(const struct spec_entries *entries, enum option_id id)
{
	ARRAY_EACH(entry, entries->items, entries->count)
		if (entry->option->id == id && entry->value)
			return entry;
	return NULL;
}

/* No shell has seen the file's paths, so this expands a leading ~ too. */
static char *absolute(const char *folder, const char *path)
{
	const char *home = str_or(getenv("HOME"), NULL);

	if (home && (str_equal(path, "~") || str_starts(path, "~/")))
		return path_absolute(home, path + 1 + strspn(path + 1, "/"));
	return path_absolute(folder, path);
}

static char *real_or_same(const char *path)
{
	char *real = realpath(path, NULL);

	return real ? real : xstrdup(path);
}

static void expand_dir_marks(struct spec_entry *entry, const char *dir)
{
	struct buf text = { 0 };
	const char *at = entry_text(entry);

	for (const char *mark; (mark = strstr(at, DIR_MARK)); at = mark + strlen(DIR_MARK))
		buf_printf(&text, "%.*s%s", (int)(mark - at), at, dir);
	buf_puts(&text, at);
	set_text(entry, buf_take(&text));
}

/* Returns the file or folder that a test's id or path names in `folder`; NULL if it is absolute or is not there. */
static char *file_of_test(const char *folder, const char *test)
{
	SCOPED(str) char *file = xstrndup(test, strcspn(test, ":"));
	SCOPED(str) char *path = path_absolute(folder, file);

	return *file && *file != '/' && fs_exists(path) ? xstrdup(path) : NULL;
}

static void add_entry(struct spec_entries *entries, enum option_id id, const char *text, int line)
{
	*ARRAY_PUSH(entries->items, entries->count) =
		(struct spec_entry){ .option = &RUN_OPTIONS[id], .value = cJSON_CreateString(text), .line = line };
}

/* Returns the folder that the spec is for, if it says so: by its dir, or by naming tests that are in its own folder. */
static char *own_dir(struct spec_entries *entries, const struct spec_place *place)
{
	const struct spec_entry *dir = first_entry(entries, OPT_dir), *programs = first_entry(entries, OPT_gtest);
	const struct spec_entry *tests = programs ? programs : first_entry(entries, OPT_paths);

	if (dir)
		return absolute(place->folder, entry_text(dir));
	SCOPED(str) char *file = tests ? file_of_test(place->folder, entry_text(tests)) : NULL;

	if (!file)
		return NULL;
	add_entry(entries, OPT_dir, place->folder, tests->line);
	return xstrdup(place->folder);
}

/* Whether the list has a test whose file is found from `base` and not from `dir`. The daemon reads it properly later.
 */
static bool list_is_for(const char *path, const char *base, const char *dir)
{
	SCOPED(buf) struct buf text = { 0 };
	int tried = 0;

	if (textfile_read(path, MAX_LIST_BYTES, &text, IGNORE_ERROR) < 0)
		return false;
	for (char *rest = text.data, *line; tried < MOST_WORDS_TRIED && (line = text_next_line(&rest));) {
		PIECE_EACH(word, strsep(&line, "#"), ",;\t\"") {
			SCOPED(str) char *from_base = file_of_test(base, word);
			SCOPED(str) char *from_dir = file_of_test(dir, word);

			if (from_base && !from_dir &&
			    (strstr(word, "::") || strchr(word, '/') || str_ends(word, ".py")))
				return true;
			tried++;
		}
	}
	return false;
}

/* Returns the line that names a list of tests whose ids would match nothing if `dir` were tested; or 0. */
static int line_of_list_for(const struct spec_entries *entries, const char *folder, const char *base, const char *dir)
{
	ARRAY_EACH(entry, entries->items, entries->count) {
		bool is_list = entry->value && is_choice("exclude-file|from-file|baseline", entry->option->name);
		SCOPED(str) char *path = is_list ? absolute(folder, entry_text(entry)) : NULL;

		if (path && !str_equal(base, dir) && list_is_for(path, base, dir))
			return entry->line;
	}
	return 0;
}

/*
 * The ids in the project's lists begin at the folder of its campaign.yaml. So that they still match in a folder below
 * it, the project is tested, and the folder only chooses the tests. Returns whether that is the case.
 */
static bool widen_for_lists(struct spec_entries *entries, const struct spec_place *place, const cJSON *typed,
			    const char *cwd)
{
	const char *below = path_inside(place->folder, cwd);
	int line = below ? line_of_list_for(entries, place->folder, place->folder, cwd) : 0;

	if (line && !first_entry(entries, OPT_from_file) && !option_value(typed, OPT_from_file))
		add_entry(entries, OPT_paths, below, line);
	if (line)
		add_entry(entries, OPT_dir, place->folder, line);
	return line;
}

/*
 * campaign.yaml serves all folders below it, so a test that it names from `base` has to be named from `dir`. What lies
 * outside `dir` is not part of this campaign, except that a program may be anywhere.
 */
static void rebase_test(struct spec_entry *entry, const char *base, const char *dir, const char *name)
{
	const char *test = entry_text(entry), *rest = test + strcspn(test, ":");
	SCOPED(str) char *file = file_of_test(base, test);

	if (!file)
		return;
	if (path_inside(dir, file) || entry->option->id == OPT_gtest) {
		set_text(entry,
			 xasprintf("%s%s", path_inside(dir, file) ? str_or(path_inside(dir, file), ".") : file, rest));
	} else if (entry->option->id == OPT_paths && path_inside(file, dir)) {
		set_text(entry, xstrdup("."));
	} else {
		if (entry->option->id == OPT_paths)
			tell("warning: %s:%d: %s is left out, since it is outside %s", name, entry->line, test, dir);
		set_text(entry, NULL);
	}
}

/* The tests that a user types in a folder below the project's are named from there, as they would be for pytest. */
static void resolve_typed_tests(cJSON *typed, const char *cwd)
{
	JSON_EACH(param, typed) {
		if (option_of_key(param->string)->type != ARG_TESTS)
			continue;
		JSON_EACH(test, param) {
			SCOPED(str) char *file = file_of_test(cwd, test->valuestring);
			const char *rest = test->valuestring + strcspn(test->valuestring, ":");
			SCOPED(str) char *whole = file ? xasprintf("%s%s", file, rest) : NULL;

			if (whole)
				cJSON_SetValuestring(test, whole);
		}
	}
}

static bool names_file(const struct spec_entry *entry, const char *folder)
{
	const struct option *option = entry->option;

	if (option->or_file) {
		SCOPED(str) char *path = path_absolute(folder, entry_text(entry));

		/* A folder is no baseline, and may well have the name of a campaign or a series. */
		return strchr(entry_text(entry), '/') || (fs_exists(path) && !fs_is_dir(path));
	}
	if (option->flags & NAMES_PROGRAM)
		return strchr(entry_text(entry), '/');
	return option->type == ARG_PATH || option->type == ARG_INPUT;
}

char *spec_paths_resolve(struct spec_entries *entries, const struct spec_place *place, cJSON *typed, const char *cwd)
{
	SCOPED(str) char *own = own_dir(entries, place);
	const char *typed_dir = option_text(typed, OPT_dir);
	/* The tests of ctest have names, and no paths. */
	bool rebases = place->is_project_file && !option_value(typed, OPT_ctest) && !first_entry(entries, OPT_ctest);

	if (rebases && !own && !typed_dir && widen_for_lists(entries, place, typed, cwd))
		own = xstrdup(place->folder);
	char *dir = xstrdup(str_or(typed_dir, str_or(own, cwd)));
	SCOPED(str) char *real_dir = real_or_same(dir);
	SCOPED(str) char *base = real_or_same(str_or(own, place->folder));
	const char *below = path_inside(base, real_dir);
	int line = rebases && below ? line_of_list_for(entries, place->folder, base, real_dir) : 0;

	if (line)
		tell("warning: %s:%d: this list's ids begin at %s, and do not match with another --dir; to use it, give "
		     "'--dir %s %s'",
		     place->name, line, base, base, below);
	ARRAY_EACH(entry, entries->items, entries->count) {
		if (!entry_text(entry))
			continue;
		expand_dir_marks(entry, dir);
		if (names_file(entry, place->folder))
			set_text(entry, absolute(place->folder, entry_text(entry)));
		else if (entry->option->type == ARG_TESTS && rebases && !str_equal(base, real_dir))
			rebase_test(entry, base, real_dir, place->name);
	}
	if (rebases && !typed_dir && !str_equal(real_dir, cwd) && path_inside(real_dir, cwd))
		resolve_typed_tests(typed, cwd);
	return dir;
}
