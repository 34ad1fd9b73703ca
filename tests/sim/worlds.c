#include "tests/sim/worlds.h"

#include <math.h>
#include <string.h>

#include "common/text.h"
#include "tests/sim/bisection.h"
#include "tests/sim/chance.h"
#include "tests/sim/client.h"
#include "tests/sim/command.h"
#include "tests/sim/faults.h"
#include "tests/sim/hives.h"
#include "tests/sim/options.h"
#include "tests/sim/pipe.h"
#include "tests/sim/slurm.h"
#include "tests/sim/tally.h"
#include "tests/sim/tasks.h"
#include "tests/sim/time_limits.h"
#include "tests/sim/trace.h"
#include "tests/sim/user.h"
#include "tests/sim/widths.h"
#include "tests/sim/windows.h"

/* Once this many sound tests have failed on a corrupt GPU, the daemon must have found it, even with one retry. */
enum { ENOUGH_EVIDENCE = 12 };
static const double DISTRUST_SECONDS = 3600;

static const struct project *corrupted_project;
static int corrupt_gpu = -1;
static double distrusted_at = INFINITY;
static gpu_set partners_of_corrupt_gpu, distrusted_gpus;
static bool agent_is_in_the_way;
static gpu_set other_arch_gpu;

/* These are set only in a world of tripping rules, whose single slot makes the order of its two files certain. */
static const struct project *tripping_project;
static const struct test *first_to_trip;

static void submit(void *params)
{
	client_call("submit", params, NULL, NULL);
}

static cJSON *submit_soon(const char *folder, const struct project *project, int gpu_count, int retries)
{
	cJSON *params = options_minimal(folder, project);

	json_set_int(params, "num_gpus", gpu_count);
	json_set_int(params, "retries", retries);
	agenda_add(chance_seconds(0.1, 2), submit, params);
	return params;
}

/*
 * Without a kernel log, the daemon cannot learn of a reset in a hive that it does not use. All GPUs then form one hive.
 */
static void generate_hives(void)
{
	bool has_kernel_log = chance(0.5);

	hives_install(has_kernel_log ? chance_int(2, gpus_local_count()) : gpus_local_count(), has_kernel_log);
}

void world_of_chance(const char *folder, int gpu_count)
{
	gpus_install(gpu_count);
	if (gpus_local_count() > 1 && chance(0.4))
		generate_hives();
	tasks_set_gpu_torch(chance(0.4));
	pipes_set_congestion(chance(0.4) ? 0.7 : 0.02);
	if (chance(0.3))
		windows_generate();
	if (chance(0.4))
		slurm_set_time_limit(chance_int(15, 40));
	user_begin(folder, chance_int(1, 8));
	faults_begin(chance(0.2) ? 0 : chance_int(1, 6));
}

void world_at_random(const char *folder, int variant)
{
	world_of_chance(folder, chance(0.15) ? 0 : chance_int(1, 4));
}

void world_of_flapping_hive(const char *folder, int variant)
{
	int campaigns = chance_int(1, 2);

	gpus_install(8);
	hives_install(8, variant % 2);
	hives_flap(chance_seconds(60, 600));
	tasks_set_gpu_torch(chance(0.5));
	for (int left = campaigns; left > 0; left--) {
		const struct project *project =
			project_of_plain_tests(folder, 8 / campaigns, chance_int(variant % 4 ? 0 : 1, 2));
		cJSON *params = submit_soon(folder, project, 8 / campaigns, chance_int(0, 2));

		if (chance(0.3))
			json_set_str(params, "recover_command", RECOVER_COMMAND);
		if (chance(0.3))
			json_set_str(params, "batch_mode", "runner");
	}
}

void world_of_corrupt_gpu(const char *folder, int variant)
{
	int count = chance_int(2, 4);

	gpus_install(count);
	corrupt_gpu = chance_int(0, count - 1);
	gpus_make_corrupt(corrupt_gpu);
	corrupted_project = project_of_plain_tests(folder, 3 * count, 0);
	submit_soon(folder, corrupted_project, count, chance_int(1, 2));
	tally("fault", "corrupt gpu");
}

void world_of_corrupt_gpu_in_pairs(const char *folder, int variant)
{
	int count = 2 * chance_int(2, 3);
	struct project *project = project_of_plain_tests(folder, 3 * count, 0);

	gpus_install(count);
	corrupt_gpu = chance_int(0, count - 1);
	gpus_make_corrupt(corrupt_gpu);
	ARRAY_EACH(suite, project->suites, project->suite_count)
		widths_set_for_file(suite, chance_int(1, 2));
	corrupted_project = project;
	submit_soon(folder, project, count, chance_int(1, 2));
}

void world_of_bad_build(const char *folder, int variant)
{
	static const enum test_kind tails[] = { TEST_LOOKALIKE, TEST_MASKED, TEST_LOOKALIKE, TEST_FAILS,
						TEST_LOOKALIKE };
	int count = chance_int(1, 2);

	gpus_install(count);
	cJSON *params = submit_soon(folder, project_of_bad_build(folder, tails[variant % ARRAY_LEN(tails)]), count, 1);

	json_remove(params, "retries");
	switch (variant % 8) {
	case 2:
		json_set_int(params, "retries", 1);
		break;
	case 3:
		json_set_int(params, "jobs", chance_int(2, 3));
		break;
	case 5:
		json_set_str(params, "jobs", "auto");
		break;
	case 7:
		json_set_str(params, "batch_mode", "runner");
		break;
	default:
		break;
	}
	/* The first two variants show waivers on a machine without faults. */
	faults_begin(variant % 8 < 2 ? 0 : chance_int(0, 2));
}

void world_of_shared_gpu(const char *folder, int variant)
{
	static const enum test_kind kinds[] = { TEST_PASSES,         TEST_PASSES,        TEST_FAILS_TEARDOWN,
						TEST_FAILS_TEARDOWN, TEST_NEEDS_OWN_GPU, TEST_SKIPS_ON_SHARED_GPU,
						TEST_FAILS,          TEST_SKIPS };

	gpus_install(1);
	cJSON *params = submit_soon(folder, project_of_kinds(folder, 4, 5, kinds, ARRAY_LEN(kinds)), 1, 1);

	json_set_int(params, "jobs", 4);
	if (variant % 2)
		json_set_str(params, "batch_mode", "runner");
}

void world_of_tripping_rules(const char *folder, int variant)
{
	static const enum test_kind kinds[] = { TEST_LACKS_KERNEL, TEST_LACKS_KERNEL, TEST_ABORTS, TEST_ABORTS,
						TEST_HANGS };

	gpus_install(1);
	tripping_project = project_of_kinds(folder, 2, 7, kinds, ARRAY_LEN(kinds));
	cJSON *params = submit_soon(folder, tripping_project, 1, 0);

	json_set_int(params, "timeout", 4);
	json_set_int(params, "max_adjacent_aborts", 2);
	json_set_int(params, "max_adjacent_timeouts", 2);
	/* The streaks and the count of trips must survive a restart. */
	if (variant % 2)
		faults_begin(2);
}

void world_of_short_windows(const char *folder, int variant)
{
	gpus_install(1);
	windows_generate();
	windows_to_options(submit_soon(folder, project_with_slow_test(folder, windows_longest() + 5), 1, 1));
}

void world_of_time_limits(const char *folder, int variant)
{
	static const enum test_kind kinds[] = { TEST_PASSES, TEST_PASSES, TEST_PASSES, TEST_SKIPS,        TEST_XFAILS,
						TEST_FAILS,  TEST_FLAKY,  TEST_ABORTS, TEST_NEEDS_OWN_GPU };
	int count = chance_int(1, 2);

	gpus_install(count);
	for (int left = chance_int(1, 2); left > 0; left--) {
		cJSON *params = submit_soon(folder, project_of_kinds(folder, 4, 8, kinds, ARRAY_LEN(kinds)), count,
					    chance_int(0, 2));

		json_set_int(params, "time_limit", chance_int(2, 40));
		json_set_int(params, "jobs", chance_int(1, 2));
		if (chance(0.5))
			json_set_str(params, "batch_mode", "runner");
	}
	if (variant % 2)
		faults_begin(chance_int(1, 3));
	else
		time_limits_expect_punctuality();
}

static void on_victim_failed(struct call *call, const cJSON *status)
{
	diagnosis_expect_polluter(call->run);
}

static void on_victim_submitted(struct call *call, const cJSON *made)
{
	struct run *run = record_run(json_int(made, "id", 0), 1);

	client_call("wait", params_for(run, true), run, on_victim_failed);
}

static void submit_victim(void *params)
{
	client_call("submit", params, NULL, on_victim_submitted);
}

void world_of_polluter(const char *folder, int variant)
{
	cJSON *params = options_minimal(folder, project_with_victim(folder));

	gpus_install(variant % 2);
	json_set_int(params, "retries", 0);
	agenda_add(0.1, submit_victim, params);
}

void world_of_one_fault(const char *folder, int variant)
{
	static const enum test_kind kinds[] = { TEST_PASSES,           TEST_PASSES,          TEST_PASSES,
						TEST_PASSES,           TEST_SKIPS,           TEST_FAILS,
						TEST_FAILS_THEN_SKIPS, TEST_FAILS_THEN_ERRS, TEST_FLAKY };
	enum fault_need need = faults_enable_only(variant);

	gpus_install(need == NEEDS_HIVE ? 2 : 1);
	tasks_set_gpu_torch(need != NEEDS_HIVE);
	cJSON *params = submit_soon(folder, project_of_kinds(folder, 3, 5, kinds, ARRAY_LEN(kinds)), 1, 1);

	/* With no kernel log, no GPU build of torch and no other process, only a later check can show this reset. */
	if (need == NEEDS_HIVE) {
		hives_install(2, false);
		hives_reset_at_next_import();
		json_set_int(params, "spares", 0);
	}
	if (need == NEEDS_CLUSTER)
		json_set_str(params, "slurm", "-p gpus");
	faults_begin(4);
}

static void ignore_agent(cJSON *params)
{
	SCOPED(str) char *pid = xasprintf("%d", FOREIGN_PID);

	json_push_str(json_array_at(params, "ignore_client"), chance(0.5) ? "all" : pid);
	agent_is_in_the_way = false;
}

static void ignore_agent_late(void *unused)
{
	if (!runs || !str_equal(runs->reason, "gpu_busy"))
		violation("a campaign that waits for an agent does not say gpu_busy");
	cJSON *params = params_for(runs, false);

	ignore_agent(params);
	client_call("set", params, runs, NULL);
}

void world_of_watched_gpus(const char *folder, int variant)
{
	int count = chance_int(3, 5), other = chance_int(0, count - 1);

	gpus_install(count);
	gpus_set_other_arch(other);
	other_arch_gpu = 1U << other;
	gpus_add_foreign_process((1U << count) - 1, INFINITY);
	agent_is_in_the_way = true;
	cJSON *params = submit_soon(folder, project_of_plain_tests(folder, count, 0), chance_int(1, count - 1), 0);

	if (chance(0.5))
		ignore_agent(params);
	else
		agenda_add(chance_seconds(20, 60), ignore_agent_late, NULL);
	tally("fault", "agent");
}

void worlds_check_use(gpu_set used)
{
	/* The first second is for orders that were already on their way. */
	if (gpus_are_corrupt(used) && mono_now() > distrusted_at + 1 &&
	    mono_now() < distrusted_at + DISTRUST_SECONDS - 1)
		violation("a campaign uses a GPU within an hour of finding that it gives wrong results");
	if (used & other_arch_gpu)
		violation("a campaign uses the one GPU of another architecture");
	if (used && agent_is_in_the_way)
		violation("a campaign takes a GPU from an agent that it was not told to ignore");
}

void worlds_take_trip(const struct test *test)
{
	if (tripping_project && !first_to_trip)
		first_to_trip = test;
}

static bool is_in_suite(const struct test *test, const struct suite *suite)
{
	return str_starts(test->nodeid, suite->file);
}

/* A trip moves the rest of its file to the end of the run, so the other file must have begun before it goes on. */
void worlds_check_start(const struct execution *execution)
{
	if (gpus_are_corrupt(execution->worker->gpus))
		partners_of_corrupt_gpu |= execution->worker->gpus;
	if (!first_to_trip)
		return;
	const struct suite *first = &tripping_project->suites[0], *second = &tripping_project->suites[1];

	if (is_in_suite(first_to_trip, first) && is_in_suite(execution->test, first) && !second->tests[0]->executions)
		violation("%s starts before the next file, although a safety rule has tripped in its own",
			  execution->test->nodeid);
}

gpu_set worlds_take_distrust(const char *device)
{
	gpu_set blamed = str_starts(device, "gpu") ? 1U << strtol(device + strlen("gpu"), NULL, 10) : 0;

	/* Nothing can tell apart the GPUs of a job that has always failed as a whole. */
	if (!(blamed & partners_of_corrupt_gpu))
		violation("%s is blamed for wrong results that it never gave", device);
	tally("checked", "distrust");
	distrusted_gpus |= blamed;
	if (gpus_are_corrupt(blamed))
		distrusted_at = mono_now();
	return blamed;
}

void worlds_audit(void)
{
	int spoiled = 0;

	for (size_t suite = 0; corrupted_project && suite < corrupted_project->suite_count; suite++) {
		for (size_t i = 0; i < corrupted_project->suites[suite].count; i++) {
			const struct test *test = corrupted_project->suites[suite].tests[i];

			spoiled += test->kind == TEST_PASSES && test->executions->next;
		}
	}
	if (distrusted_gpus && !gpus_are_corrupt(distrusted_gpus))
		violation("a sound GPU is blamed for wrong results in place of the one that shared its job");
	if (spoiled >= ENOUGH_EVIDENCE && isinf(distrusted_at))
		violation("%d tests failed on GPU #%d and passed elsewhere, and it is still trusted", spoiled,
			  corrupt_gpu);
}
