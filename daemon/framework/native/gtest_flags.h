/* gtest_flags.h - what a program's variables, arguments and flag files ask of GoogleTest. */
#pragma once

#include "daemon/framework/native/child.h"

struct gtest_flags {
	long repeat, shards, shard; /* `shards` is 1 if the tests are not dealt out */
	bool shuffles, fails_fast, runs_disabled, only_lists, streams;
	char *output; /* as in --gtest_output, or NULL */
};

void gtest_flags_read(struct gtest_flags *flags, const struct program *program);
void gtest_flags_drop(struct gtest_flags *flags);

/* NULL, or why a campaign cannot do what the flags ask. */
const char *gtest_flags_refusal(const struct gtest_flags *flags);

/* Asks, in the fields of a `collected` event, for the report that the program's flags name, if they name one. */
void gtest_request_report(const struct program *program, const char *suite, cJSON *collected);

/* Removes a flag from the arguments, and its variable from the environment. `name` has no "gtest_". */
void gtest_remove_flag(struct program *command, const char *name);

/*
 * Gives the command these flags, one a line, in a way that holds for any length and, where the gate is loaded, for any
 * main(). Returns a descriptor that must stay open while the program runs.
 */
int gtest_impose_flags(struct program *command, const char *lines);
