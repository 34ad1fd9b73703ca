/* plan.h - what is decided about a run's work when it is submitted: what to collect, and which tests to keep. */
#pragma once

#include "proto/codec.h"

/* What one test process is to collect. */
struct collect_request {
	struct strv paths;       /* The runner's arguments. With none, it collects the whole project. */
	struct strv only;        /* Of the files under those, it opens just these. With none, it opens all. */
	struct strv skip;        /* It never opens these. */
	struct strv conftests;   /* It loads these, although it may open no file beside them. */
	bool nothing_to_collect; /* All of the paths are gone, so their empty list does not mean the whole project. */
	bool session;            /* It reports the runner's order of the tests of all files. */
	bool together;           /* The tests will all run in one process, so no file is collected by itself. */
	bool like_pytest;        /* They will also go on after a failure, as under plain pytest. */
};

extern const struct field COLLECT_REQUEST_FIELDS[];
void collect_request_drop(struct collect_request *request);

/* The job that tells a test process to collect this. The caller frees it. */
cJSON *collect_request_job(const struct collect_request *request);

/* The same for a pass of discovery, in which the process also reports what it finds. */
cJSON *collect_request_discovery_job(const struct collect_request *request);

/* Whether the file is at or under one of the paths, and is not ruled out by `only`. */
bool collect_request_covers(const struct collect_request *request, const char *file);

/*
 * Files that are collected and run in the same surroundings. A file in no group has the run's own.
 *
 * A file may be in several groups if their labels differ, and then runs once for each. With the label "gloo", its suite
 * is FILE[gloo], and the ids of its tests end in [gloo].
 */
struct file_group {
	char *label;       /* NULL, or a word of letters, digits, '_' and '-'. */
	struct strv files; /* Relative to the run's folder, and no folders. The run need not have chosen them all. */
	struct strv env;   /* NAME=VALUE, or NAME to unset. */
	int gpus;          /* How many its processes see; 0 for the run's --gpus-per-job. */
	char *handler;     /* NULL, or the name of a set-up that the plugin does. */
	bool isolated;     /* Each test gets a process of its own. */
	bool serial;       /* Its tests must have their GPUs to themselves. */
	bool uses_ports;   /* Its tests listen on fixed ports, so two of them must not share a network. */
};

struct file_groups {
	struct file_group *items;
	size_t count;
};

extern const struct field FILE_GROUP_FIELDS[];
void file_group_drop(struct file_group *group);

/* Appends a copy of the group, and returns that. It stays in place until the next is added. */
struct file_group *file_groups_add(struct file_groups *groups, const struct file_group *group);
void file_groups_drop(struct file_groups *groups);

/* Tells a test process the group's label and handler. */
void file_group_add_to_job(const struct file_group *group, cJSON *job);

/* What a trial does differently from the run that failed. */
struct variation {
	int cluster;        /* The position of the cluster of failures that it is for. */
	cJSON *search_step; /* The step of the search that asked for it, in the words of its kind of experiment. */
	struct strv env;    /* NAME=VALUE, or NAME to unset. It reaches the test processes, but no check or probe. */
	char *python;       /* The same holds for this. */
	double timeout;     /* 0 leaves the limit as it is. */
	struct strv survey; /* The process is to report which of these variables nothing in it reads. */
	bool logs_calls;    /* The GPU libraries log their calls, and the worker reports those. */
	char *script;       /* This shell script runs in place of the trial's one test, in a clean environment. */
	struct strv script_env; /* These variables are added to that. */

	/* A trial on another build than its parent's has that build's environment and caches in this folder of the
	 * parent's. */
	char *build_folder;
};

static inline bool variation_changes_process(const struct variation *variation)
{
	return variation->env.count || variation->python;
}

/* The small part of the plan, which stays in memory with the run. */
struct run_plan {
	struct collect_request collect;
	struct file_groups groups;
	struct strv guesses; /* The files that are likely to run first, for spares to import during discovery. */
	double failure_rate; /* The share of its tests that failed last time. */
	char *victim;        /* The test that a bisection is about. */
	int base;            /* The run that an experiment examines. */

	/* These are of a trial. */
	struct variation variation;
	bool runs_each; /* It may use several processes. Otherwise its first process must reach the last test. */
};

extern const struct field RUN_PLAN_FIELDS[];
void run_plan_drop(struct run_plan *plan);

/* A bisection that release 1.0 stored has no base, and is taken to be of the first run. */
static inline int run_plan_base(const struct run_plan *plan)
{
	return plan->base ? plan->base : 1;
}

/* A rule that leaves tests out. It has a `nodeid`, the `name` and `class` of PyTorch's disabled tests, or a `pattern`.
 */
struct exclusion {
	const char *nodeid; /* It may also be a function, class, file or folder. */
	const char *name, *class;
	const char *syntax, *pattern, *scope; /* See intake/skip_pattern.h. */
	const char *reason;
};

struct exclusions {
	struct exclusion *items;
	size_t count;
};

extern const struct field EXCLUSION_FIELDS[];
void exclusions_add(struct exclusions *rules, const struct exclusion *rule);
void exclusions_drop(struct exclusions *rules);

/* Which of the collected tests a run is to have. It may be large, so it is read from the store only when needed. */
struct choice {
	struct strv paths;      /* The files and folders that hold them. */
	struct strv wanted;     /* Tests, functions, classes, files or folders. With none, all are wanted. */
	bool listed;            /* Each wanted test gets a verdict of its own, even if its file cannot be collected. */
	struct strv file_nodes; /* The wanted ids that are whole files, which an earlier run could not collect. */
	char *regex;
	struct exclusions exclusions;
};

extern const struct field CHOICE_FIELDS[];
void choice_drop(struct choice *choice);
