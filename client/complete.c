/* Shell completion. The bash and zsh scripts only pass the words here and show what comes back. */
#include <stdio.h>

#include "client/daemon.h"
#include "client/help.h"
#include "common/text.h"

static void offer(const char *typed, const char *prefix, const char *candidate)
{
	SCOPED(str) char *whole = xasprintf("%s%s", prefix, candidate);

	if (str_starts(whole, typed))
		puts(whole);
}

/* Pressing Tab never starts a daemon. */
static void offer_campaigns(const char *typed)
{
	SCOPED(json) cJSON *params = json_parse("{\"no_sizes\": true}");
	struct err ignored;
	SCOPED(json) cJSON *campaigns = daemon_is_running() ? daemon_call("list", params, &ignored) : NULL;

	JSON_EACH(campaign, campaigns) {
		SCOPED(str) char *id = xasprintf("%ld", json_int(campaign, "id", 0));

		offer(typed, "", id);
		if (json_str(campaign, "name"))
			offer(typed, "", json_str(campaign, "name"));
	}
}

static void offer_values(const struct option *option, const char *typed)
{
	SCOPED(strv) struct strv choices = { 0 };

	strv_split(&choices, option->choices, "|");
	STRV_EACH(choice, &choices)
		offer(typed, "", choice);
	if (option->type == ARG_CAMPAIGN)
		offer_campaigns(typed);
	else if (option->id == OPT_dir)
		puts(":folders");
	else if (option->type == ARG_PATH || option->type == ARG_INPUT || option->type == ARG_TESTS ||
		 option->flags & NAMES_PROGRAM)
		puts(":files");
}

static const struct option *option_with_value(const struct command *command, const char *word)
{
	const struct option *option;

	for (int position = 0; *word == '-' && (option = command_next_option(command, &position));)
		if (option->value && (word[1] == '-' ? option == command_find_option(command, word + 2)
						     : word[1] && word[1] == option->letter && !word[2]))
			return option;
	return NULL;
}

void complete_print(char **words)
{
	const struct command *command = words[0] && words[1] ? command_find(words[0]) : NULL;
	const struct option *argument = command ? command->arguments : NULL, *option = NULL;

	for (const struct command *each = COMMANDS;
	     words[0] && (!words[1] || str_equal(words[0], "help")) && each->name; each++)
		offer(words[words[1] != NULL], "", each->name);
	if (!command)
		return;
	for (words++; words[1]; words++) {
		if (!option && **words != '-' && argument && argument->name)
			argument += !argument->many;
		option = option ? NULL : option_with_value(command, *words);
	}
	if (option) {
		offer_values(option, *words);
	} else if (**words == '-' || !argument || !argument->name) {
		for (int position = 0; (option = command_next_option(command, &position));)
			if (option->type != ARG_RETIRED)
				offer(*words, "--", option->name);
	} else {
		offer_values(argument, *words);
	}
}
