#include "tests/sim/worlds.h"

#include <math.h>

#include "common/text.h"
#include "tests/sim/chance.h"
#include "tests/sim/client.h"
#include "tests/sim/command.h"
#include "tests/sim/faults.h"
#include "tests/sim/hives.h"
#include "tests/sim/options.h"
#include "tests/sim/tally.h"
#include "tests/sim/tasks.h"
#include "tests/sim/trace.h"

/* With this many tests that would pass failing on it, even one retry is enough to find a GPU out. */
enum { ENOUGH_EVIDENCE = 12 };

static const struct project *lied_to;
static int liar = -1;
static bool is_found_out, agent_is_in_the_way;
static gpu_set other_arch_gpu;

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

void world_of_flapping_hive(const char *folder)
{
	int campaigns = chance_int(1, 2);

	gpus_install(8);
	hives_install(8, chance(0.5));
	hives_flap(chance_seconds(60, 600));
	tasks_set_gpu_torch(chance(0.5));
	for (int left = campaigns; left > 0; left--) {
		const struct project *project = project_of_plain_tests(folder, 8 / campaigns, chance_int(0, 2));
		cJSON *params = submit_soon(folder, project, 8 / campaigns, chance_int(0, 2));

		if (chance(0.3))
			json_set_str(params, "recover_command", RECOVER_COMMAND);
		if (chance(0.3))
			json_set_str(params, "batch_mode", "runner");
	}
}

void world_of_corrupt_gpu(const char *folder)
{
	int count = chance_int(2, 4);

	gpus_install(count);
	liar = chance_int(0, count - 1);
	gpus_make_corrupt(liar);
	lied_to = project_of_plain_tests(folder, 3 * count, 0);
	submit_soon(folder, lied_to, count, chance_int(1, 2));
	tally("fault", "corrupt gpu");
}

void world_of_bad_build(const char *folder)
{
	int count = chance_int(1, 2);

	gpus_install(count);
	cJSON *params = submit_soon(folder, project_of_bad_build(folder), count, 1);

	if (chance(0.8))
		json_remove(params, "retries");
	if (chance(0.3))
		json_set_int(params, "jobs", chance_int(2, 3));
	else if (chance(0.3))
		json_set_str(params, "jobs", "auto");
	if (chance(0.2))
		json_set_str(params, "batch_mode", "runner");
	faults_begin(chance_int(0, 2));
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

void world_of_watched_gpus(const char *folder)
{
	int count = chance_int(3, 5), odd = chance_int(0, count - 1);

	gpus_install(count);
	gpus_set_other_arch(odd);
	other_arch_gpu = 1U << odd;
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
	if (used & other_arch_gpu)
		violation("a campaign uses the one GPU of another architecture");
	if (used && agent_is_in_the_way)
		violation("a campaign takes a GPU from an agent that it was not told to ignore");
}

void worlds_take_distrust(const char *device)
{
	SCOPED(str) char *name = xasprintf("gpu%d", liar);

	if (!str_equal(device, name))
		violation("%s is blamed for wrong results that it never gave", device);
	tally("checked", "distrust");
	is_found_out = true;
}

void worlds_audit(void)
{
	int wronged = 0;

	for (size_t suite = 0; lied_to && suite < lied_to->suite_count; suite++) {
		for (size_t i = 0; i < lied_to->suites[suite].count; i++) {
			const struct test *test = lied_to->suites[suite].tests[i];

			wronged += test->kind == TEST_PASSES && test->executions->next;
		}
	}
	if (wronged >= ENOUGH_EVIDENCE && !is_found_out)
		violation("%d tests failed on GPU #%d and passed elsewhere, and it is still trusted", wronged, liar);
}
