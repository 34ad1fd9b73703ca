/* groups.h - gathering rows under a key. */
#pragma once

#include "common/json.h"

struct groups {
	struct member {
		char *key;
		cJSON *value;
		size_t order;
	} * members;
	size_t count;
};

/* Takes over `value`, which may be NULL. */
void groups_add(struct groups *groups, const char *key, cJSON *value);

/* Objects { `key_name`, count, `values_name` }, largest first. `values_name` may be NULL. Empties `groups`. */
cJSON *groups_finish(struct groups *groups, const char *key_name, const char *values_name);

/* Sorts an array of objects by a numeric member, largest first, keeping the order of equals. */
void json_sort_by(cJSON *array, const char *key);
