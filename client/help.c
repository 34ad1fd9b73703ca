#include "client/help.h"

#include "client/screen.h"
#include "common/text.h"

enum { TEXT_COLUMN = 30 };

static void put_entry(struct screen *screen, const char *name, const char *text, int column)
{
	put(screen, PLAIN, "  %s", name);
	if (screen->column > column - 2)
		put(screen, PLAIN, "\n");
	put(screen, PLAIN, "%*s", column - screen->column, "");
	put_wrapped(screen, text, column);
}

void help_overview(void)
{
	SCOPED(screen) struct screen screen = screen_for_stdout();

	put(&screen, PLAIN,
	    "usage: campaign COMMAND [OPTIONS]\n\nRuns pytest, GoogleTest and ctest suites for days, on GPUs that crash, to an exact report.\n");
	for (const struct command *command = COMMANDS; command->name; command++) {
		if (command->section)
			put(&screen, BOLD, "\n%s:\n", command->section);
		put_entry(&screen, command->name, command->summary, 14);
	}
	put(&screen, BOLD, "\nExamples:\n");
	put(&screen, PLAIN,
	    "  campaign run tests/\n  campaign submit -C ~/pytorch --preset inductor --name nightly\n"
	    "  campaign report nightly --format html -o nightly.html\n\n"
	    "'campaign COMMAND --help' has each command's options; --version prints the version.\n");
}

void help_add_synopsis(struct buf *out, const struct command *command)
{
	const struct option *option;

	for (option = command->arguments; option && option->name; option++)
		buf_printf(out, "%s%s%s%s ", option->required ? "" : "[",
			   str_equal(option->name, "action") ? option->choices : option->value,
			   option->many ? "..." : "", option->required ? "" : "]");
	for (int position = 0; (option = command_next_option(command, &position));)
		if (option->required)
			buf_printf(out, "--%s %s ", option->name, option->value);
	buf_printf(out, "[OPTIONS]%s", command->takes_pytest_args ? " [-- FRAMEWORK_ARGS]" : "");
	buf_puts(out, command->takes_command ? " [-- COMMAND]" : "");
}

void help_add_option_name(struct buf *out, const struct option *option)
{
	if (option->letter)
		buf_printf(out, "-%c, ", option->letter);
	buf_printf(out, "--%s%s%s", option->name, option->value ? " " : "", str_or(option->value, ""));
}

void help_add_option_text(struct buf *out, const struct option *option)
{
	SCOPED(strv) struct strv choices = { 0 };
	SCOPED(strv) struct strv aliases = { 0 };

	buf_puts(out, option->help);
	strv_split(&choices, option->type == ARG_CHOICE || option->type == ARG_CHOICES ? option->choices : NULL, "|");
	for (size_t i = 0; i < choices.count; i++)
		buf_printf(out, "%s%s", !i ? ": " : i + 1 < choices.count ? ", " : " or ", choices.items[i]);
	if (option->fallback)
		buf_printf(out, " (default: %s)", option->fallback);
	if (option->many && !option->greedy)
		buf_puts(out, "; repeatable");
	strv_split(&aliases, option->alias, "|");
	STRV_EACH(alias, &aliases)
		buf_printf(out, "; also --%s", alias);
}

static void put_option(struct screen *screen, const struct option *option, bool positional)
{
	SCOPED(buf) struct buf name = { 0 };
	SCOPED(buf) struct buf text = { 0 };
	struct option shown = *option;

	if (positional)
		buf_puts(&name, option->value);
	else
		help_add_option_name(&name, option);
	shown.many &= !positional;
	help_add_option_text(&text, &shown);
	put_entry(screen, name.data, text.data, TEXT_COLUMN);
}

void help_command(const struct command *command)
{
	SCOPED(screen) struct screen screen = screen_for_stdout();
	SCOPED(buf) struct buf synopsis = { 0 };
	const char *title = NULL;

	help_add_synopsis(&synopsis, command);
	SCOPED(str) char *about = xasprintf("%s. %s", command->summary, str_or(command->description, ""));

	put(&screen, PLAIN, "usage: campaign %s %s\n\n", command->name, synopsis.data);
	put_wrapped(&screen, about, 0);
	if (command->arguments)
		put(&screen, BOLD, "\nArguments:\n");
	for (const struct option *argument = command->arguments; argument && argument->name; argument++)
		put_option(&screen, argument, true);
	for (const struct option_group *const *group = command->groups; *group; group++) {
		for (const struct option *option = (*group)->options; option->name; option++) {
			if (!command_shows(command, option))
				continue;
			if (!str_equal(title, (*group)->title))
				put(&screen, BOLD, "\n%s:\n", (*group)->title);
			title = (*group)->title;
			put_option(&screen, option, false);
		}
	}
	put(&screen, BOLD, "\nExamples:\n");
	put_indented(&screen, command->examples, 2);
}
