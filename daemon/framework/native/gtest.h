/* gtest.h - listing and running a GoogleTest program. Its ids are `suite`, "::" and GoogleTest's own name. */
#pragma once

#include "daemon/framework/native/child.h"

/* Unsets the variables that choose tests, or where their results go. */
void gtest_clear_variables(struct strv *env);

/* The program without those, and without the flags that we set ourselves. */
void gtest_command(struct program *command, const struct program *program, bool keeps_filter);

/* Returns NULL, or why it cannot be listed, which the caller frees. A list counts whatever the exit status, unless it
 * `must_succeed`. */
char *gtest_list(const struct program *program, const char *suite, bool must_succeed, struct strv *ids);

/* Whether GoogleTest would leave it out. */
bool gtest_is_disabled(const struct program *program, const char *name);

/* Runs leased nodes of the suite in one process, for as long as they come in its order. `limit` may be 0. */
void gtest_run(const cJSON *job, const struct program *program, const char *suite, double limit);
