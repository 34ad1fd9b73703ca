#include "daemon/model/plan.h"

/* clang-format off */
#define REQUEST(member) FIELD(struct collect_request, member)
const struct field COLLECT_REQUEST_FIELDS[] = {
	REQUEST(paths), SPARSE_FIELD(struct collect_request, only), REQUEST(skip), REQUEST(conftests),
	REQUEST(nothing_to_collect), REQUEST(session), REQUEST(together), REQUEST(like_pytest), { 0 }
};

static const struct field VARIATION_FIELDS[] = {
	SPARSE_FIELD_AS("case", struct variation, cluster), FIELD_AS("recipe", struct variation, search_step),
	VARIABLES_FIELD(struct variation, env), FIELD(struct variation, python), SPARSE_FIELD(struct variation, timeout),
	SPARSE_FIELD(struct variation, survey), { 0 }
};

#define PLAN(member) FIELD(struct run_plan, member)
const struct field RUN_PLAN_FIELDS[] = {
	INLINE_FIELD(struct run_plan, collect, COLLECT_REQUEST_FIELDS), PLAN(guesses), PLAN(failure_rate), PLAN(victim),
	SPARSE_FIELD(struct run_plan, base), STRUCT_FIELD(struct run_plan, variation, VARIATION_FIELDS), PLAN(runs_each), { 0 }
};

const struct field EXCLUSION_FIELDS[] = {
	FIELD_AS("node", struct exclusion, nodeid), FIELD(struct exclusion, name), FIELD(struct exclusion, class),
	FIELD(struct exclusion, reason), { 0 }
};

const struct field CHOICE_FIELDS[] = {
	FIELD(struct choice, paths), SPARSE_FIELD(struct choice, wanted), FIELD(struct choice, listed),
	SPARSE_FIELD(struct choice, file_nodes), FIELD(struct choice, regex),
	LIST_FIELD(struct choice, exclusions, EXCLUSION_FIELDS), { 0 }
};
/* clang-format on */

void collect_request_drop(struct collect_request *request)
{
	codec_drop(COLLECT_REQUEST_FIELDS, request);
}

cJSON *collect_request_job(const struct collect_request *request)
{
	return codec_encode(COLLECT_REQUEST_FIELDS, request, cJSON_CreateObject());
}

cJSON *collect_request_discovery_job(const struct collect_request *request)
{
	cJSON *job = collect_request_job(request);

	json_set_bool(job, "discover", true);
	return job;
}

void run_plan_drop(struct run_plan *plan)
{
	codec_drop(RUN_PLAN_FIELDS, plan);
}

void exclusions_add(struct exclusions *rules, const struct exclusion *rule)
{
	codec_copy(EXCLUSION_FIELDS, ARRAY_PUSH(rules->items, rules->count), rule);
}

void exclusions_drop(struct exclusions *rules)
{
	ARRAY_EACH(rule, rules->items, rules->count)
		codec_drop(EXCLUSION_FIELDS, rule);
	free(rules->items);
	*rules = (struct exclusions){ 0 };
}

void choice_drop(struct choice *choice)
{
	codec_drop(CHOICE_FIELDS, choice);
}
