#include "daemon/framework/command_line.h"

#include <string.h>

#include "common/secrets.h"
#include "common/text.h"

void command_add_word(struct buf *command, const char *word)
{
	buf_putc(command, ' ');
	text_add_shell_word(command, word);
}

void command_add_variables(struct buf *command, struct project project)
{
	SCOPED(strv) struct strv set = { 0 };
	SCOPED(strv) struct strv unset = { 0 };

	json_to_strv(json_get(project.facts, "shell"), &set);
	json_to_strv(json_get(project.options, "unset"), &unset);
	JSON_EACH(variable, json_get(project.facts, "injections")) {
		env_set(&set, variable->string, cJSON_GetStringValue(variable));
		if (!cJSON_IsString(variable))
			strv_push(&unset, variable->string);
	}
	JSON_EACH(assignment, json_get(project.options, "env"))
		if (cJSON_IsString(assignment))
			env_put(&set, assignment->valuestring);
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

void command_add_folder(struct buf *command, const char *dir)
{
	if (!dir)
		return;
	buf_puts(command, "cd");
	command_add_word(command, dir);
	buf_puts(command, " &&");
}
