/* command_line.h - the parts that every framework's repro command has. Each but the folder begins with a space. */
#pragma once

#include "daemon/framework/framework.h"

void command_add_word(struct buf *command, const char *word);

/* `dir` may be NULL. */
void command_add_folder(struct buf *command, const char *dir);

/* Those that the user or we have set or unset, and those of the submitter's shell if the facts list them as `shell`. */
void command_add_variables(struct buf *command, struct project project);
