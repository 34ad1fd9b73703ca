/* origins.h - where a run's tests came from, as its discovery recorded it, so that later processes collect the same. */
#pragma once

#include "daemon/model/plan.h"

/* What the test process noted about one file or program. */
struct suite_origin {
	char *path;    /* The name of the suite: its file, and then its group's label in brackets if there is one. */
	char *marks;   /* A digest of the marks that hooks gave its tests. */
	bool whole;    /* It comes out right only when all files are collected. */
	bool alone;    /* It can be collected only by itself. */
	bool indirect; /* Plain pytest cannot be given its file. */
	char *as;      /* How pytest spells its file, if that is not `path`. */

	/* A PyTorch file that runs as __main__ has these: its path from test/, and that folder. */
	char *script, *test_folder;

	bool has_deselected; /* Options such as -k, or a hook, left some of its tests out. */

	int enabled; /* How many tests a GoogleTest program runs when it is left to itself. */

	/* How ctest starts a GoogleTest program that was expanded into its cases. */
	char *cwd;
	struct strv argv, env;

	/* These come from the run's file groups, and not from the test process. */
	char *file; /* NULL if that is `path`. */
	int group;  /* It counts the origins' groups from 1, and is 0 for a suite in the run's own surroundings. */
	bool isolated, serial, uses_ports;
};

/* Files that discovery collected apart from the others, because they have surroundings of their own. */
struct group_origin {
	struct file_group group;     /* Of its flags, each suite has its own. */
	struct strv skip, conftests; /* These take the place of those in `collected`. */
};

extern const struct field SUITE_ORIGIN_FIELDS[];

struct origins {
	struct collect_request collected; /* What a process must be told in order to collect all files. */
	bool is_discovered;               /* Until then there are only the paths. */
	LIST_OF(struct suite_origin) suites;
	LIST_OF(struct group_origin) groups;
	bool selective;     /* Hooks dropped or renamed tests. */
	bool own_loop;      /* A plugin has a run loop of its own. */
	char *test_folder;  /* The folder that has PyTorch's lists of known failures. */
	cJSON *requests;    /* What the project asks for at the end of a run: `reports` and `coverage`. */
	cJSON *config_args; /* Release 1.0 kept nothing but these arguments, which name pytest's configuration. */
};

/* What is assumed until discovery is over. */
struct origins *origins_presumed(const struct strv *paths);

/* For a run that release 1.0 discovered. */
struct origins *origins_of_old_run(const cJSON *config_args);

cJSON *origins_encode(const struct origins *origins);
struct origins *origins_decode(const cJSON *stored);
struct origins *origins_copy(const struct origins *origins);
void origins_drop(struct origins **origins);

/* What is known of the suite with that `path`. If discovery did not see it, all is empty, even the `path`. */
const struct suite_origin *origins_suite(const struct origins *origins, const char *path);

/* The same for the suite that a test's id belongs to, by its file and its label. */
const struct suite_origin *origins_suite_of_test(const struct origins *origins, const char *nodeid);

/* The file of a suite, which is `path` without the label. */
const char *origins_file(const struct origins *origins, const char *path);

/* The label, variables, GPUs and handler of a suite. They are empty if it has the run's own surroundings. */
const struct file_group *origins_group(const struct origins *origins, const char *path);

/* With how many GPUs a suite was collected; 0 for the run's --gpus-per-job. */
int origins_gpus(const struct origins *origins, const char *path);

/* The job of a process that is to run a suite, or with NULL all files of no group. The caller frees it. */
cJSON *origins_job(const struct origins *origins, const char *path);

/*
 * A process that collects only its own file may find other tests or marks than discovery did. To widen the file is to
 * have its processes collect all files from then on.
 */
bool origins_may_widen(const struct origins *origins, const char *file);
bool origins_marks_agree(const struct origins *origins, const char *file, const char *marks);
void origins_widen(struct origins *origins, const char *file);
