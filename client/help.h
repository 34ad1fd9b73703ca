/* help.h - everything that describes the commands: --help, the manual page and shell completion. */
#pragma once

#include "proto/commands.h"

/* Unless `all` is true, these leave out the commands, or the options of a long command, that are not commonly used. */
void help_overview(bool all);
void help_command(const struct command *command, bool all);

/* Prints campaign(1) in mdoc. `make reference` converts that to docs/reference/commands.md. */
void help_manual(void);

/* Prints the candidates for the last of `words`, or ":files" or ":folders" to leave it to the shell. */
void complete_print(char **words);
