/*
 * runner_plan.h - what PyTorch's test/run_test.py says that it would run, and how.
 *
 * Its lists depend on the build of torch, on variables and on the GPUs, so a child imports it and asks (ask_runner.py).
 * That takes seconds, so it is done once for each run, apart from the probe. Files are relative to the run's folder.
 */
#pragma once

#include "daemon/framework/framework.h"

struct runner_entry {
	char *name;    /* As the runner spells it: "distributed/test_store", or "doctests". */
	char *file;    /* test/NAME.py, even if there is no such file. */
	char *handler; /* The name of its function in CUSTOM_HANDLERS, or NULL. */
	bool serial, has_file;
};

/* It is empty for a project that has no such runner. */
struct runner_plan {
	char *problem; /* Why there is no plan. */
	LIST_OF(struct runner_entry) entries;
	char *own_file, *distributed_folder;
	cJSON *backends; /* DISTRIBUTED_TESTS_CONFIG: the variables of each backend, by its name. */
	struct strv rocm_blocklist;
	struct strv selected; /* The files of the selections that were asked for. */
};

/* One call of run_test.py. Both members have spaces between their words. */
struct runner_selection {
	const char *arguments;
	const char *include; /* The entries for -i, or NULL for all. */
};

struct runner_question {
	LIST_OF(struct runner_selection) selections;
	int gpus;         /* How many a distributed file will get; 0 on the cpu. */
	int gpus_in_view; /* If the child sees fewer, the runner is told of the others. */
	const char *arch;
};

/* Fills the child's command, and returns its input. The build must have a `runner`. */
const char *runner_plan_ask(struct project project, const struct runner_question *question, struct strv *argv);

/* Finds the plan in all that the child printed. If there is none, the plan has `failure` as its problem. */
void runner_plan_parse(struct runner_plan *plan, const char *printed, const char *failure);

/* Copies into the build what is still needed when the run has been stored. */
void runner_plan_keep(const struct runner_plan *plan, struct pytorch_checkout *checkout);

void runner_plan_drop(struct runner_plan *plan);
