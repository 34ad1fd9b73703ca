/* native.h - the daemon's side of a run of GoogleTest programs or of ctest. The rest of it is NATIVE in framework.h. */
#pragma once

#include "daemon/framework/framework.h"

/*
 * The paths of the --gtest programs, each under the name that it has in ids: its path from the project's folder, or
 * outside that its file's name. NULL for ctest. The caller frees it.
 */
cJSON *native_programs_of(struct project project);
