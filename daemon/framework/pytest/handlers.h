/*
 * handlers.h - the entries that PyTorch's runner does not simply run as a file, which it lists in CUSTOM_HANDLERS.
 *
 * This decides how often such an entry runs, and with which variables. What must be done on the host that runs the
 * tests, such as building an extension, is left to campaignd_plugin/handlers.py.
 */
#pragma once

#include "daemon/framework/pytest/runner_plan.h"
#include "daemon/model/plan.h"

/* One entry of the runner's TESTS. Some are no file, but we name their tests as if test/NAME.py existed. */
struct handled_entry {
	const char *name;      /* As the runner spells it: "distributed/test_store", or "doctests". */
	const char *handler;   /* The name of its function in CUSTOM_HANDLERS, or NULL. */
	const cJSON *backends; /* The runner's DISTRIBUTED_TESTS_CONFIG: the variables of each backend, by its name. */
};

/*
 * Adds the groups in which the entry runs, at least one. Each begins as a copy of `usual`, the group that the entry's
 * file would have to itself if it had no handler. A group that gets a `handler` must keep to that one file.
 */
void handler_add_groups(struct file_groups *groups, const struct handled_entry *entry, const struct file_group *usual);

/*
 * The path of the file that the runner copies to make this entry, or NULL. The caller frees it. That file has no tests
 * by itself, so whoever names it means the entries that are made from it.
 */
char *handler_source_of(const struct runner_entry *entry);

/* The rest serve repro commands. Their `handler` is a group's, and may be NULL. */

/* The entry's name if only the runner can set its tests up; otherwise NULL. */
const char *handler_runner_entry(const char *handler);

/* The option without which the runner leaves that entry out, or NULL. */
const char *handler_runner_option(const char *handler);

/* Shell commands that must come before the file's own, each followed by "&&"; or an empty string. */
const char *handler_shell_setup(const char *handler);

/* Whether the plugin sets WORLD_SIZE to the number of GPUs that a process has, where torch can use them. */
bool handler_has_rank_for_each_gpu(const struct file_group *group);

/* The number of ranks, if mpiexec starts the group's tests; otherwise NULL. */
const char *handler_mpi_ranks(const struct file_group *group);
