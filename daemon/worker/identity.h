/* identity.h - the cheap check, before each batch, that the code under test is what it was. */
#pragma once

#include <stdbool.h>

/*
 * The list, which the probe writes, has NUL-terminated entries "MTIME_NS SIZE PATH", with -1 -1 for a file that did
 * not exist. A difference only asks for a new probe, which decides.
 */
bool identity_unchanged(const char *list_path);
