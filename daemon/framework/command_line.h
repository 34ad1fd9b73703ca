/* command_line.h - the parts that the repro commands of all frameworks share. */
#pragma once

#include "daemon/framework/framework.h"

/* Begins a command: it changes to `dir`, unless that is NULL, and sets the variables as the run had them. */
void command_begin(struct buf *command, const char *dir, const struct repro_facts *facts);

/* These quote each word for the shell. */
void command_add_word(struct buf *command, const char *word);
void command_add_words(struct buf *command, const struct strv *words);
