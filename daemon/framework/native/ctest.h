/*
 * ctest.h - the tests of a CMake build. ctest itself lists them, runs them and gives their verdicts, and the driver
 * watches: see ctest_gate.h. An "entry" is one of ctest's tests, as opposed to a GoogleTest case inside it.
 */
#pragma once

#include "daemon/framework/framework.h"
#include "daemon/framework/native/child.h"

/* The suite of all entries that are not expanded. */
#define CTEST_SUITE "ctest"

struct entry {
	long number;         /* ctest's own */
	char *name;          /* ctest's own, which may repeat and hold any byte */
	char *label;         /* the name in ids: printable, and unique */
	struct strv command; /* empty if ctest found no program */
	cJSON *properties;
	bool is_available; /* in this configuration; otherwise ctest tells nothing but the name */
	bool is_linked;    /* to others, by a fixture or by DEPENDS in either direction */
	bool is_awaited;   /* by another through DEPENDS, other than the clean-up of a fixture that it requires */
	bool is_prefix;    /* its label and "::" begin the ids of other entries too, so it cannot be expanded */
};

/* What ctest lists, given the user's arguments. */
struct listing {
	struct program command; /* that runs them all */
	struct entry *entries;  /* by rising number */
	size_t count;
	char *build;      /* the build folder, which a preset or --test-dir may have chosen */
	char *junit_path; /* that --output-junit or a preset asks for, or NULL */
	bool has_custom_commands;
};

/* ctest_command.c. The first returns NULL, or why these arguments are refused, which the caller frees. */
char *ctest_refusal(const cJSON *arguments);
void ctest_command(struct program *command, const char *dir, const cJSON *arguments);
bool ctest_has_option(const struct program *command, const char *name);

/* Adds options after the user's, so that they win, but before any `--`, whose words go to the tests. */
void ctest_command_add(struct program *command, char *const *words);

/* ctest_list.c. It runs `listing->command`, which the caller has filled. Returns NULL or the problem, to be freed. */
char *ctest_list(struct listing *listing);
void listing_drop(struct listing *listing);

/* Its two steps: each message of `ctest --show-only`, and then the answer of `--show-only=json-v1`. */
void listing_add_message(struct listing *listing, const char *message);
bool listing_add_details(struct listing *listing, const cJSON *details);

/* Whether a list of the first has a word of a list of the second. */
bool entries_share(const struct entry *a, const char *a_list, const struct entry *b, const char *b_list);

/* ctest_framework.c: what native.c asks in the daemon. */
struct runner_rules ctest_runner_rules(struct project project);
void ctest_add_job_fields(struct project project, struct setup *setup);
void ctest_add_repro(struct buf *command, const cJSON *options, const struct strv *nodeids);

/* Finds the files for the fingerprint. Returns NULL, or why the run is refused, which the caller frees. */
char *ctest_probe(const cJSON *request, struct strv *lists, struct strv *programs);

/* The driver's whole work for a job. Returns its exit status. */
int ctest_drive(const cJSON *job);
void ctest_discover(const cJSON *job, const struct listing *listing);
