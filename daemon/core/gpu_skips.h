/*
 * gpu_skips.h - recognises a skip for want of GPUs by its message.
 *
 * Nothing else tells of it: PyTorch's decorators leave no mark on the test, and helpers also skip from inside its body.
 */
#pragma once

#include "common/regex.h"

/*
 * How many GPUs the skipped test needs, or 0 if its message asks for no more than the `seen` that it had. `most` is how
 * many the run may use, and matters only if the message says "not enough" without a number.
 */
int gpu_skip_needs(struct matcher *matcher, const char *message, int seen, int most);
