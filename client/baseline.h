/* baseline.h - the value of --baseline, which names a campaign or a file. */
#pragma once

#include "client/screen.h"

/*
 * If the param "baseline" names a file, this makes its path absolute. It fails if there is no such campaign or file, or
 * if the file is wrong, since that should be known before hours of tests. Without that param it does nothing.
 */
int baseline_resolve(cJSON *params, struct err *e);

/* Prints the reply of `campaign baseline` as a list that --baseline reads. */
renderer put_known_failures;
