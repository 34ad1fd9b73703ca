/* history.h - one node across attempts and campaigns, and the nodes that are flaky. */
#pragma once

#include "daemon/triage/signature.h"

/* As `show` prints it. */
cJSON *history_of_node(struct store *store, struct scope scope, long node, struct err *e);

/* With the settings of that run. The caller frees it. */
char *repro_of_node(struct store *store, struct scope run, const char *nodeid);

cJSON *flaky_nodes(struct store *store, struct signer *signer, const char *pattern);

/* PyTorch's { "test_x (__main__.Class)": [url, [platforms]] }, and its bot's { title, body }. */
cJSON *flaky_as_disabled_tests(const cJSON *nodes);
cJSON *flaky_as_issues(const cJSON *nodes);
