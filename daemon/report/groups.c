#include "daemon/report/groups.h"

#include <string.h>

#include "common/text.h"

void groups_add(struct groups *groups, const char *key, cJSON *value)
{
	struct member member = { .key = xstrdup(key), .value = value, .order = groups->count };

	*ARRAY_PUSH(groups->members, groups->count) = member;
}

static int by_key(const void *a, const void *b)
{
	const struct member *left = a, *right = b;
	int order = strcmp(left->key, right->key);

	return order ? order : (left->order > right->order) - (left->order < right->order);
}

cJSON *groups_finish(struct groups *groups, const char *key_name, const char *values_name)
{
	cJSON *list = cJSON_CreateArray();

	if (groups->count)
		qsort(groups->members, groups->count, sizeof *groups->members, by_key);
	for (size_t first = 0, end = 0; first < groups->count; first = end) {
		cJSON *group = json_push_object(list);

		json_set_str(group, key_name, groups->members[first].key);
		json_set_int(group, "count", 0);
		for (; end < groups->count && str_equal(groups->members[end].key, json_str(group, key_name)); end++) {
			if (values_name)
				cJSON_AddItemToArray(json_array_at(group, values_name), groups->members[end].value);
			free(groups->members[end].key);
		}
		json_set_int(group, "count", (long)(end - first));
	}
	free(groups->members);
	*groups = (struct groups){ 0 };
	json_sort_by(list, "count");
	return list;
}

struct ranked {
	cJSON *item;
	double value;
	size_t order;
};

static int by_rank(const void *a, const void *b)
{
	const struct ranked *left = a, *right = b;

	if (left->value != right->value)
		return left->value > right->value ? -1 : 1;
	return (left->order > right->order) - (left->order < right->order);
}

void json_sort_by(cJSON *array, const char *key)
{
	SCOPED(mem) struct ranked *items = NULL;
	size_t count = 0;

	for (cJSON *item; (item = cJSON_DetachItemFromArray(array, 0));) {
		struct ranked ranked = { .item = item, .value = json_num(item, key, 0), .order = count };

		*ARRAY_PUSH(items, count) = ranked;
	}
	if (count)
		qsort(items, count, sizeof *items, by_rank);
	for (size_t i = 0; i < count; i++)
		cJSON_AddItemToArray(array, items[i].item);
}
