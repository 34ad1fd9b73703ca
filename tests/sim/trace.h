/* trace.h - the output of a seed: its trace, and the invariant that it broke. */
#pragma once

#include "common/mem.h"

enum trace_mode { TRACE_OFF, TRACE_HASHED, TRACE_PRINTED };

/* The exit status of a seed that has printed why it failed. */
enum { BROKEN_INVARIANT = 3 };

/* The seed's `folder` differs between replays, so the trace has "~" in its place. */
void trace_begin(long seed, enum trace_mode mode, const char *folder);
PRINTF_LIKE(1, 2) void trace(const char *format, ...);
uint64_t trace_hash(void);

/* Prints why the seed has failed, and ends its process. */
__attribute__((noreturn)) PRINTF_LIKE(1, 2) void violation(const char *format, ...);
