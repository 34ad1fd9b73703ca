#include "client/args.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/spec_file.h"
#include "common/fs.h"
#include "common/inherited.h"
#include "proto/conditions.h"
#include "proto/limits.h"
#include "proto/params.h"

void invocation_drop(struct invocation *call)
{
	STRV_EACH(path, &call->spooled)
		unlink(path);
	strv_drop(&call->spooled);
	cJSON_Delete(call->params);
	cJSON_Delete(call->local);
	free(call->spec_name);
	spec_entries_drop(&call->from_spec);
}

/* The daemon cannot open our stdin, or the pipe of a process substitution, so it gets a copy. */
static const char *spool_if_piped(struct invocation *call, const char *path, struct err *e)
{
	struct stat info;
	bool is_ours = str_equal(path, "-") || str_equal(path, "/dev/stdin") || str_starts(path, "/dev/fd/") ||
		       str_starts(path, "/proc/self/");

	if (!is_ours && (stat(path, &info) < 0 || !S_ISFIFO(info.st_mode)))
		return path;
	SCOPED(fd) int fd = str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	char *copy = xasprintf("%s/campaign-stdin-XXXXXX", str_or(getenv("TMPDIR"), "/tmp"));
	size_t limit = str_equal(call->command->name, "import") ? MAX_PIPED_BYTES : MAX_LIST_BYTES;
	SCOPED(fd) int out = mkostemp(copy, O_CLOEXEC);

	strv_push_owned(&call->spooled, copy);
	for (size_t total = 0; total <= limit;) {
		char piece[65536];
		ssize_t length = fd < 0 || out < 0 ? -1 : read(fd, piece, sizeof piece);

		if (!length)
			return copy;
		if (length < 0 || !fd_write_all(out, piece, (size_t)length)) {
			err_format(e, ERR_INPUT, "cannot read %s: %s", path, strerror(errno));
			return NULL;
		}
		total += (size_t)length;
	}
	err_format(e, ERR_INPUT, "%s is larger than the limit of %zu MiB for a pipe", path, limit >> 20);
	return NULL;
}

static int store(struct invocation *call, const struct option *option, const char *text, struct err *e)
{
	cJSON *into = option->local ? call->local : call->params;
	struct param_key key = option_key(option);
	bool may_be_file = option->type == ARG_INPUT || option->or_file;

	if (may_be_file && text && !(text = spool_if_piped(call, text, e)))
		return -1;
	if (option->many && cJSON_IsTrue(json_get(into, key.text)))
		return 0; /* It was given without a value before, which stands for all values. */
	if ((option->many || option->choices_add_up) && text)
		json_push_str(json_array_at(into, key.text), text);
	else if (text)
		json_set_str(into, key.text, text);
	else
		json_set_bool(into, key.text, true);
	return 0;
}

const struct option *args_find_option(const struct command *command, const char *word)
{
	SCOPED(str) char *name = xstrndup(word + 2, strcspn(word + 2, "="));

	COMMAND_OPTION_EACH(option, command)
		if (word[1] == '-' ? option_is_called(option, name) : option->letter == word[1])
			return option;
	return NULL;
}

/* Reads the option at **at with its values, and leaves *at on the last word that it used. */
static int parse_option(struct invocation *call, char ***at, struct err *e)
{
	const char *word = **at;
	bool is_long = word[1] == '-';
	SCOPED(str) char *name = xstrndup(word + 1 + is_long, strcspn(word + 1 + is_long, "="));
	const struct option *option = args_find_option(call->command, word);
	const char *equals = strchr(word, '='), *value = !is_long ? str_or(word + 2, NULL) : equals ? equals + 1 : NULL;

	if (!option && !is_long && !name[1])
		return err_input(e, "%s has no option %s: see 'campaign %s --help'%s", call->command->name, word,
				 call->command->name,
				 call->command->takes_pytest_args ? ", and put pytest's own arguments after --" : "");
	if (!option)
		return params_unknown_option(call->command, name, e);
	if (option->type == ARG_RETIRED)
		return err_input(e, "--%s is not needed here: %s", option->name, option->help);
	if (option->type == ARG_FLAG)
		return value ? err_input(e, "--%s takes no value, and was given '%s'", option->name, value)
			     : store(call, option, NULL, e);
	/* Until the campaign has been named, the next word is the campaign. */
	if (option->value_is_optional && !value &&
	    (!(*at)[1] || *(*at)[1] == '-' || !json_get(call->params, "campaign")))
		return store(call, option, NULL, e);
	if (!value && !(*at)[1])
		return err_input(e, "--%s needs a value: %s", option->name, option->value);
	if (store(call, option, value ? value : *++*at, e) < 0)
		return -1;
	while (option->greedy && (*at)[1] && *(*at)[1] != '-')
		if (store(call, option, *++*at, e) < 0)
			return -1;
	return 0;
}

static int parse_words(struct invocation *call, char **at, struct err *e)
{
	const struct option *argument = call->command->arguments;
	bool options_ended = false;

	for (; *at; at++) {
		if (options_ended && call->command->takes_pytest_args) {
			json_push_str(json_array_at(call->params, KEY_OF(OPT_pytest_args)), *at);
		} else if (options_ended && call->command->takes_command) {
			json_push_str(json_array_at(call->local, "command"), *at);
		} else if (!options_ended && str_equal(*at, "--")) {
			options_ended = true;
		} else if (!options_ended && **at == '-' && (*at)[1]) {
			if (parse_option(call, &at, e) < 0)
				return -1;
		} else if (!argument || !argument->name) {
			return err_input(e, "%s does not take the argument '%s': see 'campaign %s --help'",
					 call->command->name, *at, call->command->name);
		} else {
			if (store(call, argument, *at, e) < 0)
				return -1;
			argument += !argument->many;
		}
	}
	return 0;
}

/* `audit --skipped` has no LIST, so its first argument is a PATH like the others. */
static int shift_list_to_paths(cJSON *params, struct err *e)
{
	const char *word = option_text(params, OPT_list);

	if (!word || !option_value(params, OPT_skipped))
		return 0;
	if (fs_exists(word) && !fs_is_dir(word) && !str_ends(word, ".py"))
		return err_input(e, "%s is no test file: audit takes a LIST or --skipped, not both", word);
	cJSON_InsertItemInArray(json_array_at(params, KEY_OF(OPT_paths)), 0, cJSON_CreateString(word));
	json_remove(params, KEY_OF(OPT_list));
	return 0;
}

static cJSON *describe_environment(void)
{
	SCOPED(strv) struct strv env = { 0 };
	struct inherited own;

	strv_extend(&env, environ);
	inherited_take(&own);
	inherited_put(&env, &own);
	return json_from_strv(&env);
}

int args_parse(struct invocation *call, const struct command *command, char **words, struct err *e)
{
	SCOPED(str) char *cwd = getcwd(NULL, 0);

	*call = (struct invocation){ .command = command,
				     .params = cJSON_CreateObject(),
				     .local = cJSON_CreateObject() };
	if (parse_words(call, words, e) < 0 || shift_list_to_paths(call->params, e) < 0)
		return -1;
	SCOPED(json) cJSON *given = json_steal(&call->params);

	call->json = json_bool(call->local, "json");
	if (!(call->params = params_normalize(command, given, cwd, e)))
		return -1;
	SCOPED(json) cJSON *typed_local = json_copy(call->local);

	if (spec_file_apply(call, cwd, e) < 0)
		return -1;
	SCOPED(json) cJSON *in_force = json_copy(call->params);

	/* The daemon refuses options that would do nothing, but it is not sent the local ones. */
	json_merge(in_force, call->local);
	if (conditions_check(command->name, typed_local, in_force, e) < 0)
		return -1;
	/* A spec that is written to a file is meant to be committed, where its origins would soon be out of date. */
	if (command_find_option(command, "origins") && json_get(call->local, "output") &&
	    !json_get(call->params, "origins"))
		json_set_bool(call->params, "origins", false);
	if (command->takes_environment) {
		json_set(call->params, "environment", describe_environment());
		json_set_str(call->params, "cwd", cwd);
	}
	return params_check_required(command, call->params, e);
}
