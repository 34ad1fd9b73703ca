#include "daemon/core/grouping.h"

#include "common/text.h"

static const struct file_group NO_GROUP;

/* The number as a group has it: no more than the run may use, and 0 if it is the usual one. */
static int normal_gpus(const struct grouping_rules *rules, int gpus)
{
	int allowed = gpus < rules->most_gpus ? gpus : rules->most_gpus;

	return allowed == rules->usual_gpus ? 0 : allowed;
}

/* A pattern names a file if it matches what the ids of all its tests have in common: their start, and the label. */
static int gpus_of_file(const struct grouping_rules *rules, const struct file_group *planned, const char *file)
{
	SCOPED(str) char *common =
		planned->label ? xasprintf("%s::[%s]", file, planned->label) : xasprintf("%s::", file);
	int asked = rules->gpus_for ? rules->gpus_for(rules->context, common) : 0;

	return normal_gpus(rules, asked ? asked : planned->gpus);
}

static bool has_same_setup(const struct file_group *a, const struct file_group *b)
{
	bool same = str_equal(a->label, b->label) && str_equal(a->handler, b->handler) && a->env.count == b->env.count;

	for (size_t i = 0; same && i < a->env.count; i++)
		same = str_equal(a->env.items[i], b->env.items[i]);
	return same;
}

/* Finds or adds the group. A handler sets a process up for one file, so a group that has one is never shared. */
static struct file_group *group_like(struct grouping *grouping, const struct file_group *like, int gpus)
{
	ARRAY_EACH(group, grouping->groups.items, grouping->groups.count)
		if (group->gpus == gpus && !group->handler && has_same_setup(group, like))
			return group;
	return file_groups_add(
		&grouping->groups,
		&(struct file_group){ .label = like->label, .env = like->env, .handler = like->handler, .gpus = gpus });
}

static bool is_known(const struct grouping *grouping, const char *file)
{
	ARRAY_EACH(group, grouping->groups.items, grouping->groups.count)
		if (strv_contains(&group->files, file))
			return true;
	return false;
}

static const struct file_group *planned_with_label(const struct grouping_rules *rules, const char *label,
						   const char *file)
{
	ARRAY_EACH(group, rules->planned->items, rules->planned->count)
		if (str_equal(group->label, label) && strv_contains(&group->files, file))
			return group;
	return &NO_GROUP;
}

static void add_planned(struct grouping *grouping, const struct file_group *planned,
			const struct collect_request *request)
{
	const struct grouping_rules *rules = &grouping->rules;

	/* Under one label a file would have the same ids twice, so the first group to name it keeps it. */
	STRV_EACH(file, &planned->files)
		if (collect_request_covers(request, file) && planned_with_label(rules, planned->label, file) == planned)
			strv_push(&group_like(grouping, planned, gpus_of_file(rules, planned, file))->files, file);
}

void grouping_init(struct grouping *grouping, const struct grouping_rules *rules, const struct collect_request *request)
{
	*grouping = (struct grouping){ .rules = *rules };
	group_like(grouping, &NO_GROUP, 0);
	for (int gpus = 1; gpus <= MAX_GPUS; gpus++)
		if (rules->has_rule_for[gpus])
			group_like(grouping, &NO_GROUP, normal_gpus(rules, gpus));
	ARRAY_EACH(planned, rules->planned->items, rules->planned->count)
		add_planned(grouping, planned, request);
	/* A file that is asked for by its name need not be imported with the wrong number of GPUs first. */
	STRV_EACH(path, request->only.count ? &request->only : &request->paths)
		if (str_ends(path, ".py"))
			grouping_place(grouping, 0, path);
}

void grouping_drop(struct grouping *grouping)
{
	file_groups_drop(&grouping->groups);
}

int grouping_widest(const struct grouping_rules *rules, const struct collect_request *request)
{
	int widest = rules->usual_gpus;

	for (int gpus = widest + 1; gpus <= MAX_GPUS; gpus++)
		if (rules->has_rule_for[gpus] && normal_gpus(rules, gpus) > widest)
			widest = normal_gpus(rules, gpus);
	ARRAY_EACH(planned, rules->planned->items, rules->planned->count)
		STRV_EACH(file, &planned->files)
			if (normal_gpus(rules, planned->gpus) > widest && gpus_of_file(rules, planned, file) > widest &&
			    collect_request_covers(request, file))
				widest = gpus_of_file(rules, planned, file);
	return widest;
}

bool grouping_is_open(const struct grouping *grouping, size_t group)
{
	const struct file_group *own = &grouping->groups.items[group];
	bool has_rule = !own->gpus;

	for (int gpus = 1; gpus <= MAX_GPUS; gpus++)
		has_rule |= grouping->rules.has_rule_for[gpus] && normal_gpus(&grouping->rules, gpus) == own->gpus;
	return has_rule && has_same_setup(own, &NO_GROUP);
}

bool grouping_would_take(const struct grouping *grouping, size_t group, const char *file)
{
	const struct file_group *own = &grouping->groups.items[group];

	return has_same_setup(own, &NO_GROUP) && own->gpus == gpus_of_file(&grouping->rules, &NO_GROUP, file);
}

bool grouping_place(struct grouping *grouping, size_t group, const char *file)
{
	if (grouping->groups.count == 1)
		return true;
	if (!is_known(grouping, file))
		strv_push(&group_like(grouping, &NO_GROUP, gpus_of_file(&grouping->rules, &NO_GROUP, file))->files,
			  file);
	return strv_contains(&grouping->groups.items[group].files, file);
}

bool grouping_is_elsewhere(const struct grouping *grouping, size_t group, const char *file)
{
	return !strv_contains(&grouping->groups.items[group].files, file) && is_known(grouping, file);
}

void grouping_list_elsewhere(const struct grouping *grouping, size_t group, struct strv *files)
{
	const struct file_group *own = &grouping->groups.items[group];

	ARRAY_EACH(other, grouping->groups.items, grouping->groups.count)
		STRV_EACH(file, &other->files)
			if (other != own && !strv_contains(&own->files, file))
				strv_push(files, file);
}

const struct file_group *grouping_planned(const struct grouping *grouping, size_t group, const char *file)
{
	return planned_with_label(&grouping->rules, grouping->groups.items[group].label, file);
}
