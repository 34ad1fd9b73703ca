/*
 * discovery.h - which pytest process to run next until every file is accounted for.
 *
 * All files are collected in one process. A file that fails there is a suspect: if it took the process down, the
 * pass is repeated without it. Each suspect is then collected alone, and is broken only if it fails again.
 *
 * If the request has `together`, the tests will run in one process too, so no file is tried alone: one that raises is
 * broken, and so is one that takes the process down twice.
 */
#pragma once

#include "proto/message.h"

enum file_state { FILE_FINE, FILE_SUSPECT, FILE_BROKEN };

struct found_file {
	char *path, *note;
	enum file_state state;
	struct strv nodes;
	struct found_node {
		int position; /* in pytest's order of all files, if that was asked for */
		bool serial, disabled;
	} * details; /* one per node */
	size_t detail_count;
	cJSON *traits;   /* what the plugin noted of where its nodes come from */
	bool only_alone; /* it collects by itself, but not among the others */
	struct message *failure;
	bool is_left_out; /* of the latest pass */
	bool listed;      /* the latest pass reported it as a suite */
};

struct discovery {
	cJSON *request; /* what all passes' jobs have: `paths`, and perhaps `only` and `conftests` */
	struct found_file *files;
	size_t file_count, node_count;
	struct message *summary; /* the `collected` message of the pass over all files */
	bool collected_all;
	long alone, current; /* indexes of files, or -1 */
	bool pass_succeeded, pass_blamed;
	int blameless_deaths;
	char *problem; /* why discovery cannot succeed */
};

void discovery_init(struct discovery *discovery, const cJSON *request);
void discovery_drop(struct discovery *discovery);

/* Whether it is over, with or without a problem. */
bool discovery_is_over(const struct discovery *discovery);

/* The plugin's job for the next process. */
cJSON *discovery_next_job(struct discovery *discovery);

/* Takes each worker message about that process. The last is `ended`, or `ready` if it stays to run the tests. */
void discovery_hear(struct discovery *discovery, const struct message *message);

/* Once it is over: all that a later process needs in order to collect the same. framework/pytest/origins.h reads it. */
cJSON *discovery_origins(const struct discovery *discovery);
