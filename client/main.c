/* main.c - `campaign`, the client. It parses a command, sends it to the daemon and prints the reply. */
#include <locale.h>

#include "client/actions.h"
#include "client/help.h"
#include "client/screen.h"
#include "client/spec_file.h"
#include "proto/version.h"

#define HELP_ALL "--help-all|--help_all"
#define ANY_HELP "--help|-h|" HELP_ALL

static int unknown_command(const char *name)
{
	struct suggestion suggestion = { .word = name };

	for (const struct command *command = COMMANDS; command->name; command++)
		suggestion_offer(&suggestion, command->name);
	if (suggestion.best)
		tell("there is no command '%s'. Did you mean '%s'?", name, suggestion.best);
	else
		tell("there is no command '%s': 'campaign --help-all' lists them%s", name,
		     *name == '-' ? ", and options come after the command" : "");
	return ERR_INPUT;
}

static int run_command(const char *name, char **words)
{
	const struct command *command = command_find(name);
	SCOPED(invocation) struct invocation call = { 0 };
	struct err e = { .kind = ERR_SYSTEM };

	if (!command)
		return unknown_command(name);
	/* Help comes first, so that it is shown even if the rest of the line is wrong. */
	for (char **word = words; *word && !str_equal(*word, "--"); word++) {
		if (is_choice(ANY_HELP, *word)) {
			help_command(command, is_choice(HELP_ALL, *word));
			return 0;
		}
	}
	int code = args_parse(&call, command, words, &e) < 0 ? -1 : action_perform(&call, &e);

	if (code >= 0)
		return code;
	spec_file_locate_error(&call, &e);
	tell("%s", e.msg);
	return e.kind;
}

int main(int argc, char **argv)
{
	char *first = argc > 1 && !str_equal(argv[1], "help") ? argv[1] : "--help";

	json_init();
	setlocale(LC_CTYPE, "C.UTF-8"); /* wcwidth() needs it to measure characters. */
	if (is_choice(ANY_HELP, first) && argc > 2)
		return run_command(argv[2], (char *[]){ first, NULL });
	if (is_choice(ANY_HELP, first))
		help_overview(is_choice(HELP_ALL, first));
	else if (is_choice("--version|-V|version", first))
		puts("campaign " CAMPAIGN_VERSION);
	else if (str_equal(first, "--manual"))
		help_manual();
	else if (str_equal(first, "--complete"))
		complete_print(argv + 2);
	else
		return run_command(first, argv + 2);
	return argc > 1 ? 0 : ERR_INPUT;
}
