/* reproduced.h - whether a script has failed as a test did. Of the script we know only how it ended and its output. */
#pragma once

#include "daemon/store/results.h"

/* Both must be failures. Numbers, paths and the layout of the text may differ. */
bool script_reproduces(const struct result_row *test, const struct result_row *script);
