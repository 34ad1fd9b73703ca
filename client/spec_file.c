#include "client/spec_file.h"

#include <sys/stat.h>

#include "client/screen.h"
#include "common/fs.h"
#include "common/textfile.h"
#include "proto/conditions.h"
#include "proto/jsonfile.h"
#include "proto/limits.h"
#include "proto/params.h"

static const char DIR_MARK[] = "${dir}";

/* It frees `text`. */
static void replace_text(cJSON *value, char *text)
{
	cJSON_SetValuestring(value, text);
	free(text);
}

/* The command line wins, except that its variables and exclusions come on top of the file's. */
static void merge_over(cJSON *spec, const cJSON *params)
{
	JSON_EACH(param, params) {
		if (!(option_of_key(param->string)->flags & APPENDS_TO_FILE)) {
			json_set(spec, param->string, json_copy(param));
			continue;
		}
		JSON_EACH(entry, param)
			cJSON_AddItemToArray(json_array_at(spec, param->string), json_copy(entry));
	}
}

/* A spec may give "env" as an object, in which null unsets a variable. This turns it into the usual lists. */
static void accept_env_object(cJSON *spec)
{
	SCOPED(json) cJSON *variables = cJSON_IsObject(option_value(spec, OPT_env))
						? cJSON_DetachItemFromObjectCaseSensitive(spec, KEY_OF(OPT_env))
						: NULL;

	JSON_EACH(variable, variables) {
		SCOPED(str) char *printed = json_text(variable);
		SCOPED(str) char *assignment = xasprintf("%s=%s", variable->string,
							 cJSON_IsString(variable) ? variable->valuestring : printed);

		json_push_str(json_array_at(spec, KEY_OF(cJSON_IsNull(variable) ? OPT_unset : OPT_env)),
			      cJSON_IsNull(variable) ? variable->string : assignment);
	}
}

static void expand_dir_marks(cJSON *value, const char *dir)
{
	struct buf text = { 0 };
	const char *at = value->valuestring;

	for (const char *mark; (mark = strstr(at, DIR_MARK)); at = mark + strlen(DIR_MARK))
		buf_printf(&text, "%.*s%s", (int)(mark - at), at, dir);
	buf_puts(&text, at);
	replace_text(value, buf_take(&text));
}

/* A spec without a dir is for the current folder, unless the tests that it names are in its own folder. */
static bool names_tests_in(const cJSON *spec, const char *folder)
{
	const cJSON *tests = option_value(spec, option_value(spec, OPT_gtest) ? OPT_gtest : OPT_paths);
	const char *first = cJSON_GetStringValue(cJSON_IsArray(tests) ? tests->child : tests);

	if (!folder || !first || *first == '/')
		return false;
	SCOPED(str) char *file = xstrndup(first, strcspn(first, ":"));
	SCOPED(str) char *path = path_absolute(folder, file);

	return fs_exists(path);
}

/* Resolves what params_normalize does not know to be a path. The dir of the command line wins over the spec's. */
static void resolve_paths(cJSON *spec, const char *folder, const char *chosen_dir, const char *cwd)
{
	if (!option_value(spec, OPT_dir) && names_tests_in(spec, folder))
		option_put(spec, OPT_dir, cJSON_CreateString(folder));
	SCOPED(str) char *own_dir =
		option_text(spec, OPT_dir) ? path_absolute(str_or(folder, "/"), option_text(spec, OPT_dir)) : NULL;
	const char *dir = str_or(chosen_dir, str_or(own_dir, str_or(cwd, ".")));
	cJSON *python = option_value(spec, OPT_python);

	JSON_EACH(param, spec)
		VALUE_EACH(value, param)
			if (cJSON_IsString(value))
				expand_dir_marks(value, dir);
	if (folder && cJSON_IsString(python) && strchr(python->valuestring, '/'))
		replace_text(python, path_absolute(folder, python->valuestring));
}

/*
 * Tells the daemon which options came from the file, since it records each one's origin. A spec serves many command
 * lines, so an option that this one has no use for is dropped with a warning, and not refused.
 */
static void mark_options_from_file(struct invocation *call, const cJSON *typed, const char *path)
{
	SCOPED(json) cJSON *in_force = json_copy(call->params);

	JSON_EACH(param, in_force) {
		const char *advice = conditions_why_idle(call->command->name, param->string, in_force);

		if (json_get(typed, param->string))
			continue;
		if (advice) {
			tell("warning: \"%s\" in %s does nothing: %s", param->string, path, advice);
			json_remove(call->params, param->string);
		} else if (option_of_key(param->string)->id) {
			json_push_str(json_array_at(call->params, "from_spec"), param->string);
		}
	}
}

int spec_file_apply(struct invocation *call, const char *cwd, struct err *e)
{
	const char *path = option_text(call->local, OPT_spec);

	if (!path)
		return 0;
	/* A spec that comes through a pipe has no folder, so its paths are taken from the current one. */
	SCOPED(str) char *real = strv_contains(&call->spooled, path) ? NULL : realpath(path, NULL);
	SCOPED(str) char *folder = real ? path_absolute(real, "..") : xstrdup(cwd);
	SCOPED(buf) struct buf text = { 0 };
	SCOPED(json) cJSON *given = textfile_read(path, MAX_JSON_FILE_BYTES, &text, e) < 0
					    ? NULL
					    : json_parse_file(buf_str(&text), path, e);

	if (!given)
		return -1;
	accept_env_object(given);
	resolve_paths(given, folder, option_text(call->params, OPT_dir), cwd);
	cJSON *spec = params_normalize(call->command, given, folder, e);

	if (!spec)
		return err_input(e, "%s: %s", path, e->msg);
	SCOPED(json) cJSON *typed = json_steal(&call->params);

	merge_over(spec, typed);
	call->params = spec;
	mark_options_from_file(call, typed, path);
	return 0;
}

/* The folder that a clone copies: the git checkout that holds `dir`, or else `dir` itself. */
static char *checkout_of(const char *dir)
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

/* Returns `path` relative to `folder`. Both are absolute. */
static char *path_from(const char *folder, const char *path)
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

/*
 * The daemon has resolved the links in the project's folder, so a file that was named through one has to be compared
 * in the same way. Its last part stays as it is, since the interpreter of a virtual environment is a link.
 */
static char *with_real_folder(const char *path)
{
	SCOPED(str) char *folder = path_absolute(path, "..");
	SCOPED(str) char *real = realpath(folder, NULL);

	return real ? path_absolute(real, strrchr(path, '/') + 1) : xstrdup(path);
}

static void make_relative(cJSON *value, const char *checkout, const char *folder, bool is_program)
{
	SCOPED(str) char *path = path_inside(checkout, value->valuestring) ? xstrdup(value->valuestring)
									   : with_real_folder(value->valuestring);

	if (!path_inside(checkout, path))
		return;
	SCOPED(str) char *relative = path_from(folder, path);

	/* A program's name without a slash would be looked for on the PATH. */
	replace_text(value, xasprintf("%s%s", is_program && !strchr(relative, '/') ? "./" : "", relative));
}

static bool can_be_in_a_name(char c)
{
	return isalnum((unsigned char)c) || c & 0x80 || (c && strchr("._-+~", c));
}

static bool begins_with_folder(const char *text, const char *folder)
{
	return str_starts(text, folder) && !can_be_in_a_name(text[strlen(folder)]);
}

/* Writes the project's folder as ${dir}. Otherwise a PYTHONPATH or --rootdir would make other clones test this one. */
static void add_dir_marks(cJSON *value, const char *checkout, const char *dir)
{
	SCOPED(str) char *upwards = path_from(dir, checkout);
	struct buf text = { 0 };

	for (const char *start = value->valuestring, *at = start; *at;) {
		/* The second case is a path that is joined to a short option, as in -I/path. */
		bool may_begin = at == start || !can_be_in_a_name(at[-1]) ||
				 (at - start >= 2 && at[-2] == '-' && (at - start == 2 || strchr(" =", at[-3])));

		if (may_begin && begins_with_folder(at, dir)) {
			buf_puts(&text, DIR_MARK);
			at += strlen(dir);
		} else if (may_begin && begins_with_folder(at, checkout)) {
			buf_printf(&text, "%s/%s", DIR_MARK, upwards);
			at += strlen(checkout);
		} else {
			buf_putc(&text, *at++);
		}
	}
	replace_text(value, buf_take(&text));
}

static void rewrite_paths(cJSON *spec, const char *dir, const char *checkout, const char *folder)
{
	JSON_EACH(param, spec) {
		const struct option *option = option_of_key(param->string);
		bool is_program = option->flags & NAMES_PROGRAM, is_test = option->type == ARG_TESTS;
		bool is_path = is_program ||
			       ((option->type == ARG_PATH || option->type == ARG_INPUT) && !(option->flags & UNNAMED));

		VALUE_EACH(value, param) {
			if (!cJSON_IsString(value) || option->type == ARG_REGEX)
				continue;
			if (is_path && *value->valuestring == '/')
				make_relative(value, checkout, folder, is_program);
			else if (is_test && *value->valuestring == '/' && path_inside(dir, value->valuestring))
				replace_text(value, path_from(dir, value->valuestring));
			else
				add_dir_marks(value, checkout, dir);
		}
	}
}

/* The folder of the file that `out` writes to; NULL for a terminal or a pipe. */
static char *folder_of_output(FILE *out)
{
	SCOPED(str) char *link = xasprintf("/proc/self/fd/%d", fileno(out));
	SCOPED(str) char *path = realpath(link, NULL);
	struct stat info;

	return path && stat(path, &info) == 0 && S_ISREG(info.st_mode) ? path_absolute(path, "..") : NULL;
}

void spec_file_make_portable(cJSON *spec, FILE *out)
{
	SCOPED(str) char *dir = xstrdup(option_text(spec, OPT_dir));

	if (!dir || *dir != '/' || !dir[1])
		return;
	SCOPED(str) char *checkout = checkout_of(dir);
	SCOPED(str) char *folder = folder_of_output(out);

	if (!folder)
		tell("its paths are right only if you save it in %s; to save it elsewhere, use --output FILE", dir);
	/* A spec above the project's folder moves with it, as one beside a build folder does. */
	if (!folder || path_inside(checkout, folder) || path_inside(folder, checkout))
		rewrite_paths(spec, dir, checkout, folder ? folder : dir);
	else
		tell("the file is outside %s, so its paths are absolute; save it inside to share it", checkout);
}
