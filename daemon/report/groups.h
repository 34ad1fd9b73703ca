/* groups.h - counts things under a name, as JSON objects: tests by class, skips by reason, and so on. */
#pragma once

#include "common/index.h"
#include "daemon/triage/filter.h"

/* Start with only `key` set. */
struct groups {
	const char *key; /* The member of a group that holds its name. */
	cJSON **items;
	size_t count;
	struct string_index positions; /* By name, counted from 1. */
};

/* Finds or makes the group of that name, which may be NULL. */
cJSON *groups_at(struct groups *groups, const char *name);

/* Raises the group's `count` and returns the group. `nodeid`, unless it is NULL, is added to its `nodeids`. */
cJSON *groups_add(struct groups *groups, const char *name, const char *nodeid);

/* Frees `groups` and returns them as an array, largest first. `ties` says how groups of one size are ordered. */
enum group_order { AS_ADDED, BY_NAME };
cJSON *groups_finish(struct groups *groups, enum group_order ties);

/* Answers `results --group-by`, where `key` is signature, suite or class. Each group also has `counts`, by outcome. */
cJSON *group_results_by(struct store *store, struct scope scope, const struct filter *filter, struct signer *signer,
			const char *key);

/* Sorts objects by a number, largest first. Equals go by the text in `tie_key`, or keep their order if it is NULL. */
void json_sort_by(cJSON *array, const char *key, const char *tie_key);

/* A member that is missing starts at 0. */
void json_increase(cJSON *object, const char *key, long by);
