/* native.h - GoogleTest programs and ctest's entries, as a framework. Neither needs Python. */
#pragma once

#include "daemon/framework/framework.h"

extern const struct framework NATIVE;

static inline bool options_are_native(const cJSON *options)
{
	return json_get(options, "gtest") || json_bool(options, "ctest");
}
