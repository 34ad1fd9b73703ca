/* repro.h - what repro.c knows besides the `repro` of framework.h. */
#pragma once

/* Returns the command that PyTorch has added to the text of a failure, as one line; or NULL. The caller frees it. */
char *pytorch_printed_command(const char *failure);
