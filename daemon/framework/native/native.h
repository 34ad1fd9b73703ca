/* native.h - GoogleTest programs and ctest's entries, as a framework. Neither needs Python. */
#pragma once

#include "daemon/framework/framework.h"

extern const struct framework NATIVE;

/* The programs' paths, by the names that they have in ids: from --dir, or outside it the file's own. NULL for ctest. */
cJSON *native_programs_of(const cJSON *options);

static inline bool options_are_native(const cJSON *options)
{
	return json_get(options, "gtest") || json_bool(options, "ctest");
}
