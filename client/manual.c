/* The manual page: its prose is docs/campaign.1.in, and its commands and options come from the table. */
#include <stdio.h>
#include <string.h>

#include "client/help.h"
#include "common/embed.h"
#include "common/text.h"

EMBED_FILE(MANUAL_SOURCE, "docs/campaign.1.in");
static const char PLACEHOLDER[] = ".\\\" COMMANDS\n";

/* Each sentence on a line of its own, as mdoc wants, and never read as a request. */
static void print_text(const char *text, bool prose)
{
	size_t column = 0;

	for (const char *at = text; *at; at++) {
		bool breaks = *at == '\n' || (prose && *at == ' ' && column && (at[-1] == '.' || column > 55));

		if (!column && strchr(".'", *at))
			fputs("\\&", stdout);
		if (*at == '\\')
			fputs("\\e", stdout);
		else
			putchar(breaks ? '\n' : *at);
		column = breaks ? 0 : column + 1;
	}
	putchar('\n');
}

static void print_options(const struct command *command, const struct option_group *group)
{
	for (const struct option *option = group->options; option->name; option++) {
		SCOPED(buf) struct buf text = { 0 };

		if (!command_shows(command, option))
			continue;
		fputs(".It ", stdout);
		if (option->letter)
			printf("Fl %c , ", option->letter);
		printf("Fl -%s%s%s\n", option->name, option->value ? " Ar \\&" : "", str_or(option->value, ""));
		help_add_option_text(&text, option);
		buf_putc(&text, '.');
		print_text(text.data, true);
	}
}

static const struct command *first_user(const struct option_group *wanted)
{
	for (const struct command *command = COMMANDS; command->name; command++)
		for (const struct option_group *const *group = command->groups; *group; group++)
			if (*group == wanted)
				return command;
	return NULL;
}

static void print_command(const struct command *command)
{
	SCOPED(buf) struct buf synopsis = { 0 };
	SCOPED(buf) struct buf shared = { 0 };
	SCOPED(str) char *about = xasprintf("%s.%s%s", command->summary, command->description ? " " : "",
					    str_or(command->description, ""));
	bool has_list = false;

	help_add_synopsis(&synopsis, command);
	printf(".Ss %s %s\n", command->name, synopsis.data);
	print_text(about, true);
	for (const struct option_group *const *group = command->groups; *group; group++) {
		const struct command *owner = first_user(*group);

		if (*group == &OPTIONS_COMMON)
			continue;
		for (const struct option *option = (*group)->options; owner != command && option->name; option++)
			if (command_shows(command, option))
				buf_printf(&shared, "%s--%s", shared.len ? ", " : "As described above: ", option->name);
		if (owner != command)
			continue;
		if (!has_list)
			puts(".Bl -tag -width Ds");
		has_list = true;
		print_options(command, *group);
	}
	if (has_list)
		puts(".El");
	if (shared.len) {
		puts(".Pp");
		buf_putc(&shared, '.');
		print_text(shared.data, true);
	}
	puts(".Bd -literal -offset indent");
	print_text(command->examples, false);
	puts(".Ed");
}

void manual_print(void)
{
	const char *place = strstr(MANUAL_SOURCE, PLACEHOLDER);

	fwrite(MANUAL_SOURCE, 1, (size_t)(place - MANUAL_SOURCE), stdout);
	for (const struct command *command = COMMANDS; command->name; command++)
		print_command(command);
	fputs(place + strlen(PLACEHOLDER), stdout);
}
