#include "daemon/triage/diagnosis_state.h"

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

cJSON *trial_spec_to_json(const struct trial_spec *trial_spec)
{
	cJSON *object = cJSON_CreateObject();

	for (int change = 0; change < MOST_CHANGES; change++)
		if (trial_spec->changes & change_bit(change))
			json_push_num(json_array_at(object, "changes"), change);
	json_set_str(object, "backend", STAGE_NAMES[trial_spec->stage][0]);
	json_set_str(object, "subsystem", STAGE_NAMES[trial_spec->stage][1]);
	json_set_int(object, "from", trial_spec->from);
	json_set_int(object, "to", trial_spec->to);
	json_set_int(object, "first", trial_spec->first);
	json_set_int(object, "count", trial_spec->count);
	return object;
}

struct trial_spec trial_spec_of(const cJSON *object)
{
	struct trial_spec trial_spec = { .from = (int)json_int(object, "from", 0),
					 .to = (int)json_int(object, "to", 0),
					 .first = (int)json_int(object, "first", 0),
					 .count = (int)json_int(object, "count", 1) };

	JSON_EACH(change, json_get(object, "changes"))
		trial_spec.changes |= change_bit(change->valueint);
	for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
		if (str_equal(STAGE_NAMES[stage][0], json_str(object, "backend")) &&
		    str_equal(STAGE_NAMES[stage][1], json_str(object, "subsystem")))
			trial_spec.stage = stage;
	return trial_spec;
}

static void add_changes(struct diagnosis_search *diagnosis_search, const cJSON *changes)
{
	JSON_EACH(change, changes) {
		int index = diagnosis_search->changes++;
		const cJSON *first = json_first(changes);

		for (; !str_equal(json_str(first, "key"), json_str(change, "key")); first = first->next)
			diagnosis_search->keys[index]++;
		diagnosis_search->earlier |= json_bool(change, "earlier") ? change_bit(index) : 0;
		diagnosis_search->likely |= json_bool(change, "likely") ? change_bit(index) : 0;
		diagnosis_search->apart |= json_bool(change, "apart") ? change_bit(index) : 0;
	}
}

struct conclusion case_conclude(const cJSON *cluster_state, struct strv *different)
{
	SCOPED(mem) struct past_trial *trials = NULL;
	struct diagnosis_search diagnosis_search = { .nodes = (int)json_count(cluster_state, "nodeids"),
						     .predecessors = (int)json_int(cluster_state, "predecessors", 0),
						     .under_compiler = json_bool(cluster_state, "under_compiler"),
						     .may_split = json_int(cluster_state, "splits", 0) < MOST_SPLITS,
						     .only_order = json_bool(cluster_state, "only_order"),
						     .is_hazard = json_bool(cluster_state, "is_hazard"),
						     .is_of_release_1_1 = !json_get(cluster_state, "method") };
	SCOPED(mem) bool *differs = xcalloc((size_t)diagnosis_search.nodes, sizeof *differs);
	int node = 0;

	add_changes(&diagnosis_search, json_get(cluster_state, "changes"));
	JSON_EACH(trial, json_get(cluster_state, "trials"))
		*ARRAY_PUSH(trials, diagnosis_search.trial_count) =
			(struct past_trial){ trial_spec_of(trial), json_str(trial, "signs") };
	diagnosis_search.trials = trials;
	struct conclusion conclusion = diagnosis_search_conclude(&diagnosis_search, differs);

	JSON_EACH(nodeid, different ? json_get(cluster_state, "nodeids") : NULL)
		if (differs[node++])
			strv_push(different, nodeid->valuestring);
	return conclusion;
}

void case_close(cJSON *book, cJSON *cluster_state, const struct strv *different)
{
	static const char *const shared[] = { "signature", "own_signatures", "changes", "under_compiler",
					      "is_timeout" };

	json_set_bool(cluster_state, "closed", true);
	if (!different->count)
		return;
	cJSON *rest = json_push_object(book);

	for (size_t i = 0; i < ARRAY_LEN(shared); i++)
		json_set(rest, shared[i], json_copy(json_get(cluster_state, shared[i])));
	json_set(rest, "nodeids", json_from_strv(different));
	json_set_int(rest, "splits", json_int(cluster_state, "splits", 0) + 1);
}
