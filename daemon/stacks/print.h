/* print.h - stacks as text, those that are alike once. */
#pragma once

#include "daemon/stacks/stacks.h"

/* Deeper processes come first. */
void print_native_stacks(struct buf *out, const struct stacks *stacks);

/* As faulthandler words them, and like it with the first process's main thread last. */
void print_python_stacks(struct buf *out, const struct stacks *stacks);

/* Leaves out the forty frames of the test runner in which every Python stack ends. The innermost always stays. */
void trim_runner_frames(struct buf *text);
