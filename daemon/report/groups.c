#include "daemon/report/groups.h"

#include "daemon/framework/pytest/nodeid.h"

struct sort_entry {
	cJSON *item;
	double number;
	const char *text;
	size_t position;
};

static int compare_entries(const void *a, const void *b)
{
	const struct sort_entry *left = a, *right = b;

	if (left->number != right->number)
		return COMPARE(right->number, left->number);
	if (!str_equal(left->text, right->text))
		return strcmp(left->text, right->text);
	return left->position < right->position ? -1 : 1;
}

void json_sort_by(cJSON *array, const char *key, const char *tie_key)
{
	size_t count = (size_t)cJSON_GetArraySize(array);
	SCOPED(mem) struct sort_entry *entries = xcalloc(count + 1, sizeof *entries);

	for (size_t i = 0; i < count; i++) {
		cJSON *item = cJSON_DetachItemFromArray(array, 0);

		entries[i] = (struct sort_entry){ .item = item,
						  .number = json_num(item, key, 0),
						  .text = tie_key ? json_str(item, tie_key) : "",
						  .position = i };
	}
	qsort(entries, count, sizeof *entries, compare_entries);
	ARRAY_EACH(entry, entries, count)
		cJSON_AddItemToArray(array, entry->item);
}

void json_increase(cJSON *object, const char *key, long by)
{
	json_set_int(object, key, json_int(object, key, 0) + by);
}

cJSON *groups_at(struct groups *groups, const char *name)
{
	size_t *position = string_index_at(&groups->positions, str_or(name, ""));

	if (!*position) {
		cJSON *group = cJSON_CreateObject();

		json_set_str(group, groups->key, name);
		*ARRAY_PUSH(groups->items, groups->count) = group;
		*position = groups->count;
	}
	return groups->items[*position - 1];
}

cJSON *groups_add(struct groups *groups, const char *name, const char *nodeid)
{
	cJSON *group = groups_at(groups, name);

	json_increase(group, "count", 1);
	if (nodeid)
		json_push_str(json_array_at(group, "nodeids"), nodeid);
	return group;
}

cJSON *groups_finish(struct groups *groups, enum group_order ties)
{
	cJSON *array = cJSON_CreateArray();

	ARRAY_EACH(group, groups->items, groups->count)
		cJSON_AddItemToArray(array, *group);
	json_sort_by(array, "count", ties == BY_NAME ? groups->key : NULL);
	free(groups->items);
	string_index_drop(&groups->positions);
	return array;
}

struct grouping {
	const struct filter *filter;
	struct signer *signer;
	const cJSON *suites;
	struct groups groups;
};

/* Returns NULL if the test is in no group. The caller frees the name. */
static char *name_group(const struct grouping *grouping, const struct result_row *row)
{
	if (str_equal(grouping->groups.key, "signature"))
		return result_failure(row) ? signature_of(grouping->signer, result_failure(row)) : NULL;
	SCOPED(str) char *class = str_equal(grouping->groups.key, "class") ? nodeid_class(row->nodeid) : NULL;

	if (str_or(class, NULL))
		return xstrdup(class);
	JSON_EACH(suite, grouping->suites)
		if (json_int(suite, "id", 0) == row->suite)
			return xstrdup(json_str(suite, "path"));
	return NULL;
}

static bool add_row(void *context, const struct result_row *row)
{
	struct grouping *grouping = context;
	bool is_selected = filter_passes(grouping->filter, row) ||
			   (row->provisional && filter_passes(grouping->filter, row->provisional));
	SCOPED(str) char *name = is_selected ? name_group(grouping, row) : NULL;

	if (!name)
		return true;
	cJSON *group = groups_add(&grouping->groups, name, row->nodeid);
	bool needs_excerpt = json_get(group, "signature") && !json_get(group, "excerpt");
	SCOPED(str) char *excerpt = needs_excerpt ? excerpt_of(grouping->signer, result_failure(row)) : NULL;

	json_increase(json_object_at(group, "counts"), outcome_name(row->provisional ? OUTCOME_PENDING : row->outcome),
		      1);
	if (excerpt)
		json_set_str(group, "excerpt", excerpt);
	return true;
}

cJSON *group_results_by(struct store *store, struct scope scope, const struct filter *filter, struct signer *signer,
			const char *key)
{
	SCOPED(json) cJSON *suites = store_suites(store, scope.campaign);
	struct grouping grouping = { .filter = filter, .signer = signer, .suites = suites, .groups.key = key };

	store_each_result(store, scope, 0, add_row, &grouping);
	return groups_finish(&grouping.groups, AS_ADDED);
}
