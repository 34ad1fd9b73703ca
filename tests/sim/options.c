#include "tests/sim/options.h"

#include "common/text.h"
#include "tests/sim/chance.h"
#include "tests/sim/command.h"
#include "tests/sim/widths.h"
#include "tests/sim/windows.h"

static void maybe_int(cJSON *params, double probability, const char *key, int low, int high)
{
	if (chance(probability))
		json_set_int(params, key, chance_int(low, high));
}

static void maybe_str(cJSON *params, double probability, const char *key, const char *value)
{
	if (chance(probability))
		json_set_str(params, key, value);
}

cJSON *options_minimal(const char *folder, const struct project *project)
{
	cJSON *params = cJSON_CreateObject(), *environment = json_array_at(params, "environment");
	SCOPED(str) char *path = xasprintf("PATH=%s/bin", folder);
	SCOPED(str) char *scratch = xasprintf("TMPDIR=%s/scratch", folder);

	json_set_str(params, "dir", project->dir);
	json_set_str(params, "timezone", "UTC");
	json_set_str(params, "batch_mode", "file");
	json_push_str(environment, path);
	json_push_str(environment, scratch);
	widths_to_options(params, project);
	return params;
}

static void choose_gpus(cJSON *params)
{
	int count = gpus_local_count();

	if (chance(0.3)) {
		int first = chance_int(0, count - 1), last = chance_int(first, count - 1);
		SCOPED(str) char *ids = xasprintf("%d-%d", first, last);

		json_set_str(params, "gpu_ids", ids);
	} else if (count > 1 && chance(0.2)) {
		json_set_int(params, "gpus_per_job", 2);
		json_set_str(params, "num_gpus", "all");
	} else {
		/* Where tests have widths, the default and the whole machine are the usual choices. */
		if (!widths_are_enabled() || chance(0.3))
			json_set_int(params, "num_gpus", chance_int(1, count));
		else
			maybe_str(params, 0.7, "num_gpus", "all");
	}
}

static void choose_devices(cJSON *params)
{
	if (chance(0.15)) {
		json_set_str(params, "slurm", "-p gpus");
		maybe_int(params, 0.6, "num_gpus", 1, widths_are_enabled() ? 8 : 3);
		return;
	}
	if (gpus_local_count() && chance(0.85))
		choose_gpus(params);
	else
		json_set_bool(params, "cpu", true);
	maybe_int(params, 0.4, "jobs", 2, 3);
	maybe_str(params, 0.15, "jobs", "auto:4");
}

static void choose_policy(cJSON *params)
{
	static const char *const modes[] = { "shard", "test", "session" };

	maybe_int(params, 0.08, "repeat", 2, 3);
	if (!json_get(params, "repeat"))
		maybe_int(params, 0.8, "retries", 0, 1);
	if (chance(0.3))
		json_set_str(params, "batch_mode", CHANCE_PICK(modes));
	maybe_str(params, 0.4, "batch_mode", "runner");
	if (str_equal(json_str(params, "batch_mode"), "shard"))
		json_set_int(params, "shard_size", chance_int(2, 4));
	maybe_str(params, 0.2, "on_failure", "continue");
	maybe_int(params, 0.2, "spares", 0, 3);
	maybe_int(params, 0.1, "batch_timeout", 1, 5);
	maybe_int(params, 0.3, "priority", -1, 1);
	maybe_int(params, 0.7, "max_adjacent_aborts", 1, 3);
	maybe_int(params, 0.7, "max_adjacent_timeouts", 1, 2);
	maybe_str(params, 0.3, "on_trip", "halt");
	if (chance(0.08))
		json_set_bool(params, "stop_on_failure", true);
}

static void exclude_one(cJSON *params, const struct project *project)
{
	json_push_str(json_array_at(params, "exclude"), project_pick_test(project)->nodeid);
}

void options_add_for_submit(cJSON *params, const struct project *project)
{
	/* Every limit is longer than any test that is meant to end. */
	json_set_int(params, "timeout", chance_int(4, 6));
	json_push_str(json_array_at(params, "timeout_for"), "_slow=60");
	choose_devices(params);
	widths_fit_options(params);
	choose_policy(params);
	if (chance(0.5))
		windows_to_options(params);
	if (chance(0.1))
		exclude_one(params, project);
	for (size_t i = 0, count = chance(0.5) ? project->suite_count : 0; i < count; i++)
		json_push_str(json_array_at(params, "paths"), project->suites[i].file);
	if (!json_get(params, "cpu") && !json_get(params, "slurm"))
		maybe_str(params, 0.3, "recover_command", RECOVER_COMMAND);
	if (!json_get(params, "cpu"))
		maybe_str(params, 0.2, "smoke_command", chance(0.3) ? BROKEN_CHECK : "check-gpu");
	maybe_str(params, 0.15, "notify_command", "tell-me");
}

void options_add_for_rerun(cJSON *params, const struct run *run)
{
	if (chance(0.6))
		json_set_str(params, "select", "all");
	else if (chance(0.5))
		json_push_str(json_array_at(params, "nodes"), project_pick_test(run->project)->nodeid);
	if (chance(0.2))
		choose_policy(params);
}

void options_add_for_set(cJSON *params, const struct run *run)
{
	int choice = chance_int(0, 7);

	if (windows_exist() && chance(run->is_bisection ? 0.6 : 0.3)) {
		if (chance(0.8))
			windows_to_options(params);
		else
			json_push_str(json_array_at(params, "window"), "always");
	} else if (choice < 3) {
		json_set_int(params, "jobs", chance_int(1, 3));
		maybe_str(params, 0.2, "jobs", "auto:3");
	} else if (choice == 3 && gpus_local_count()) {
		choose_gpus(params);
	} else if (choice <= 4) {
		exclude_one(params, run->project);
	} else if (choice == 5) {
		json_set_int(params, "retries", chance_int(0, 2));
	} else if (choice == 6) {
		json_set_int(params, "timeout", chance_int(4, 8));
	} else {
		json_set_int(params, "priority", chance_int(-2, 2));
	}
	if (chance(0.2))
		json_set_bool(params, "no_exclude", true);
	/*
	 * The daemon refuses --lend for a run on the cpu or a cluster, and must then make none of the other changes
	 * either.
	 */
	if (gpus_local_count() && chance(0.7))
		json_set_bool(params, chance(0.7) ? "lend" : "no_lend", true);
}
