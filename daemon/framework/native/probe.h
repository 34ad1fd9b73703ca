/* probe.h - `campaignd probe`: the fingerprint of test programs, and of the libraries that they load. */
#pragma once

/* Its argument is the request, with the run's `programs` or else ctest's `args`. The answer may have a `problem`. */
int probe_main(const char *argument);
