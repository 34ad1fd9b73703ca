#include "daemon/intake/runner_groups.h"

#include "daemon/framework/pytest/handlers.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/placement.h"
#include "daemon/intake/presets.h"

enum { GPUS_IN_DISTRIBUTED_CI = 4 };

struct grouper {
	struct file_groups *groups;
	const struct runner_plan *runner;
	const struct run_spec *spec;
	int distributed_gpus;
};

int distributed_gpus(const struct run_spec *spec, const struct placement *placement)
{
	if (placement->kind == DEVICE_CPU)
		return 0;
	if (spec->gpus_per_job > 1)
		return spec->gpus_per_job;
	return (int)fmin(GPUS_IN_DISTRIBUTED_CI, placement_most_gpus(placement, spec));
}

static bool are_alike(const struct file_group *a, const struct file_group *b)
{
	SCOPED(str) char *env_a = strv_join(&a->env, "\n");
	SCOPED(str) char *env_b = strv_join(&b->env, "\n");

	return !a->handler && !b->handler && str_equal(str_or(a->label, ""), str_or(b->label, "")) &&
	       str_equal(env_a, env_b) && a->gpus == b->gpus && a->isolated == b->isolated && a->serial == b->serial &&
	       a->uses_ports == b->uses_ports;
}

static void merge(struct file_groups *groups, const struct file_group *group)
{
	ARRAY_EACH(other, groups->items, groups->count) {
		if (are_alike(other, group)) {
			strv_extend(&other->files, group->files.items);
			return;
		}
	}
	file_groups_add(groups, group);
}

/* A user who gives --env BACKEND=gloo wants that backend alone. */
static bool is_other_backend(const struct grouper *grouper, const struct file_group *group)
{
	const char *chosen = env_get(&grouper->spec->env, "BACKEND"), *backend = env_get(&group->env, "BACKEND");

	return chosen && backend && json_get(grouper->runner->backends, chosen) && !str_equal(chosen, backend);
}

/* `usual` is the group that the entry would have if it had no handler. */
static void add_through_handler(const struct grouper *grouper, const struct runner_entry *entry,
				const struct file_group *usual)
{
	SCOPED(file_groups) struct file_groups made = { 0 };
	struct handled_entry handled = { .name = entry->name,
					 .handler = entry->handler,
					 .backends = grouper->runner->backends };

	handler_add_groups(&made, &handled, usual);
	ARRAY_EACH(group, made.items, made.count)
		if (!is_other_backend(grouper, group))
			merge(grouper->groups, group);
}

static bool is_distributed(const struct runner_plan *runner, const char *file)
{
	const char *folder = runner->distributed_folder;

	/* If --dir is inside the folder, the way to it leads only upwards. */
	return folder && (nodeid_is_under(file, folder) || (str_ends(folder, "..") && !str_starts(file, "../")));
}

static void add_entry(const struct grouper *grouper, const struct runner_entry *entry)
{
	SCOPED(file_group) struct file_group usual = { .serial = entry->serial };
	bool is_wrapped = presets_wrap_file(grouper->spec, entry->file);

	strv_push(&usual.files, entry->file);
	if (is_distributed(grouper->runner, entry->file)) {
		usual.gpus = grouper->distributed_gpus;
		usual.serial = usual.uses_ports = true;
	}
	if (is_wrapped && presets_wrapping(grouper->spec) == WRAPS_FOUR_AGAIN) {
		add_through_handler(grouper, entry, &usual);
		usual.label = xstrdup(WRAPPED_LABEL);
	}
	if (is_wrapped)
		strv_push(&usual.env, WRAPPING_VARIABLE "=1");
	if (is_wrapped || usual.serial || entry->handler)
		add_through_handler(grouper, entry, &usual);
}

static bool is_entry(const struct runner_plan *runner, const char *file)
{
	ARRAY_EACH(entry, runner->entries.items, runner->entries.count)
		if (str_equal(entry->file, file))
			return true;
	return false;
}

/* A folder holds the file that the entry is a copy of, too. It cannot run without the entry's build. */
static void leave_out_source(struct collect_request *request, const struct runner_entry *entry)
{
	SCOPED(str) char *source = handler_source_of(entry);

	if (source && collect_request_covers(request, source) && !strv_contains(&request->skip, source))
		strv_push(&request->skip, source);
}

void runner_groups_make(struct run_plan *plan, const struct runner_plan *runner, const struct run_spec *spec,
			const struct placement *placement)
{
	struct grouper grouper = { .groups = &plan->groups,
				   .runner = runner,
				   .spec = spec,
				   .distributed_gpus = distributed_gpus(spec, placement) };

	ARRAY_EACH(entry, runner->entries.items, runner->entries.count) {
		if (str_starts(entry->file, "../") || !collect_request_covers(&plan->collect, entry->file))
			continue;
		add_entry(&grouper, entry);
		leave_out_source(&plan->collect, entry);
	}
	/* The user may also name a file that the runner does not list. */
	STRV_EACH(path, &plan->collect.paths)
		if (str_ends(path, ".py") && !is_entry(runner, path) && collect_request_covers(&plan->collect, path))
			add_entry(&grouper, &(struct runner_entry){ .file = (char *)path });
}

int runner_groups_check_backend(const struct run_plan *plan, const struct runner_plan *runner,
				const struct run_spec *spec, struct err *e)
{
	const char *chosen = env_get(&spec->env, "BACKEND");
	SCOPED(strv) struct strv backends = { 0 };

	if (!str_or(chosen, NULL) || json_get(runner->backends, chosen))
		return 0;
	ARRAY_EACH(group, plan->groups.items, plan->groups.count) {
		const char *backend = env_get(&group->env, "BACKEND");

		if (backend && !strv_contains(&backends, backend))
			strv_push(&backends, backend);
	}
	if (!backends.count)
		return 0;
	SCOPED(str) char *names = strv_join(&backends, ", ");

	return err_input(e,
			 "--env BACKEND=%s: with this torch and these devices, run_test.py has only the backends %s: "
			 "choose one of them, or leave the variable out to run all",
			 chosen, names);
}
