/*
 * discovery.h - decides which process to run next, until the tests of every file have been listed.
 *
 * The first pass collects all files in one process. A file that fails there is a suspect, and if it took the process
 * down, the pass is repeated without it. Each suspect is then collected alone, and is broken only if it fails again.
 *
 * If the request has `together`, the tests will run in one process too, so no file is tried alone: one that raises is
 * broken, and so is one that takes the process down twice.
 *
 * All of this is done for each group of files (grouping.h), in processes that have the group's surroundings. Only the
 * first group can be `together`.
 */
#pragma once

#include "daemon/core/grouping.h"
#include "daemon/model/lifted_skips.h"
#include "daemon/model/origins.h"
#include "proto/message.h"

enum file_state { FILE_FINE, FILE_SUSPECT, FILE_BROKEN };

/* A file that is in several groups is found once in each. */
struct found_file {
	char *path;
	char *suite; /* The same, with the group's label. */
	size_t group;
	bool isolated, serial, uses_ports;
	char *note; /* Why it has no tests. */
	enum file_state state;
	struct strv nodes;
	struct found_node {
		int position; /* In pytest's order of all files, if that was asked for. */
		bool serial, disabled;
	} * details; /* There is one for each of `nodes`. */
	size_t detail_count;
	struct lifted_skips lifted; /* In an audit of skips. One that has many tests may come in several parts. */
	struct suite_origin origin;
	bool only_alone; /* It can be collected by itself, but not among the others. */
	struct message *failure;
	bool is_left_out; /* The latest pass was told to skip it. */
	bool listed;      /* The latest pass reported it as a suite. */
};

struct discovery {
	struct collect_request request;
	struct found_file *files;
	size_t file_count, node_count;
	struct grouping grouping;
	struct group_progress {
		struct message *summary; /* The `collected` message of the pass over all its files. */
		bool collected_all;
	} * progress;         /* There is one for each group. */
	struct strv warnings; /* Those of all summaries. */
	size_t group;         /* The group of this pass. */
	long alone;           /* The index of the file that this pass collects by itself, or -1. */
	long current;         /* The index of the file that is being imported, or -1. */
	bool pass_succeeded, pass_blamed;
	bool pass_strayed;    /* It is importing a file that has only now turned out to belong to another group. */
	bool pass_met_others; /* It has imported such a file at any time. */
	struct strv pass_skips;
	int blameless_deaths; /* How many processes have died while importing no file. */
	char *problem;        /* Why discovery cannot succeed. */
};

/* It copies the request. */
void discovery_init(struct discovery *discovery, const struct collect_request *request,
		    const struct grouping_rules *rules);
void discovery_drop(struct discovery *discovery);

/* Whether it is over, with or without a problem. */
bool discovery_is_over(const struct discovery *discovery);

/* Begins a pass, and returns what its process is to collect. The caller drops that. */
struct collect_request discovery_next_pass(struct discovery *discovery);

/* The surroundings of that process. It sees the first so many GPUs of those that discovery holds; 0 means all. */
const struct file_group *discovery_pass_group(const struct discovery *discovery);
int discovery_pass_gpus(const struct discovery *discovery);

/* Whether it is to stay and run the tests. */
bool discovery_pass_stays(const struct discovery *discovery);

/* Takes each worker message about that process. The last is `ended`, or `ready` if it stays to run the tests. */
void discovery_on_message(struct discovery *discovery, const struct message *message);

/* Whether the file gives the run an error. A conftest does not if it fails only in a group that has no use for it. */
bool discovery_is_broken(const struct discovery *discovery, const struct found_file *file);

/* Once it is over, this is all that a later process needs in order to collect the same. The caller drops it. */
struct origins *discovery_origins(const struct discovery *discovery);
