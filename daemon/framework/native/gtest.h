/*
 * gtest.h - listing and running a GoogleTest program. Its ids are `suite`, "::" and GoogleTest's own name. Where
 * several tests have one name, the second has "#2" after it, and so on.
 */
#pragma once

#include "daemon/framework/native/child.h"

/* The program's own command. Unless it `keeps_choice`, its filter and its shard are left out. */
void gtest_command(struct program *command, const struct program *program, bool keeps_choice);

/* Returns NULL, or why it cannot be listed, which the caller frees. A list counts whatever the exit status, unless it
 * `must_succeed`. It has the tests of the program's shard, and the disabled ones. */
char *gtest_list(const struct program *program, const char *suite, bool must_succeed, struct strv *ids);

/* Whether a name is that of a disabled test. */
bool gtest_is_disabled(const char *name);

/* Runs leased nodes of the suite in one process, for as long as they come in its order. `limit` may be 0. */
void gtest_run(const cJSON *job, const struct program *program, const char *suite, double limit);
