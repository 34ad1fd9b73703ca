#include <locale.h>

#include "client/actions.h"
#include "client/help.h"
#include "client/screen.h"
#include "common/text.h"
#include "proto/version.h"

static int unknown_command(const char *name)
{
	struct suggestion suggestion = { .word = name };

	for (const struct command *command = COMMANDS; command->name; command++)
		suggestion_offer(&suggestion, command->name);
	if (suggestion.best)
		tell("there is no command '%s'. Did you mean '%s'?", name, suggestion.best);
	else
		tell("there is no command '%s': 'campaign --help' lists them%s", name,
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
	int code = args_parse(&call, command, words, &e);

	if (code == 0 && json_bool(call.local, "help"))
		help_command(command);
	else if (code == 0)
		code = action_perform(&call, &e);
	if (code >= 0)
		return code;
	tell("%s", e.msg);
	return e.kind;
}

int main(int argc, char **argv)
{
	const char *first = argc > 1 ? argv[1] : "help";

	json_init();
	setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters */
	if (is_choice("help|--help|-h", first) && argc > 2)
		return run_command(argv[2], (char *[]){ "--help", NULL });
	if (is_choice("help|--help|-h", first))
		help_overview();
	else if (is_choice("--version|-V|version", first))
		puts("campaign " CAMPAIGN_VERSION);
	else if (str_equal(first, "--manual"))
		manual_print();
	else if (str_equal(first, "--complete"))
		complete_print(argv + 2);
	else
		return run_command(first, argv + 2);
	return argc > 1 ? 0 : ERR_INPUT;
}
