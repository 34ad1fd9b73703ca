/* manifest.h - the list of a run's tests: what discovery found, narrowed by the run's choice. */
#pragma once

#include "common/hash.h"
#include "daemon/core/discovery.h"
#include "daemon/core/ledger.h"
#include "daemon/model/build.h"

struct manifest_node {
	const char *nodeid;
	size_t suite, order;
	int position; /* In pytest's order of all files. */
	bool serial, disabled;
	const struct exclusion *exclusion; /* The rule that leaves it out, or NULL. */
	struct judged known;               /* A verdict that discovery has already proved. Otherwise it is pending. */
	const struct observation *failure;
	const char *note; /* For a missed test, why its file has no tests. */
};

struct manifest {
	struct manifest_node *nodes; /* Those of one suite are next to each other. */
	size_t node_count;
	struct manifest_suite {
		char *path;
		const char *note;
	} * suites;
	size_t suite_count;
	struct digest sha256;        /* The digest of `text`. */
	struct buf text;             /* The ids that are not excluded, each with a newline. */
	struct strv idle_exclusions; /* These match no test, so they may be typos. */
};

/* The manifest points into `discovery` and `choice`, which must outlive it. */
void manifest_build(struct manifest *manifest, const struct discovery *discovery, const struct choice *choice,
		    const struct build *build);

/* Fills `text` and `sha256` from the nodes. */
void manifest_seal(struct manifest *manifest);
void manifest_drop(struct manifest *manifest);
