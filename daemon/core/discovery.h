/*
 * discovery.h - which pytest process to run next until every file is accounted for.
 *
 * All files are collected in one process. A file that fails there is a suspect: if it took the process down, the
 * pass is repeated without it. Each suspect is then collected alone, and is broken only if it fails again.
 */
#pragma once

#include "common/json.h"

enum file_state { FILE_FINE, FILE_SUSPECT, FILE_BROKEN };

struct found_file {
	char *path, *note;
	enum file_state state;
	struct strv nodes;
	bool *serial; /* one per node */
	size_t serial_count;
	cJSON *failure; /* message, traceback and output */
	bool listed;    /* the latest pass reported it as a suite */
};

struct discovery {
	struct strv paths; /* what the user asked for; none means pytest's own choice */
	struct found_file *files;
	size_t file_count, node_count;
	cJSON *config_args; /* what makes a batch read the same configuration */
	bool collected_all;
	long alone, current; /* indexes of files, or -1 */
	bool pass_succeeded, pass_blamed;
	int blameless_deaths;
	char *problem; /* why discovery cannot succeed */
};

void discovery_init(struct discovery *discovery, const struct strv *paths);
void discovery_drop(struct discovery *discovery);

/* Whether it is over, with or without a problem. */
bool discovery_is_over(const struct discovery *discovery);

/* The plugin's job for the next process. */
cJSON *discovery_next_job(struct discovery *discovery);

/* Takes each worker message about that process, `ended` last. */
void discovery_hear(struct discovery *discovery, const cJSON *message);
