/* complete.c - shell completion. The bash and zsh scripts only pass the words here and show what comes back. */
#include "client/args.h"
#include "client/daemon.h"
#include "client/help.h"
#include "client/spec_file.h"

static void offer(const char *typed, const char *candidate)
{
	if (str_starts(candidate, typed))
		puts(candidate);
}

/* Pressing Tab never starts a daemon. */
static void offer_campaigns(const char *typed)
{
	SCOPED(json) cJSON *params = json_parse("{\"no_sizes\": true}");
	SCOPED(json) cJSON *campaigns = daemon_is_running() ? daemon_call("list", params, &(struct err){ 0 }) : NULL;

	JSON_EACH(campaign, campaigns) {
		SCOPED(str) char *id = xasprintf("%ld", json_int(campaign, "id", 0));

		offer(typed, id);
		offer(typed, json_str(campaign, "name"));
	}
}

static void offer_profiles(const char *typed)
{
	SCOPED(strv) struct strv names = spec_file_profiles(".");

	STRV_EACH(name, &names)
		offer(typed, name);
}

static void offer_values(const struct option *option, const char *typed)
{
	SCOPED(strv) struct strv choices = { 0 };

	strv_split(&choices, option->choices, "|");
	STRV_EACH(choice, &choices)
		offer(typed, choice);
	/* zsh's script shows either files or words, so "ID|FILE" is taken for a file once it looks like a path. */
	bool looks_like_file = option->or_file && strpbrk(typed, "./");

	if (option->type == ARG_CAMPAIGN && !looks_like_file)
		offer_campaigns(typed);
	else if (option->id == OPT_profile)
		offer_profiles(typed);
	else if (option->id == OPT_dir)
		puts(":folders");
	else if (looks_like_file || option->type == ARG_PATH || option->type == ARG_INPUT ||
		 option->type == ARG_TESTS || option->flags & NAMES_PROGRAM)
		puts(":files");
}

/* The option whose value must come next after this word, if any. "--jobs=4" and "-j4" already have theirs. */
static const struct option *option_awaiting_value(const struct command *command, const char *word)
{
	if (word[0] != '-' || !word[1] || (word[1] == '-' ? strchr(word, '=') != NULL : word[2]))
		return NULL;
	const struct option *option = args_find_option(command, word);

	return option && option->value ? option : NULL;
}

void complete_print(char **words)
{
	const struct command *command = words[0] && words[1] ? command_find(words[0]) : NULL;

	if (words[0] && !words[1] && *words[0] == '-')
		offer_values(&(struct option){ .choices = "--help|--help-all|--version" }, words[0]);
	if (words[0] && (!words[1] || str_equal(words[0], "help")))
		for (const struct command *each = COMMANDS; each->name; each++)
			offer(words[1] ? words[1] : words[0], each->name);
	if (!command)
		return;
	const struct option *argument = command->arguments, *option = NULL;

	for (words++; words[1]; words++) {
		if (!option && **words != '-' && argument && argument->name && !argument->many)
			argument++;
		option = option ? NULL : option_awaiting_value(command, *words);
	}
	if (option || (**words != '-' && argument && argument->name)) {
		offer_values(option ? option : argument, *words);
		return;
	}
	COMMAND_OPTION_EACH(each, command) {
		SCOPED(str) char *word = xasprintf("--%s", each->name);

		if (command_shows(command, each))
			offer(*words, word);
	}
}
