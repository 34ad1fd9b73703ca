/* plugin.h - the pytest plugin, which the binary carries, and how an interpreter loads it. */
#pragma once

#include "common/strv.h"

/* Its modules as one text. The caller frees it. */
char *plugin_bundle(void);

/* Its next argument is a path at which it can read that text. `is_strict_on_bytes` gives Python's -bb. */
void plugin_argv(struct strv *argv, const char *python, bool is_strict_on_bytes);
