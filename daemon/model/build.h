/*
 * build.h - what a run tests: a folder, an interpreter and an environment, and what the probe found there.
 *
 * The probe is a short process of the test framework's, which describes the installation without running a test.
 */
#pragma once

#include "proto/codec.h"

/* What is known of a PyTorch checkout. The probe finds it, but for the two lists that come from the runner's plan. */
struct pytorch_checkout {
	bool unbuilt;               /* Its torch/ folder would hide the installed package from a process in its root. */
	bool in_test_folder;        /* The runner would start the tests from test/. */
	char *runner;               /* The path of test/run_test.py, if that can be asked for its plan. */
	struct strv inductor;       /* The files of --preset inductor, if that was asked for. */
	char *list_error;           /* Why those could not be listed. */
	cJSON *slow;                /* The seconds of slow_tests.json, by test and then by class. */
	struct strv rocm_blocklist; /* These are not run on ROCm. */
	struct strv made_by_handlers; /* These are in tests' ids, although the checkout has no such files. */

	/* Only the runs that releases up to 1.2 stored have these. Later ones have file groups. */
	struct strv serial, isolated;
};

struct probe_answer {
	cJSON *fingerprint;               /* A tree of versions and digests. intake/fingerprint.h compares two. */
	char *problem;                    /* Why these tests cannot run at all. */
	char *sources_sha256;             /* Of a project that is not in git. */
	bool compared;                    /* The sources were compared with those of an earlier probe. */
	char *edited;                     /* A source that has changed since then, and not through a test. */
	char *hip_library, *rocm_sdk;     /* Where the tests' own ROCm is. */
	struct pytorch_checkout *pytorch; /* NULL for any other project. */
	int gtest_repeat;
	bool gtest_shuffle;
	struct strv first_files; /* A guess at the first test files, if the run begins with a folder. */
};

struct build {
	char *dir;
	char *python;           /* NULL for GoogleTest and ctest. */
	struct strv injections; /* The variables that we set, as NAME=VALUE, or unset, as NAME. */
	struct probe_answer probe;

	/* The whole environment, with the injections. It holds secrets, so it is never encoded. */
	struct strv env;
};

extern const struct field BUILD_FIELDS[];
void build_drop(struct build *build);

/* Finds the answer in all that a probe printed. Returns false if there is none. */
bool probe_answer_parse(struct probe_answer *answer, const char *printed);
void probe_answer_drop(struct probe_answer *answer);

/* The fingerprint's description of torch, or NULL if there is no torch. */
const cJSON *build_torch(const struct build *build);
