#include "client/help.h"

#include "client/screen.h"
#include "common/embed.h"

enum { COMMAND_COLUMN = 14, OPTION_COLUMN = 30, MOST_OPTIONS_IN_SHORT_HELP = 24 };

/* The prose of the manual page. The commands and their options take the place of one comment in it. */
EMBED_FILE(MANUAL_SOURCE, "docs/campaign.1.in");
static const char PLACEHOLDER[] = ".\\\" COMMANDS\n";

/* Returns text such as "ID [TEST...] [OPTIONS]". The caller frees it. */
static char *synopsis_of(const struct command *command)
{
	struct buf text = { 0 };

	for (const struct option *argument = command->arguments; argument && argument->name; argument++)
		buf_printf(&text, argument->required ? "%s%s " : "[%s%s] ",
			   str_equal(argument->name, "action") ? argument->choices : argument->value,
			   argument->many ? "..." : "");
	COMMAND_OPTION_EACH(option, command)
		if (option->required)
			buf_printf(&text, "--%s %s ", option->name, option->value);
	buf_printf(&text, "[OPTIONS]%s%s", command->takes_pytest_args ? " [-- FRAMEWORK_ARGS]" : "",
		   command->takes_command ? " [-- COMMAND]" : "");
	return buf_take(&text);
}

/* Returns the option's help, followed by its choices, default and other names. The caller frees it. */
static char *describe_option(const struct option *option, bool positional)
{
	SCOPED(strv) struct strv choices = { 0 };
	SCOPED(strv) struct strv aliases = { 0 };
	struct buf text = { 0 };

	buf_puts(&text, option->help);
	if (option->type == ARG_CHOICE || option->type == ARG_CHOICES)
		strv_split(&choices, option->choices, "|");
	for (size_t i = 0; i < choices.count; i++)
		buf_printf(&text, "%s%s", !i ? ": " : i + 1 < choices.count ? ", " : " or ", choices.items[i]);
	if (option->fallback)
		buf_printf(&text, " (default: %s)", option->fallback);
	if ((option->many || option->choices_add_up) && !option->greedy && !positional)
		buf_puts(&text, "; repeatable");
	strv_split(&aliases, option->alias, "|");
	STRV_EACH(alias, &aliases)
		buf_printf(&text, "; also --%s", alias);
	return buf_take(&text);
}

/* Ends a line that has a name in it with `text`, which begins at `column`. */
static void put_at_column(struct screen *screen, const char *text, int column)
{
	if (screen->column > column - 2)
		put(screen, PLAIN, "\n");
	put(screen, PLAIN, "%*s", column - screen->column, "");
	put_wrapped(screen, text, column);
}

/* Prints the heading, unless it is the same as *current. */
static void put_heading(struct screen *screen, const char *heading, const char **current)
{
	if (!str_equal(heading, *current))
		put(screen, BOLD, "\n%s:\n", heading);
	*current = heading;
}

void help_overview(bool all)
{
	SCOPED(screen) struct screen screen = screen_for_stdout();
	const char *section = NULL, *heading = NULL;

	put(&screen, PLAIN,
	    "usage: campaign COMMAND [OPTIONS]\n\n"
	    "Runs pytest, GoogleTest and ctest suites on GPUs, for days if need be, and goes\n"
	    "on when a test or a GPU crashes. A campaign is a set of tests with its results.\n");
	for (const struct command *command = COMMANDS; command->name; command++) {
		section = str_or(command->section, section);
		if (!all && !command->commonly_used)
			continue;
		put_heading(&screen, section, &heading);
		put(&screen, PLAIN, "  %s", command->name);
		put_at_column(&screen, command->summary, COMMAND_COLUMN);
	}
	put_heading(&screen, "Examples", &heading);
	put(&screen, PLAIN,
	    "  campaign run tests/\n  campaign submit -C ~/pytorch --preset inductor --name nightly\n"
	    "  campaign report nightly --format html -o nightly.html\n\n"
	    "'campaign COMMAND --help' explains a command. 'campaign doctor' checks this\n"
	    "machine, and 'campaign --version' prints the version.\n%s",
	    all ? "" : "'campaign --help-all' lists every command.\n");
}

static void put_option(struct screen *screen, const struct option *option, bool positional)
{
	SCOPED(str) char *text = describe_option(option, positional);

	put(screen, PLAIN, option->letter ? "  -%c, " : "  ", option->letter);
	if (!positional)
		put(screen, PLAIN, option->value ? "--%s " : "--%s", option->name);
	put(screen, PLAIN, "%s", str_or(option->value, ""));
	put_at_column(screen, text, OPTION_COLUMN);
}

void help_command(const struct command *command, bool all)
{
	SCOPED(screen) struct screen screen = screen_for_stdout();
	SCOPED(str) char *synopsis = synopsis_of(command);
	SCOPED(str) char *about = xasprintf("%s. %s", command->summary, str_or(command->description, ""));
	const char *heading = NULL;
	int options = 0;

	COMMAND_OPTION_EACH(option, command)
		options++;
	bool only_common = !all && options > MOST_OPTIONS_IN_SHORT_HELP;

	put(&screen, PLAIN, "usage: campaign %s %s\n\n", command->name, synopsis);
	put_wrapped(&screen, about, 0);
	for (const struct option *argument = command->arguments; argument && argument->name; argument++) {
		put_heading(&screen, "Arguments", &heading);
		put_option(&screen, argument, true);
	}
	for (const struct option_group *const *group = command->groups; *group; group++) {
		for (const struct option *option = (*group)->options; option->name; option++) {
			if (!command_shows(command, option) || (only_common && !(option->flags & COMMONLY_USED)))
				continue;
			put_heading(&screen, only_common ? "Common options" : (*group)->title, &heading);
			put_option(&screen, option, false);
		}
	}
	put_heading(&screen, "Examples", &heading);
	put_indented(&screen, command->examples, 2);
	if (only_common)
		put(&screen, PLAIN, "\n'campaign %s --help-all' lists every option.\n", command->name);
}

/* Escapes what mdoc would read as a macro. In prose, each sentence starts a new line, as mdoc requires. */
static void print_mdoc(const char *text, bool prose)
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

static void print_mdoc_option(const struct option *option, bool positional)
{
	SCOPED(str) char *text = describe_option(option, positional);

	printf(option->letter ? ".It Fl %c ," : ".It", option->letter);
	if (!positional)
		printf(" Fl -%s", option->name);
	printf(option->value ? " Ar \\&%s\n" : "\n", option->value);
	print_mdoc(text, true);
}

static const struct command *first_user(const struct option_group *wanted, const struct option *option)
{
	for (const struct command *command = COMMANDS; command->name; command++)
		for (const struct option_group *const *group = command->groups; *group; group++)
			if (*group == wanted && command_shows(command, option))
				return command;
	return NULL;
}

/* A group of options that several commands have is described under the first of them. The others only name them. */
static void print_mdoc_command(const struct command *command)
{
	SCOPED(str) char *synopsis = synopsis_of(command);
	SCOPED(str) char *about = xasprintf("%s. %s", command->summary, str_or(command->description, ""));
	SCOPED(buf) struct buf shared = { 0 };
	bool has_list = command->arguments || command->groups[0] != &OPTIONS_COMMON;

	printf(".Ss %s\n.Dl campaign %s %s\n.Pp\n", command->name, command->name, synopsis);
	print_mdoc(str_trim(about), true);
	fputs(has_list ? ".Bl -tag -width Ds\n" : "", stdout);
	for (const struct option *argument = command->arguments; argument && argument->name; argument++)
		print_mdoc_option(argument, true);
	for (const struct option_group *const *group = command->groups; *group; group++) {
		for (const struct option *option = (*group)->options; option->name; option++)
			if (command_shows(command, option) && first_user(*group, option) == command)
				print_mdoc_option(option, false);
			else if (command_shows(command, option) && *group != &OPTIONS_COMMON)
				buf_printf(&shared, "%s--%s", shared.len ? ", " : "", option->name);
	}
	if (shared.len) {
		puts(".It Options that are described above");
		print_mdoc(shared.data, true);
	}
	printf("%s.Bd -literal -offset indent\n", has_list ? ".El\n" : "");
	print_mdoc(command->examples, false);
	puts(".Ed");
}

void help_manual(void)
{
	const char *placeholder = strstr(MANUAL_SOURCE, PLACEHOLDER);

	printf("%.*s", (int)(placeholder - MANUAL_SOURCE), MANUAL_SOURCE);
	for (const struct command *command = COMMANDS; command->name; command++)
		print_mdoc_command(command);
	fputs(placeholder + strlen(PLACEHOLDER), stdout);
}
