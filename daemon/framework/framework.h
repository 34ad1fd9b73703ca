/* framework.h - all that the daemon needs to know of a kind of test program. Each speaks the plugin's protocol. */
#pragma once

#include "proto/order.h"

/* A run's tests. */
struct project {
	const cJSON *options;
	const cJSON *facts; /* the probe's answer, the `injections`, and what discovery is to collect */
};

/* How the suite's own runner would go about these tests. `--batch-mode runner` follows it. */
struct runner_rules {
	bool restarts;      /* it starts a process for each file, and a fresh one after a failure */
	bool spans_files;   /* one process runs the tests of all files */
	bool chooses_order; /* the order is not known ahead, so a process is leased all its tests at once */
	int repeat;         /* how often the project asks for each test to run, if that is above 1 */
};

struct framework {
	/* Fills the command that describes the environment, and returns its input. `request` has `dir` and `identity`.
	 */
	const char *(*probe)(const cJSON *options, const cJSON *request, struct strv *argv);

	/* The probe's answer out of all that it printed, or NULL. */
	cJSON *(*read_probe)(const char *printed);

	/* The same for a command that makes the tests' own GPU library do some work; NULL if they have none. */
	const char *(*exercise_gpu)(struct project project, struct strv *argv);

	/* Fills `argv`, `plugin` and `job`, which the caller frees. */
	void (*launch)(struct project project, struct setup *setup);

	/* `project.facts` is NULL until the probe has answered. */
	struct runner_rules (*runner_rules)(struct project project);

	/* Nodes of one group, which the caller frees, are likely to take equally long. */
	char *(*group_of)(const char *nodeid);

	/* What the project itself says a node takes; below 0 if it does not. */
	double (*listed_seconds)(const cJSON *facts, const char *nodeid);

	/* Whether each node of the file needs a process of its own. */
	bool (*isolates)(const cJSON *facts, const char *file);

	/* Adds what a user should know before running these paths. `vendor` may be NULL. */
	void (*warn)(const cJSON *facts, const struct strv *paths, const char *vendor, cJSON *warnings);

	/* A shell command that runs the nodes as the campaign did. The caller frees it. */
	char *(*repro)(struct project project, const cJSON *origins, const struct strv *nodeids);

	bool ids_name_files; /* under --dir */
	bool needs_preview;  /* a process must be told at its start which nodes it may be leased */
};

/* For a probe that prints its answer on a line of its own. */
cJSON *framework_read_probe(const char *printed);
