/* plugin.h - the pytest plugin, which the binary carries, and how an interpreter loads it. */
#pragma once

#include "common/strv.h"

/* Its modules as one text. The caller frees it. */
char *plugin_bundle(void);

/* `bundle_path` is where the interpreter can read that text. */
void plugin_argv(struct strv *argv, const char *python, const char *bundle_path);
