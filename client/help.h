/* help.h - everything that describes the commands: --help, the manual page and shell completion. */
#pragma once

#include "common/buf.h"
#include "proto/commands.h"

void help_overview(void);
void help_command(const struct command *command);

/* "[OPTIONS] [PATH...]", and "-C, --dir DIR". */
void help_add_synopsis(struct buf *out, const struct command *command);
void help_add_option_name(struct buf *out, const struct option *option);
void help_add_option_text(struct buf *out, const struct option *option);

/* manual.c: campaign(1), in mdoc. */
void manual_print(void);

/* complete.c: prints the candidates for the last of `words`, or ":files" or ":folders" to leave it to the shell. */
void complete_print(char **words);
