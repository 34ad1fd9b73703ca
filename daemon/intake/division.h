/*
 * division.h - narrows a manifest to the shard that --shard names.
 *
 * This gives each test its cost, and core/shards.h then divides them. A cost comes only from the test and from
 * --durations. The order of collection, the options for processes and GPUs, and the store's history play no part.
 */
#pragma once

#include "daemon/framework/framework.h"
#include "daemon/intake/manifest.h"
#include "daemon/model/durations.h"
#include "daemon/model/shard.h"

struct division {
	struct shard shard;         /* The caller sets `index` and `count`. */
	struct manifest whole;      /* The manifest as it was. */
	struct divided_test *tests; /* There is one for each of its tests. */
	char *summary;              /* One line for the log. */
	struct strv warnings;
};

struct division_facts {
	const struct discovery *discovery;
	const struct build *build;
	const struct framework *framework;
	const struct durations *durations;
};

/* It does nothing if there are no shards, or no tests. Otherwise the manifest may be left without any. */
void division_make(struct division *division, struct manifest *manifest, const struct division_facts *facts);
void division_drop(struct division *division);
