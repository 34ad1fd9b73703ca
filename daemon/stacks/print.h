/* print.h - prints stacks as text. Threads with the same stack are printed together. */
#pragma once

#include "daemon/stacks/stacks.h"

/* Deeper processes come first. */
void print_native_stacks(struct buf *out, const struct stacks *stacks);

/* The format is that of Python's faulthandler, which also prints the main thread last. */
void print_python_stacks(struct buf *out, const struct stacks *stacks);

/* Prints where the one process of `crash` has crashed, if that is in a library, and then its stacks. */
void print_crash(struct buf *out, const struct stacks *crash, bool with_python);

/* Removes the forty frames of pytest and the plugin in which every Python stack ends. The innermost frame stays. */
void trim_runner_frames(struct buf *text);
