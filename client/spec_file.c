#include "client/spec_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/screen.h"
#include "client/spec_paths.h"
#include "common/fs.h"
#include "common/textfile.h"
#include "proto/conditions.h"
#include "proto/limits.h"
#include "proto/spec_text.h"

#define PROJECT_FILES "campaign.yaml|campaign.yml"

enum { MOST_LINES_OF_AN_OPTION = 8 };

/* Sets *path to the nearest campaign.yaml from `dir` up to the root of its repository, if there is one. */
static int find_project_file(const char *dir, char **path, struct err *e)
{
	SCOPED(str) char *folder = realpath(dir, NULL);
	SCOPED(str) char *root = folder ? checkout_of(folder) : NULL;

	for (; folder; str_assign_owned(&folder, path_absolute(folder, ".."))) {
		PIECE_EACH(name, PROJECT_FILES, "|") {
			SCOPED(str) char *candidate = path_absolute(folder, name);

			if (lstat(candidate, &(struct stat){ 0 }) < 0)
				continue;
			if (*path)
				return err_input(e, "%s has both campaign.yaml and campaign.yml: keep one", folder);
			str_assign(path, candidate);
		}
		if (*path || str_equal(folder, root))
			break;
	}
	return 0;
}

/*
 * The file can name commands, and nobody has asked for it, so it has to be the user's own. So has a link to it. The
 * owner is taken from the open file, since in a shared folder the name may have been given to another by then.
 */
static int read_own_file(const char *path, struct buf *text, struct err *e)
{
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	int failure = errno;
	struct stat link, file;

	if (lstat(path, &link) < 0 || fd < 0 || fstat(fd, &file) < 0)
		return err_input(e, "cannot read %s: %s; --no-spec runs without it", path,
				 strerror(fd < 0 ? failure : errno));
	uid_t owner = link.st_uid == geteuid() ? file.st_uid : link.st_uid;

	if (owner != geteuid())
		return err_input(
			e,
			"%s is owned by another user (uid %u; you are %u), and could run commands as you. If you trust "
			"it, as in a container with a mounted checkout, name it with --spec %s; --no-spec runs without it",
			path, owner, geteuid(), path);
	if (!S_ISREG(file.st_mode))
		return err_input(e, "cannot read %s: it is not a file; --no-spec runs without it", path);
	if (fd_read_all(fd, MAX_JSON_FILE_BYTES, text))
		return text_decode(text, path, e);
	if (errno == EFBIG)
		return err_input(e, "%s is larger than the limit of %d MiB", path, MAX_JSON_FILE_BYTES >> 20);
	return err_input(e, "cannot read %s: %s", path, strerror(errno));
}

/* Leaves call->spec_name NULL if there is no file to read. */
static int read_spec(struct invocation *call, const char *cwd, struct spec_text *spec, struct err *e)
{
	const char *named = option_text(call->local, OPT_spec), *profile = option_text(call->local, OPT_profile);
	const char *dir = str_or(option_text(call->params, OPT_dir), cwd);
	SCOPED(buf) struct buf text = { 0 };

	if (named)
		call->spec_name = strv_contains(&call->spooled, named) ? xstrdup("stdin") : path_absolute(cwd, named);
	else if (find_project_file(dir, &call->spec_name, e) < 0)
		return -1;
	if (!call->spec_name && profile)
		return err_input(e, "--profile %s: there is no campaign.yaml in %s, or above it in a git repository",
				 profile, dir);
	if (!call->spec_name)
		return 0;
	if ((named ? textfile_read(named, MAX_JSON_FILE_BYTES, &text, e) : read_own_file(call->spec_name, &text, e)) <
		    0 ||
	    spec_text_parse(spec, buf_str(&text), call->spec_name, e) < 0)
		return -1;
	if (profile && spec_text_use_profile(spec, profile, e) < 0)
		return err_input(e, "%s: %s", call->spec_name, e->msg);
	return 0;
}

/*
 * A link called campaign.yaml stands for its own folder, whereas a link to any other spec is followed. A spec that
 * comes through a pipe has no folder, so its paths are taken from the current one.
 */
static char *folder_of_spec(const char *name, bool is_project_file, const char *cwd)
{
	if (*name != '/')
		return xstrdup(cwd);
	SCOPED(str) char *real = is_project_file ? NULL : realpath(name, NULL);
	SCOPED(str) char *folder = path_absolute(str_or(real, name), "..");
	char *real_folder = realpath(folder, NULL);

	return real_folder ? real_folder : xstrdup(folder);
}

/* Adds the options of `weaker` to `options`. Where both have a list, its entries come first. */
static void put_under(cJSON **options, cJSON *owned_weaker)
{
	SCOPED(json) cJSON *stronger = *options;

	*options = owned_weaker;
	JSON_EACH(param, stronger) {
		if (!cJSON_IsArray(param) || !json_get(*options, param->string)) {
			json_set(*options, param->string, json_copy(param));
			continue;
		}
		JSON_EACH(entry, param)
			cJSON_AddItemToArray(json_get(*options, param->string), json_copy(entry));
	}
}

/* `submit` has all the rows of options.def that `run` has, and lacks the few options of run's own. */
static bool is_taken(const struct command *command, const struct option *option)
{
	return option->id || command_find_option(command, option->name);
}

/*
 * A spec describes the project's ordinary run. An audit takes its environment and its limits, but nothing that would
 * keep a listed test from running, end the audit at a failure, or pass the audit off as that run.
 */
static bool is_ignored_in_audit(const struct command *command, const struct option *option, bool has_list)
{
	static const char of_run[] = "retries|repeat|stop-on-failure|max-adjacent-aborts|max-adjacent-timeouts|shard|"
				     "junit|export|progress-issue|diagnose|vary|switches|budget";
	static const char of_choice[] =
		"paths|input-files|all-tests|regex|from-file|rerun-failed|rerun-include-timeouts|"
		"exclude|exclude-file|disabled-tests";

	return is_choice(of_run, option->name) || (has_list && is_choice(of_choice, option->name)) ||
	       (!(option->flags & UNNAMED) && !command_find_option(command, option->name));
}

static void drop_entries_for_audit(struct invocation *call)
{
	bool has_list = option_value(call->params, OPT_list), is_value_of_filter = false;

	ARRAY_EACH(entry, call->from_spec.items, call->from_spec.count) {
		const char *word =
			has_list && entry->option->id == OPT_pytest_args ? cJSON_GetStringValue(entry->value) : NULL;
		bool filters = word && (is_value_of_filter || str_starts_any(word, "-k|-m|--deselect|--gtest_filter="));

		is_value_of_filter = filters && !is_value_of_filter && is_choice("-k|-m|--deselect", word);
		if (filters || is_ignored_in_audit(call->command, entry->option, has_list))
			cJSON_Delete(json_steal(&entry->value));
	}
	spec_entries_override(&call->from_spec, NULL);
}

/* A spec serves many command lines, so an option that this one has no use for is dropped with a warning. */
static void drop_idle_entries(struct invocation *call, const cJSON *typed)
{
	SCOPED(json) cJSON *in_force = json_copy(typed);
	const struct option *last = NULL;
	const char *advice = NULL;

	put_under(&in_force, spec_entries_to_params(&call->from_spec));
	ARRAY_EACH(entry, call->from_spec.items, call->from_spec.count)
		if (!is_taken(call->command, entry->option))
			json_remove(in_force, option_key(entry->option).text);
	ARRAY_EACH(entry, call->from_spec.items, call->from_spec.count) {
		struct param_key key = option_key(entry->option);

		if (entry->option != last) {
			advice = is_taken(call->command, entry->option)
					 ? conditions_why_idle(call->command->name, key.text, in_force)
					 : "it is for 'campaign run'";
			if (advice)
				tell("warning: %s:%d: \"%s\" does nothing: %s", call->spec_name, entry->line,
				     entry->option->name, advice);
		}
		last = entry->option;
		if (advice)
			cJSON_Delete(json_steal(&entry->value));
	}
	spec_entries_override(&call->from_spec, NULL);
}

/* Tells the daemon which options came from the file, and from which of its lines, since it records their origins. */
static void add_origins(cJSON *params, const struct spec_entries *entries, const char *name, const cJSON *typed)
{
	cJSON *lines = json_array_at(params, KEY_OF(OPT_spec_lines));

	OPTION_EACH(option, 0) {
		int count = 0, last_line = 0;

		ARRAY_EACH(entry, entries->items, entries->count) {
			/* The daemon turns input-files into paths. */
			enum option_id id = entry->option->id == OPT_input_files ? OPT_paths : entry->option->id;

			if (id != option->id || entry->line == last_line || count++ > MOST_LINES_OF_AN_OPTION)
				continue;
			last_line = entry->line;
			if (count <= MOST_LINES_OF_AN_OPTION)
				json_push_format(lines, "%s=%s:%d", KEY_OF(id), name, entry->line);
			else
				json_push_format(lines, "%s=...", KEY_OF(id));
		}
		if (count)
			json_push_str(json_array_at(params, "from_spec"), KEY_OF(option->id));
		if (count && option_value(typed, option->id))
			json_push_format(lines, "%s=command line", KEY_OF(option->id));
	}
}

/* Gives each of the file's options to the daemon, or to the client if that acts on it. */
static void add_options(struct invocation *call)
{
	cJSON *params = spec_entries_to_params(&call->from_spec), *local = cJSON_CreateObject();

	COMMAND_OPTION_EACH(option, call->command)
		if (option->local && json_get(params, option_key(option).text))
			json_set(local, option_key(option).text,
				 cJSON_DetachItemFromObjectCaseSensitive(params, option_key(option).text));
	put_under(&call->params, params);
	put_under(&call->local, local);
}

int spec_file_apply(struct invocation *call, const char *cwd, struct err *e)
{
	SCOPED(spec_text) struct spec_text spec = { 0 };
	const char *profile = option_text(call->local, OPT_profile);

	if (!command_find_option(call->command, "spec") || option_value(call->params, OPT_no_spec))
		return 0;
	if (read_spec(call, str_or(cwd, "."), &spec, e) < 0)
		return -1;
	if (!call->spec_name)
		return 0;
	tell("using %s%s%s", call->spec_name, profile ? " with the profile " : "", str_or(profile, ""));
	bool is_project_file = is_choice(PROJECT_FILES, basename(call->spec_name));
	SCOPED(str) char *folder = folder_of_spec(call->spec_name, is_project_file, str_or(cwd, "/"));
	struct spec_place place = { .name = call->spec_name, .folder = folder, .is_project_file = is_project_file };
	SCOPED(str) char *dir = spec_paths_resolve(&spec.common, &place, call->params, str_or(cwd, "/"));
	SCOPED(str) char *short_name =
		*call->spec_name == '/' ? path_from(dir, call->spec_name) : xstrdup(call->spec_name);
	SCOPED(json) cJSON *typed = json_copy(call->params);

	json_merge(typed, call->local);
	call->from_spec = spec.common;
	spec.common = (struct spec_entries){ 0 };
	spec_entries_override(&call->from_spec, typed);
	if (str_equal(call->command->name, "audit"))
		drop_entries_for_audit(call);
	drop_idle_entries(call, typed);
	add_options(call);
	add_origins(call->params, &call->from_spec, short_name, typed);
	return 0;
}

/* Whether the message has `text` as a whole: in quotes, or if it is a path also between blanks and punctuation. */
static bool quotes(const char *message, const char *text)
{
	const char *before = strchr(text, '/') ? "' " : "'", *after = strchr(text, '/') ? "' :," : "'";

	for (const char *at = message; *text && (at = strstr(at, text)); at++)
		if ((at == message || strchr(before, at[-1])) && strchr(after, at[strlen(text)]))
			return true;
	return false;
}

/* Returns 2 if the message has the entry's value, 1 if it only begins with its option, and otherwise 0. */
static int how_surely_about(const char *message, const struct spec_entry *entry, const cJSON *params)
{
	const char *text = cJSON_GetStringValue(entry->value), *name = entry->option->name;
	bool names_it = str_starts(message, FORMATTED("--%s:", name)) || str_starts(message, FORMATTED("--%s ", name));

	/* Many messages mention the folder, and are about something else. */
	if (!names_it && (str_starts(message, "--") || entry->option->id == OPT_dir))
		return 0;
	SCOPED(str) char *file = text && entry->option->type == ARG_TESTS ? xstrndup(text, strcspn(text, ":")) : NULL;

	if (text && quotes(message, str_or(file, text)))
		return 2;
	/* In a longer list it could be any entry, or one from the command line. */
	return names_it && (!entry->option->many || !json_first(option_value(params, entry->option->id))->next);
}

void spec_file_locate_error(const struct invocation *call, struct err *e)
{
	int best = 0, line = 0;

	ARRAY_EACH(entry, call->from_spec.items, call->from_spec.count) {
		int sureness = e->kind == ERR_INPUT ? how_surely_about(e->msg, entry, call->params) : 0;

		line = sureness > best ? entry->line : line;
		best = sureness > best ? sureness : best;
	}
	if (best)
		err_format(e, ERR_INPUT, "%s:%d: %s", call->spec_name, line, e->msg);
}

struct strv spec_file_profiles(const char *dir)
{
	SCOPED(str) char *path = NULL;
	SCOPED(buf) struct buf text = { 0 };
	SCOPED(spec_text) struct spec_text spec = { 0 };
	struct strv names = { 0 };

	if (find_project_file(dir, &path, IGNORE_ERROR) == 0 && path && read_own_file(path, &text, IGNORE_ERROR) == 0 &&
	    spec_text_parse(&spec, buf_str(&text), path, IGNORE_ERROR) == 0)
		ARRAY_EACH(profile, spec.profiles, spec.profile_count)
			strv_push(&names, profile->name);
	return names;
}
