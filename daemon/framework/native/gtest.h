/*
 * gtest.h - the flags of a GoogleTest program, and listing and running its tests. A test's id is `suite`, "::" and
 * GoogleTest's name for it. Where several tests have one name, the second gets "#2" after it, and so on.
 */
#pragma once

#include "daemon/framework/native/child.h"

/* What a program's arguments, flag files and environment variables ask of GoogleTest. */
struct gtest_flags {
	long repeat, shards, shard; /* `shards` is 1 without sharding */
	bool shuffles, fails_fast, runs_disabled;
	char *output;        /* the value of --gtest_output, or NULL */
	const char *refusal; /* why a campaign cannot do what the flags ask, or NULL */
};
struct gtest_flags gtest_flags_read(const struct program *program);
void gtest_flags_drop(struct gtest_flags *flags);

/* Returns false for a DISABLED_ test, unless the flags ask to run those. */
bool gtest_is_enabled(const struct gtest_flags *flags, const char *suite, const char *id);

/* Builds the command for `path`, which is a member of the job's `programs`. */
struct program gtest_program_of_job(const cJSON *job, const cJSON *path);

/* Removes --gtest_NAME from the arguments, and GTEST_NAME from the environment. */
void gtest_remove_flag(struct program *command, const char *name);
void gtest_remove_filter_and_shard(struct program *command);

/*
 * Passes flags, one a line, in a flag file. That has no limit on length, and the gate has GoogleTest read it whatever
 * main() does with its arguments. Returns a descriptor that must stay open while the program runs.
 */
int gtest_force_flags(struct program *command, const char *lines);

/*
 * Lists the tests of the program's shard, and its disabled ones. Returns NULL, or why it cannot, which the caller
 * frees. The program's exit status is ignored unless it `must_succeed`.
 */
char *gtest_list(const struct program *program, const char *suite, bool must_succeed, struct strv *ids);

/* Starts the program once, and runs its leased tests. `limit` is the project's time limit for a test, or 0. */
void gtest_run(const struct program *program, const char *suite, double limit);
