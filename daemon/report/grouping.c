#include "daemon/report/grouping.h"

#include "common/index.h"
#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/report/groups.h"

struct grouping {
	const struct filter *filter;
	struct signer *signer;
	const char *key;
	cJSON *suites, *groups, **by_number;
	size_t count;
	struct string_index numbers;
};

static char *name_group(struct grouping *grouping, const struct result_row *row)
{
	if (str_equal(grouping->key, "signature"))
		return result_failure(row) ? signature_of(grouping->signer, result_failure(row)) : NULL;
	SCOPED(str) char *class = str_equal(grouping->key, "class") ? nodeid_class(row->nodeid) : NULL;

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
	size_t *number = string_index_at(&grouping->numbers, name);

	if (!*number) {
		*ARRAY_PUSH(grouping->by_number, grouping->count) = json_push_object(grouping->groups);
		*number = grouping->count;
		json_set_str(grouping->by_number[*number - 1], grouping->key, name);
	}
	cJSON *group = grouping->by_number[*number - 1], *counts = json_object_at(group, "counts");
	const char *outcome = outcome_name(row->provisional ? OUTCOME_PENDING : row->outcome);

	json_set_int(group, "count", json_int(group, "count", 0) + 1);
	json_set_int(counts, outcome, json_int(counts, outcome, 0) + 1);
	json_push_str(json_array_at(group, "nodeids"), row->nodeid);
	return true;
}

cJSON *group_nodes(struct store *store, struct scope scope, const struct filter *filter, struct signer *signer,
		   const char *key)
{
	SCOPED(json) cJSON *suites = store_suites(store, scope.campaign);
	struct grouping grouping = {
		.filter = filter, .signer = signer, .key = key, .suites = suites, .groups = cJSON_CreateArray()
	};

	store_each_result(store, scope, 0, add_row, &grouping);
	string_index_drop(&grouping.numbers);
	free(grouping.by_number);
	json_sort_by(grouping.groups, "count");
	return grouping.groups;
}
