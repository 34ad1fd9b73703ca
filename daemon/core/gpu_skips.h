/*
 * gpu_skips.h - recognises a skip for want of GPUs by its message.
 *
 * Nothing else tells of it: PyTorch's decorators leave no mark on the test, and helpers also skip from inside its body.
 */
#pragma once

#include "common/regex.h"

/*
 * How many GPUs the skipped test needs, or 0 if its message asks for no more than the `seen` that it had. `most` is how
 * many the run may use, and matters only if the message says "not enough" without a number. The test's
 * `output`, which may be NULL, is read only if the message says that the reason is there.
 */
int gpu_skip_needs(struct matcher *matcher, const char *message, const char *output, int seen, int most);
