/*
 * discovery.h - decides which process to run next, until the tests of every file have been listed.
 *
 * The first pass collects all files in one process. A file that fails there is a suspect, and if it took the process
 * down, the pass is repeated without it. Each suspect is then collected alone, and is broken only if it fails again.
 *
 * If the request has `together`, the tests will run in one process too, so no file is tried alone: one that raises is
 * broken, and so is one that takes the process down twice.
 */
#pragma once

#include "daemon/model/origins.h"
#include "proto/message.h"

enum file_state { FILE_FINE, FILE_SUSPECT, FILE_BROKEN };

struct found_file {
	char *path;
	char *note; /* Why it has no tests. */
	enum file_state state;
	struct strv nodes;
	struct found_node {
		int position; /* In pytest's order of all files, if that was asked for. */
		bool serial, disabled;
	} * details; /* There is one for each of `nodes`. */
	size_t detail_count;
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
	struct message *summary; /* The `collected` message of the pass over all files. */
	bool collected_all;
	long alone;   /* The index of the file that this pass collects by itself, or -1. */
	long current; /* The index of the file that is being imported, or -1. */
	bool pass_succeeded, pass_blamed;
	int blameless_deaths; /* How many processes have died while importing no file. */
	char *problem;        /* Why discovery cannot succeed. */
};

/* It copies the request. */
void discovery_init(struct discovery *discovery, const struct collect_request *request);
void discovery_drop(struct discovery *discovery);

/* Whether it is over, with or without a problem. */
bool discovery_is_over(const struct discovery *discovery);

/* Begins a pass, and returns what its process is to collect. The caller drops that. */
struct collect_request discovery_next_pass(struct discovery *discovery);

/* Takes each worker message about that process. The last is `ended`, or `ready` if it stays to run the tests. */
void discovery_on_message(struct discovery *discovery, const struct message *message);

/* Once it is over, this is all that a later process needs in order to collect the same. The caller drops it. */
struct origins *discovery_origins(const struct discovery *discovery);
