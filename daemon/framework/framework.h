/*
 * framework.h - all that the daemon needs to know of a kind of test program.
 *
 * There are two: pytest, and the native one for GoogleTest and ctest. The processes of both speak the same protocol.
 */
#pragma once

#include "daemon/model/build.h"
#include "daemon/model/origins.h"
#include "daemon/model/run_spec.h"
#include "proto/order.h"

/* A run's options, and what it tests. Until the probe has answered, the build has only its folder and interpreter. */
struct project {
	const struct run_spec *spec;
	const struct build *build;
};

/* How the suite's own runner would go about these tests. `--batch-mode runner` follows it. */
struct runner_rules {
	bool restarts;      /* It starts a process for each file, and a fresh one after a failure. */
	bool spans_files;   /* One process runs the tests of all files. */
	bool chooses_order; /* The order is not known ahead, so a process is leased all its tests at once. */
	int repeat;         /* How often the project asks for each test to run, if that is above 1. */
};

/* What a command that repeats some of a run's tests is made from. */
struct repro_facts {
	struct project project;
	const struct origins *origins;
	const struct strv *shell; /* The variables of the submitter's shell that bear on the tests. */
	const struct file_group
		*group; /* The surroundings of the tests' file. The framework sets it, if it has groups. */

	/* With the text of the failure, which may be empty, a PyTorch test gets the command that PyTorch prints. */
	const char *failure;

	int gpus; /* How many the last test had, if its world has a rank for each; otherwise 0. */
};

struct framework {
	/* Fills `argv` with the probe's command, and returns its input. `request` is passed on to it, and has `dir`. */
	const char *(*probe)(struct project project, const cJSON *request, struct strv *argv);

	/* The same for a command that makes the tests' own GPU library do some work. NULL if they have none. */
	const char *(*exercise_gpu)(const struct build *build, struct strv *argv);

	/* Fills the `argv`, `plugin` and `job` with which a worker starts test processes. */
	void (*launch)(struct project project, struct setup *setup);

	struct runner_rules (*runner_rules)(struct project project);

	/* Names a group of tests that are likely to take equally long. The caller frees it. */
	char *(*group_of)(const char *nodeid);

	/* A shell command that runs the tests in one process, as the campaign did. The caller frees it. */
	char *(*repro)(const struct repro_facts *facts, const struct strv *nodeids);

	bool ids_name_files; /* A test's id begins with the path of a file under --dir. */
	bool needs_preview;  /* A process must be told at its start which tests it may be leased. */
};

extern const struct framework PYTEST, NATIVE;

static inline const struct framework *framework_of(const struct run_spec *spec)
{
	return run_spec_is_native(spec) ? &NATIVE : &PYTEST;
}

/* The `repro` of PYTEST, which is in pytest/repro.c. */
char *repro_command(const struct repro_facts *facts, const struct strv *nodeids);

/* command_line.c */

/* Lists the NAME=VALUE that a command sets, some with a secret masked, and the names that it unsets. */
void command_variables(const struct repro_facts *facts, struct strv *set, struct strv *unset);

/* Begins a command: it changes to `dir`, unless that is NULL, and sets the variables as the run had them. */
void command_begin(struct buf *command, const char *dir, const struct repro_facts *facts);

/* These quote each word for the shell. */
void command_add_word(struct buf *command, const char *word);
void command_add_words(struct buf *command, const struct strv *words);
