#include "daemon/framework/pytest/handlers.h"

/* These are the names of functions in run_test.py. The plugin knows the others, and reports any that it does not. */
static const char WITH_SUBPROCESS[] = "run_test_with_subprocess";
static const char BY_BACKEND[] = "test_distributed";
static const char OPENREG[] = "test_openreg";
static const char SANITY_CHECK[] = "run_ci_sanity_check";

/* A group's `handler` is the function and the entry, with this between them. */
static const char SEPARATOR = ':';

static void set_handler(struct file_group *group, const struct handled_entry *entry)
{
	str_assign_owned(&group->handler, xasprintf("%s%c%s", entry->handler, SEPARATOR, entry->name));
}

/*
 * The runner goes through the file twice for each backend, but the two passes differ only in the folder of their
 * reports. mpi's tests get their own processes from mpiexec.
 */
static void add_backend(struct file_groups *groups, const struct handled_entry *entry, const struct file_group *usual,
			const cJSON *backend)
{
	struct file_group *group = file_groups_add(groups, usual);

	set_handler(group, entry);
	str_assign(&group->label, backend->string);
	group->isolated = !str_equal(backend->string, "mpi");
	env_set(&group->env, "BACKEND", backend->string);
	JSON_EACH(variable, backend)
		if (cJSON_IsString(variable))
			env_set(&group->env, variable->string, variable->valuestring);
}

void handler_add_groups(struct file_groups *groups, const struct handled_entry *entry, const struct file_group *usual)
{
	if (!entry->handler) {
		file_groups_add(groups, usual);
	} else if (str_equal(entry->handler, WITH_SUBPROCESS)) {
		file_groups_add(groups, usual)->isolated = true;
	} else if (str_equal(entry->handler, BY_BACKEND) && json_first(entry->backends)) {
		JSON_EACH(backend, entry->backends)
			add_backend(groups, entry, usual, backend);
	} else {
		struct file_group *group = file_groups_add(groups, usual);

		set_handler(group, entry);
		/* A torch without torch.distributed has no backend. The plugin then passes the file over. */
		if (str_equal(entry->handler, BY_BACKEND))
			strv_push(&group->env, "BACKEND");
		/* This file checks that a failure is noticed. It fails only where CI is set, as it is in every stage.
		 */
		if (str_equal(entry->handler, SANITY_CHECK))
			env_set(&group->env, "CI", "1");
	}
}

char *handler_source_of(const struct runner_entry *entry)
{
	if (!entry->handler || !str_starts(entry->name, "test_cpp_extensions_aot_"))
		return NULL;
	int folder_length = (int)(strlen(entry->file) - strlen(entry->name) - strlen(".py"));

	return xasprintf("%.*stest_cpp_extensions_aot.py", folder_length, entry->file);
}

static bool is_function(const char *handler, const char *function)
{
	return str_starts(handler, function) && handler[strlen(function)] == SEPARATOR;
}

const char *handler_runner_entry(const char *handler)
{
	const char *separator = handler ? strchr(handler, SEPARATOR) : NULL;

	if (!separator || is_function(handler, BY_BACKEND) || is_function(handler, SANITY_CHECK))
		return NULL;
	return separator + 1;
}

const char *handler_runner_option(const char *handler)
{
	return is_function(handler, OPENREG) ? "--openreg" : NULL;
}

/* These are the ON_GPUS of campaignd_plugin/backends.py. */
bool handler_has_rank_for_each_gpu(const struct file_group *group)
{
	const char *backend = env_get(&group->env, "BACKEND");

	return is_function(group->handler, BY_BACKEND) && backend && is_choice("nccl|gloo|ucc", backend);
}

const char *handler_mpi_ranks(const struct file_group *group)
{
	bool is_mpi = is_function(group->handler, BY_BACKEND) && str_equal(env_get(&group->env, "BACKEND"), "mpi");

	return is_mpi ? env_get(&group->env, "WORLD_SIZE") : NULL;
}

const char *handler_shell_setup(const char *handler)
{
	if (!is_function(handler, BY_BACKEND))
		return "";
	return "export TEMP_DIR=\"$(mktemp -d)\" && mkdir \"$TEMP_DIR/barrier\" \"$TEMP_DIR/test_dir\" &&";
}
