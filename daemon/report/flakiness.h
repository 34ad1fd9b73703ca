/* flakiness.h - the nodes that both passed and failed on the same code, from the runs' digests. */
#pragma once

#include "daemon/store/store.h"

struct flaky_node {
	char *nodeid;
	long passes, failures, campaigns;
	uint64_t settings; /* a bit for each of the list's */
	long node;         /* its last failure is of this node, in this run */
	int run;
};

/* Those with most failures first. */
struct flaky_list {
	struct flaky_node *nodes;
	size_t count;
	struct strv settings;
};

void flaky_list_find(struct store *store, struct flaky_list *list);
void flaky_list_drop(struct flaky_list *list);
