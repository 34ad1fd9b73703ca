/* manifest.h - a run's nodes: what discovery found, narrowed by the run's choice. */
#pragma once

#include "common/hash.h"
#include "daemon/core/discovery.h"
#include "daemon/core/ledger.h"

struct manifest_node {
	const char *nodeid;
	size_t suite, order;
	int position; /* in pytest's order of all files */
	bool serial, disabled;
	const cJSON *exclusion; /* the rule, if it is excluded */
	struct judged known;    /* a verdict that discovery has already proved; otherwise pending */
	const struct account *failure;
	const char *note; /* why the file of a missed test has no tests */
};

struct manifest {
	struct manifest_node *nodes; /* suite by suite */
	size_t node_count;
	struct manifest_suite {
		char *path;
		const char *note;
	} * suites;
	size_t suite_count;
	cJSON *rule_for_disabled;
	struct digest sha256;        /* of `text` */
	struct buf text;             /* the ids that are not excluded, each with a newline */
	struct strv idle_exclusions; /* those that match nothing, which may be typos */
};

/* It points into `discovery` and `choice`. `serial_files` is PyTorch's list, or NULL. */
void manifest_build(struct manifest *manifest, const struct discovery *discovery, const cJSON *choice,
		    const cJSON *serial_files);
void manifest_drop(struct manifest *manifest);
