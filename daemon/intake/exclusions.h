/* exclusions.h - the nodes that a run leaves out on purpose. */
#pragma once

#include "common/err.h"
#include "common/json.h"

/* Appends { node, reason } for the `exclude` and `exclude_file` of `params`. */
int exclusions_read(const cJSON *params, const char *dir, cJSON *rules, struct err *e);

/* Appends { name, class, reason } for each test that PyTorch's JSON disables in this environment. */
int exclusions_parse_disabled(const char *text, const char *name, const struct strv *env, cJSON *rules, struct err *e);

/* The rules, indexed. They must outlive it. */
struct exclusions {
	const cJSON **sorted;
	size_t count;
};

void exclusions_index(struct exclusions *exclusions, const cJSON *rules);
void exclusions_drop(struct exclusions *exclusions);

/* The rule that covers the node, or NULL. */
const cJSON *exclusions_match(const struct exclusions *exclusions, const char *nodeid);

/* "disabled" or "excluded". */
const char *exclusion_cause(const cJSON *rule);
