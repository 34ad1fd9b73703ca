/*
 * ctest.h - the tests of a CMake build. ctest itself lists them, runs them and gives their verdicts, and the driver
 * watches: see ctest_gate.h. An "entry" is one of ctest's tests, as opposed to a GoogleTest case inside it.
 */
#pragma once

#include "daemon/framework/framework.h"
#include "daemon/framework/native/child.h"

/* The suite of all entries that --expand-gtest has not split into their GoogleTest cases. */
#define CTEST_SUITE "ctest"

struct entry {
	long number;         /* ctest's own */
	char *name;          /* ctest's own, which may repeat and hold any byte */
	char *label;         /* the name made printable and unique */
	char *id;            /* CTEST_SUITE, "::" and the label */
	struct strv command; /* empty if ctest found no program */
	cJSON *properties;
	bool is_available; /* it exists in this configuration; otherwise only its name is known */
	bool is_linked;    /* a fixture or DEPENDS ties it to another entry */
	bool is_awaited;   /* another entry DEPENDS on it, other than the clean-up of its own fixture */
	bool is_prefix;    /* other ids begin with its label and "::", so it cannot be expanded */
};

/* What ctest lists, given the user's arguments. */
struct listing {
	struct program command; /* the ctest command that runs them all */
	struct entry *entries;  /* by rising number */
	size_t count;
	char *build;              /* the build folder, which a preset or --test-dir may have chosen */
	char *junit_path;         /* the file that --output-junit or a preset asks for, or NULL */
	bool has_custom_commands; /* CTestCustom.cmake has commands to run before or after the tests */
};

/* Returns NULL, or why a campaign cannot run ctest with these arguments, which the caller frees. */
char *ctest_refusal(const cJSON *arguments);
void ctest_command(struct program *command, const char *dir, const cJSON *arguments);
bool ctest_has_option(const struct program *command, const char *name);

/* Adds options after the user's, so that they win, but before any `--`, whose words go to the tests. */
void ctest_command_add(struct program *command, char *const *words);

/* Returns whether this is one of the hints that ctest prints after any failure, and that do not explain it. */
bool ctest_is_closing_hint(const char *message);

/* These fill the listing; the first needs its `command`. They return NULL or the problem, which the caller frees. */
char *ctest_list(struct listing *listing);
char *ctest_list_for_job(struct listing *listing, const cJSON *job);
void listing_drop(struct listing *listing);

/* These parse each message of `ctest --show-only`, and then the answer of `--show-only=json-v1`. */
void listing_add_message(struct listing *listing, const char *message);
bool listing_add_details(struct listing *listing, const cJSON *details);

/* Returns whether two list properties, one of each entry, have an item in common. */
bool entries_share(const struct entry *a, const char *a_list, const struct entry *b, const char *b_list);

/* Sends the tests to the worker, and returns the fields of the final `collected` event. */
cJSON *ctest_discover(const cJSON *job, const struct listing *listing);
void ctest_run_leases(const struct listing *listing);
