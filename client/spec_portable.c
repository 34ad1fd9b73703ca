/* spec_portable.c - rewrites the paths that `campaign spec` prints, so that the file works in any clone. */
#include <sys/stat.h>

#include "client/screen.h"
#include "client/spec_file.h"
#include "client/spec_paths.h"
#include "common/fs.h"
#include "proto/params.h"

/* It frees `text`. */
static void replace_text(cJSON *value, char *text)
{
	cJSON_SetValuestring(value, text);
	free(text);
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
