#include "tests/sim/wide_worlds.h"

#include "tests/sim/chance.h"
#include "tests/sim/client.h"
#include "tests/sim/command.h"
#include "tests/sim/faults.h"
#include "tests/sim/hives.h"
#include "tests/sim/options.h"
#include "tests/sim/tally.h"
#include "tests/sim/tasks.h"
#include "tests/sim/trace.h"
#include "tests/sim/verdicts.h"
#include "tests/sim/widths.h"
#include "tests/sim/worlds.h"

/* The narrow campaigns keep coming for 100 s. Those that came before the wide one are done after about 30 s. */
enum { NARROW_CAMPAIGNS = 20 };
static const double NARROW_INTERVAL = 5, WIDE_COMES_AT = 12, WIDE_IS_DUE_AT = 80;

static const struct project *wide_project;

static void submit(void *params)
{
	client_call("submit", params, NULL, NULL);
}

static cJSON *submit_after(double delay, const char *folder, const struct project *project, int gpu_count)
{
	cJSON *params = options_minimal(folder, project);

	json_set_int(params, "num_gpus", gpu_count);
	agenda_add(delay, submit, params);
	return params;
}

static void submit_with_culprits(const char *folder, int gpu_count, int culprits)
{
	struct project *project = project_of_plain_tests(folder, chance_int(2, 5), culprits);

	widths_plant(project);
	cJSON *params = submit_after(chance_seconds(0.1, 2), folder, project, gpu_count);

	json_set_int(params, "retries", chance_int(0, 2));
	if (chance(0.3))
		json_set_str(params, "recover_command", RECOVER_COMMAND);
	if (chance(0.3))
		json_set_str(params, "batch_mode", "runner");
}

/* Random campaigns, commands and faults, as in most seeds. */
static void random_widths(const char *folder, int variant)
{
	int count = chance(0.4) ? 8 : chance_int(2, 6);

	widths_enable(count);
	world_of_chance(folder, count);
}

/* Only tests break GPUs, each time any one of those that they see. So it is certain who must be convicted. */
static void wide_culprits(const char *folder, int variant)
{
	int count = 2 << variant % 3;

	gpus_install(count);
	if (count > 2 && chance(0.5))
		hives_install(2 << chance_int(0, 1), true);
	tasks_set_gpu_torch(chance(0.5));
	widths_enable(count);
	verdicts_expect_exact_blame();
	submit_with_culprits(folder, count, chance_int(1, 2));
}

/* Hives reset by themselves, under jobs that lie in one hive or span both, of one campaign or of two. */
static void wide_flapping_hives(const char *folder, int variant)
{
	int campaigns = chance_int(1, 2);

	gpus_install(8);
	hives_install(variant % 3 ? 8 : 4, variant % 3 != 1);
	hives_flap(chance_seconds(60, 600));
	tasks_set_gpu_torch(chance(0.5));
	widths_enable(8 / campaigns);
	for (int left = campaigns; left > 0; left--)
		submit_with_culprits(folder, 8 / campaigns, chance_int(0, 1));
}

/* Slurm must be asked for jobs of each size, while faults take some of them away. */
static void wide_on_cluster(const char *folder, int variant)
{
	struct project *project = project_of_plain_tests(folder, chance_int(2, 4), 0);

	gpus_install(0);
	widths_enable(4);
	widths_plant(project);
	widths_set_for_file(&project->suites[0], chance_int(2, 4));
	json_set_str(submit_after(0.1, folder, project, chance_int(4, 8)), "slurm", "-p gpus");
	faults_begin(chance_int(0, 4));
}

static void check_wide_is_done(void *unused)
{
	record_reload_runs();
	LIST_EACH(run, runs)
		if (run->project == wide_project && run->state != RUN_COMPLETED)
			violation("a wide campaign starves behind narrow ones that came later: it is %s (%s)",
				  run_state_name(run->state), str_or(run->reason, "no reason"));
	tally("widths", "wide campaign in its turn");
}

/* Narrow campaigns overlap, so that the GPUs are never all free unless the daemon keeps them for the wide one. */
static void wide_among_narrow(const char *folder, int variant)
{
	static const enum test_kind passes = TEST_PASSES;
	struct project *project = project_of_kinds(folder, 2, 3, &passes, 1);

	gpus_install(4);
	hives_install(2, true);
	widths_expect_one_hive();
	widths_set_for_file(&project->suites[0], 4);
	if (variant % 2)
		widths_set_for_file(&project->suites[1], 2);
	else
		project->suites[1].tests[1]->least_gpus = 4;
	wide_project = project;
	submit_after(WIDE_COMES_AT, folder, project, 4);
	for (int i = 0; i < NARROW_CAMPAIGNS; i++)
		submit_after(0.1 + i * NARROW_INTERVAL, folder, project_of_kinds(folder, 1, 10, &passes, 1), 1);
	agenda_add(WIDE_IS_DUE_AT, check_wide_is_done, NULL);
}

void world_of_widths(const char *folder, int variant)
{
	/* There are 13, a prime, so that the seeds which main.c replays fall on each. */
	static void (*const turns[])(const char *folder, int variant) = {
		random_widths,       wide_culprits, random_widths,   wide_flapping_hives,           random_widths,
		wide_among_narrow,   random_widths, wide_culprits,   world_of_corrupt_gpu_in_pairs, random_widths,
		wide_flapping_hives, random_widths, wide_on_cluster,
	};

	turns[variant % ARRAY_LEN(turns)](folder, variant);
}
