#include "daemon/triage/casebook.h"

#include <string.h>

#include "common/text.h"

enum { MOST_SPLITS = 4 };

const char *const STAGE_NAMES[STAGE_COUNT][2] = {
	[STAGE_EAGER] = { "eager" },
	[STAGE_AOT_EAGER] = { "aot_eager" },
	[STAGE_PARTITION] = { "aot_eager_decomp_partition" },
	[STAGE_DECOMPOSITION] = { "aot_eager_decomp_partition", "decomposition" },
	[STAGE_INDUCTOR] = { "inductor" },
	[STAGE_PRE_GRAD] = { "inductor", "pre_grad_passes" },
	[STAGE_JOINT_GRAPH] = { "inductor", "joint_graph_passes" },
	[STAGE_POST_GRAD] = { "inductor", "post_grad_passes" },
	[STAGE_CUDAGRAPHS] = { "inductor", "cudagraphs" },
	[STAGE_LOWERINGS] = { "inductor", "lowerings" },
};

cJSON *recipe_to_json(const struct recipe *recipe)
{
	cJSON *object = cJSON_CreateObject();

	for (int change = 0; change < MOST_CHANGES; change++)
		if (recipe->changes & change_bit(change))
			json_push_num(json_array_at(object, "changes"), change);
	json_set_str(object, "backend", STAGE_NAMES[recipe->stage][0]);
	json_set_str(object, "subsystem", STAGE_NAMES[recipe->stage][1]);
	json_set_int(object, "from", recipe->from);
	json_set_int(object, "to", recipe->to);
	json_set_int(object, "first", recipe->first);
	json_set_int(object, "count", recipe->count);
	return object;
}

struct recipe recipe_of(const cJSON *object)
{
	struct recipe recipe = { .from = (int)json_int(object, "from", 0),
				 .to = (int)json_int(object, "to", 0),
				 .first = (int)json_int(object, "first", 0),
				 .count = (int)json_int(object, "count", 1) };

	JSON_EACH(change, json_get(object, "changes"))
		recipe.changes |= change_bit(change->valueint);
	for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
		if (str_equal(STAGE_NAMES[stage][0], json_str(object, "backend")) &&
		    str_equal(STAGE_NAMES[stage][1], json_str(object, "subsystem")))
			recipe.stage = stage;
	return recipe;
}

static void add_changes(struct inquiry *inquiry, const cJSON *changes)
{
	JSON_EACH(change, changes) {
		int index = inquiry->changes++;
		const cJSON *first = json_first(changes);

		for (; !str_equal(json_str(first, "key"), json_str(change, "key")); first = first->next)
			inquiry->keys[index]++;
		inquiry->earlier |= json_bool(change, "earlier") ? change_bit(index) : 0;
		inquiry->likely |= json_bool(change, "likely") ? change_bit(index) : 0;
		inquiry->apart |= json_bool(change, "apart") ? change_bit(index) : 0;
	}
}

struct conclusion case_conclude(const cJSON *dossier, struct strv *different)
{
	SCOPED(mem) struct past_trial *trials = NULL;
	struct inquiry inquiry = { (int)json_count(dossier, "nodeids"),
				   (int)json_int(dossier, "predecessors", 0),
				   .under_compiler = json_bool(dossier, "under_compiler"),
				   .may_split = json_int(dossier, "splits", 0) < MOST_SPLITS,
				   .only_order = json_bool(dossier, "only_order"),
				   .is_hazard = json_bool(dossier, "is_hazard"),
				   .is_of_release_1_1 = !json_get(dossier, "method") };
	SCOPED(mem) bool *differs = xcalloc((size_t)inquiry.nodes, sizeof *differs);
	int node = 0;

	add_changes(&inquiry, json_get(dossier, "changes"));
	JSON_EACH(trial, json_get(dossier, "trials"))
		*ARRAY_PUSH(trials, inquiry.trial_count) =
			(struct past_trial){ recipe_of(trial), json_str(trial, "signs") };
	inquiry.trials = trials;
	struct conclusion conclusion = inquiry_conclude(&inquiry, differs);

	JSON_EACH(nodeid, different ? json_get(dossier, "nodeids") : NULL)
		if (differs[node++])
			strv_push(different, nodeid->valuestring);
	return conclusion;
}

void case_close(cJSON *book, cJSON *dossier, const struct strv *different)
{
	static const char *const shared[] = { "signature", "own_signatures", "changes", "under_compiler",
					      "is_timeout" };

	json_set_bool(dossier, "closed", true);
	if (!different->count)
		return;
	cJSON *rest = json_push_object(book);

	for (size_t i = 0; i < ARRAY_LEN(shared); i++)
		json_set(rest, shared[i], json_copy(json_get(dossier, shared[i])));
	json_set(rest, "nodeids", json_from_strv(different));
	json_set_int(rest, "splits", json_int(dossier, "splits", 0) + 1);
}
