#include "daemon/model/plan.h"

/* clang-format off */
#define REQUEST(member) FIELD(struct collect_request, member)
const struct field COLLECT_REQUEST_FIELDS[] = {
	REQUEST(paths), SPARSE_FIELD(struct collect_request, only), REQUEST(skip), REQUEST(conftests),
	REQUEST(nothing_to_collect), REQUEST(session), REQUEST(together), REQUEST(like_pytest), { 0 }
};

#define GROUP(member) FIELD(struct file_group, member)
const struct field FILE_GROUP_FIELDS[] = {
	GROUP(label), GROUP(files), VARIABLES_FIELD(struct file_group, env), SPARSE_FIELD(struct file_group, gpus),
	GROUP(handler), GROUP(isolated), GROUP(serial), GROUP(uses_ports), { 0 }
};

static const struct field VARIATION_FIELDS[] = {
	SPARSE_FIELD_AS("case", struct variation, cluster), FIELD_AS("recipe", struct variation, search_step),
	VARIABLES_FIELD(struct variation, env), FIELD(struct variation, python), SPARSE_FIELD(struct variation, timeout),
	SPARSE_FIELD(struct variation, survey), FIELD(struct variation, build_folder),
	FIELD(struct variation, logs_calls), FIELD(struct variation, script), SPARSE_FIELD(struct variation, script_env), { 0 }
};

#define PLAN(member) FIELD(struct run_plan, member)
const struct field RUN_PLAN_FIELDS[] = {
	INLINE_FIELD(struct run_plan, collect, COLLECT_REQUEST_FIELDS), PLAN(guesses), PLAN(failure_rate), PLAN(victim),
	SPARSE_FIELD(struct run_plan, base), STRUCT_FIELD(struct run_plan, variation, VARIATION_FIELDS), PLAN(runs_each),
	LIST_FIELD(struct run_plan, groups, FILE_GROUP_FIELDS), { 0 }
};

const struct field EXCLUSION_FIELDS[] = {
	FIELD_AS("node", struct exclusion, nodeid), FIELD(struct exclusion, name), FIELD(struct exclusion, class),
	FIELD(struct exclusion, syntax), FIELD(struct exclusion, pattern), FIELD(struct exclusion, scope),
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

bool collect_request_covers(const struct collect_request *request, const char *file)
{
	bool is_under_a_path = !request->paths.count && !request->nothing_to_collect;

	STRV_EACH(path, &request->paths)
		is_under_a_path |= str_equal(path, ".") || (str_starts(file, path) && strchr("/", file[strlen(path)]));
	return is_under_a_path && (!request->only.count || strv_contains(&request->only, file));
}

void file_group_drop(struct file_group *group)
{
	codec_drop(FILE_GROUP_FIELDS, group);
}

struct file_group *file_groups_add(struct file_groups *groups, const struct file_group *group)
{
	struct file_group copy = { 0 };

	codec_copy(FILE_GROUP_FIELDS, &copy, group);
	*ARRAY_PUSH(groups->items, groups->count) = copy;
	return &groups->items[groups->count - 1];
}

void file_groups_drop(struct file_groups *groups)
{
	ARRAY_EACH(group, groups->items, groups->count)
		file_group_drop(group);
	free(groups->items);
	*groups = (struct file_groups){ 0 };
}

void file_group_add_to_job(const struct file_group *group, cJSON *job)
{
	if (group->label)
		json_set_str(job, "label", group->label);
	if (group->handler)
		json_set_str(job, "handler", group->handler);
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
