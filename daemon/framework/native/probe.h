/* probe.h - `campaignd probe`, which checks test programs and fingerprints them and the libraries that they load. */
#pragma once

/* `argument` is a JSON request with the run's `programs`, or with ctest's `args`. The answer goes to stdout. */
int probe_main(const char *argument);
