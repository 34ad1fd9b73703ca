/* command_line.c - the parts that the repro commands of all frameworks share. */
#include "common/secrets.h"
#include "daemon/framework/framework.h"

void command_add_word(struct buf *command, const char *word)
{
	if (command->len)
		buf_putc(command, ' ');
	text_add_shell_word(command, word);
}

void command_add_words(struct buf *command, const struct strv *words)
{
	STRV_EACH(word, words)
		command_add_word(command, word);
}

static void apply_changes(const struct strv *changes, struct strv *set, struct strv *unset)
{
	STRV_EACH(change, changes) {
		env_put(set, change);
		if (!strchr(change, '='))
			strv_push(unset, change);
	}
}

void command_variables(const struct repro_facts *facts, struct strv *set, struct strv *unset)
{
	strv_extend(set, facts->shell->items);
	strv_extend(unset, facts->project.spec->unset.items);
	apply_changes(&facts->project.build->injections, set, unset);
	apply_changes(&facts->project.spec->env, set, unset);
	if (facts->group)
		apply_changes(&facts->group->env, set, unset);
}

void command_begin(struct buf *command, const char *dir, const struct repro_facts *facts)
{
	SCOPED(strv) struct strv set = { 0 };
	SCOPED(strv) struct strv unset = { 0 };

	if (dir) {
		command_add_word(command, "cd");
		command_add_word(command, dir);
		buf_puts(command, " &&");
	}
	command_variables(facts, &set, &unset);
	if (set.count || unset.count)
		command_add_word(command, "env");
	STRV_EACH(name, &unset) {
		command_add_word(command, "-u");
		command_add_word(command, name);
	}
	/* A secret is left to the shell that the command is pasted into. */
	STRV_EACH(assignment, &set)
		if (!strstr(assignment, SECRET_MASK))
			command_add_word(command, assignment);
}
