#include "daemon/triage/diagnosis_state.h"

#include "daemon/store/runs.h"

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

/* clang-format off */
static const struct field FAILURE_FIELDS[] = { FIELD(struct failed_attempt, id), FIELD(struct failed_attempt, run), { 0 } };

/* The trials are not in the table, since the codec has no type for a set of changes. */
#define OWN(member) FIELD(struct failure_cluster, member)
#define SPARSE(member) SPARSE_FIELD(struct failure_cluster, member)
static const struct field CLUSTER_FIELDS[] = {
	OWN(signature), OWN(nodeids), SPARSE(own_signatures), LIST_FIELD(struct failure_cluster, changes, TRIAL_CHANGE_FIELDS),
	OWN(is_timeout), OWN(under_compiler), OWN(only_order), OWN(is_hazard), SPARSE(splits), SPARSE(method),
	OPTIONAL_FIELD(struct failure_cluster, failure, FAILURE_FIELDS), SPARSE(predecessors), SPARSE(broken), OWN(obstacle),
	SPARSE(unread), OWN(excerpt), OWN(closed), SPARSE(polluters), { 0 }
};
/* clang-format on */

cJSON *search_step_encode(const struct search_step *step)
{
	cJSON *object = cJSON_CreateObject();

	for (int change = 0; change < MOST_CHANGES; change++)
		if (step->changes & change_bit(change))
			json_push_num(json_array_at(object, "changes"), change);
	json_set_str(object, "backend", STAGE_NAMES[step->stage][0]);
	json_set_str(object, "subsystem", STAGE_NAMES[step->stage][1]);
	json_set_int(object, "from", step->from);
	json_set_int(object, "to", step->to);
	json_set_int(object, "first", step->first);
	json_set_int(object, "count", step->count);
	return object;
}

struct search_step search_step_decode(const cJSON *object)
{
	struct search_step step = { .from = (int)json_int(object, "from", 0),
				    .to = (int)json_int(object, "to", 0),
				    .first = (int)json_int(object, "first", 0),
				    .count = (int)json_int(object, "count", 1) };

	JSON_EACH(change, json_get(object, "changes"))
		step.changes |= change_bit(change->valueint);
	for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
		if (str_equal(STAGE_NAMES[stage][0], json_str(object, "backend")) &&
		    str_equal(STAGE_NAMES[stage][1], json_str(object, "subsystem")))
			step.stage = stage;
	return step;
}

struct diagnosis_state diagnosis_state_load(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *document = store_document(store, run, "casebook");
	struct diagnosis_state state = { 0 };

	JSON_EACH(stored, document) {
		struct failure_cluster *cluster = ARRAY_PUSH(state.clusters, state.count);

		codec_decode(CLUSTER_FIELDS, cluster, stored);
		JSON_EACH(trial, json_get(stored, "trials"))
			*ARRAY_PUSH(cluster->trials.items, cluster->trials.count) =
				(struct past_trial){ .step = search_step_decode(trial),
						     .results = xstrdup(json_str(trial, "signs")) };
	}
	return state;
}

void diagnosis_state_save(struct store *store, struct scope run, const struct diagnosis_state *state)
{
	SCOPED(json) cJSON *document = cJSON_CreateArray();

	ARRAY_EACH(cluster, state->clusters, state->count) {
		cJSON *stored = codec_encode(CLUSTER_FIELDS, cluster, json_push_object(document));

		ARRAY_EACH(past, cluster->trials.items, cluster->trials.count) {
			cJSON *trial = search_step_encode(&past->step);

			json_set_str(trial, "signs", past->results);
			cJSON_AddItemToArray(json_array_at(stored, "trials"), trial);
		}
	}
	store_put_document(store, run, "casebook", document);
}

void diagnosis_state_drop(struct diagnosis_state *state)
{
	ARRAY_EACH(cluster, state->clusters, state->count) {
		ARRAY_EACH(past, cluster->trials.items, cluster->trials.count)
			mem_drop(&past->results);
		free(cluster->trials.items);
		codec_drop(CLUSTER_FIELDS, cluster);
	}
	free(state->clusters);
}

struct conclusion cluster_conclude(const struct failure_cluster *cluster, struct strv *different)
{
	const struct trial_change *changes = cluster->changes.items;
	SCOPED(mem) bool *differs = xcalloc(cluster->nodeids.count, sizeof *differs);
	struct diagnosis_search search = { .tests = (int)cluster->nodeids.count,
					   .predecessors = cluster->predecessors,
					   .changes = (int)cluster->changes.count,
					   .under_compiler = cluster->under_compiler,
					   .may_split = cluster->splits < MOST_SPLITS,
					   .only_order = cluster->only_order,
					   .is_hazard = cluster->is_hazard,
					   .is_of_release_1_1 = !cluster->method,
					   .trials = cluster->trials.items,
					   .trial_count = cluster->trials.count };

	for (int i = 0; i < search.changes; i++) {
		/* A key is numbered by the first change that has it. */
		while (!str_equal(changes[search.keys[i]].key, changes[i].key))
			search.keys[i]++;
		search.earlier |= changes[i].earlier ? change_bit(i) : 0;
		search.likely |= changes[i].likely ? change_bit(i) : 0;
		search.apart |= changes[i].apart ? change_bit(i) : 0;
	}
	struct conclusion conclusion = diagnosis_search_conclude(&search, differs);

	for (int i = 0; i < search.tests && !conclusion.needs_trial; i++)
		if (differs[i])
			strv_push(different, cluster->nodeids.items[i]);
	return conclusion;
}

void diagnosis_state_split(struct diagnosis_state *state, size_t number, const struct strv *different)
{
	const struct failure_cluster *cluster = &state->clusters[number];
	struct failure_cluster rest = { .signature = cluster->signature,
					.nodeids = *different,
					.own_signatures = cluster->own_signatures,
					.changes = cluster->changes,
					.is_timeout = cluster->is_timeout,
					.under_compiler = cluster->under_compiler,
					.splits = cluster->splits + 1 };

	codec_copy(CLUSTER_FIELDS, ARRAY_PUSH(state->clusters, state->count), &rest);
}
