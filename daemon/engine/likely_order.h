/* likely_order.h - gives core/ordering.c the facts about a run's tests, and visits them in the order that it chooses.
 */
#pragma once

#include "daemon/core/queue.h"
#include "daemon/intake/settings.h"
#include "daemon/store/journal.h"

/* Whether the options ask for --order likely, by its name or otherwise. */
bool likely_order_is_wanted(const struct run_spec *spec);

struct likely_order {
	struct store *reader;
	struct scope run;
	const char *setting; /* The history of the tests is kept under this. */
	const struct build *build;
	const struct settings *settings;
	const struct origins *origins;
	struct width_limits limits;
	int slots;
	double start_cost; /* 0 if no process has started yet */
	double time_left;

	/* Each of these is given `context`. */
	void *context;
	int (*batch_size_of)(void *context, const char *suite_path); /* 0 if it shares the process of other files */

	/*
	 * The next tests are of one file, and in its order. With `needs_process` they must not share the process of
	 * those before them: that has had later tests of their file, or its retries are to come first.
	 */
	void (*begin_part)(void *context, bool needs_process, bool is_extra);
	void (*visit)(void *context, const struct open_node *node);
};

/* Takes the place of store_each_node. It reads files, so it must not run on the loop. */
void likely_order_each_node(const struct likely_order *order);
