#include "tests/sim/packing.h"

#include <stdio.h>

#include "tests/sim/chance.h"
#include "tests/sim/client.h"
#include "tests/sim/hives.h"
#include "tests/sim/host.h"
#include "tests/sim/options.h"
#include "tests/sim/supervisor.h"
#include "tests/sim/tasks.h"
#include "tests/sim/trace.h"
#include "tests/sim/widths.h"

enum { GPUS = 8, FILES = 120 };
static const double SUBMITTED_AT = 0.1, LEAST_BUSY = 0.9;

static void submit(void *params)
{
	client_call("submit", params, NULL, NULL);
}

void packing_submit(cJSON *params)
{
	host_cores = 64;
	gpus_install(GPUS);
	hives_install(GPUS / 2, true);
	tasks_set_gpu_torch(true);
	widths_expect_one_hive();
	json_set_str(params, "num_gpus", "all");
	agenda_add(SUBMITTED_AT, submit, params);
	supervisor_begin(DAY, false);
}

double packing_seconds(void)
{
	if (!runs || runs->state != RUN_COMPLETED)
		violation("the campaign did not complete");
	return record_last_progress() - SUBMITTED_AT;
}

static void add_file(struct project *project)
{
	static const int widths[] = { 1, 1, 1, 1, 1, 1, 2, 2, 2, 4, 4, 8 };
	struct suite *suite = project_add_suite(project);
	double pace = chance_seconds(3, 30);

	for (int left = (int)chance_seconds(5, 60); left > 0; left--) {
		enum test_kind kind = chance(0.004) ? TEST_FAILS : TEST_PASSES;
		struct test *test = suite_add_test(suite, kind, pace * chance_seconds(0.2, 4));

		if (chance(0.01))
			test->least_gpus = 2 << chance_int(0, 1);
	}
	widths_set_for_file(suite, CHANCE_PICK(widths));
}

void packing_begin(const char *folder)
{
	struct project *project = project_create(folder);

	project->import_seconds = 8;
	while (project->suite_count < FILES)
		add_file(project);
	packing_submit(options_minimal(folder, project));
}

void packing_report(void)
{
	double seconds = packing_seconds(), in_tests = 0, in_wide_tests = 0, across_hives = 0;

	ARRAY_EACH(suite, runs->project->suites, runs->project->suite_count) {
		ARRAY_EACH(test, suite->tests, suite->count) {
			LIST_EACH(execution, (*test)->executions) {
				const struct worker *worker = execution->worker;
				double used = (execution->ended - execution->began) * worker->width;

				in_tests += used;
				if (worker->width == 1 || worker->width > GPUS / 2)
					continue;
				in_wide_tests += used;
				if (hives_are_spanned(worker->gpus))
					across_hives += used;
			}
		}
	}
	double busy = in_tests / (GPUS * seconds);

	printf("mixed widths: %.2f hours, with the GPUs in tests for %.1f%% of them; tests of 2 or 4 GPUs spanned hives "
	       "for %.1f%% of their time\n",
	       seconds / 3600, 100 * busy, 100 * across_hives / in_wide_tests);
	if (busy < LEAST_BUSY)
		violation("the GPUs are in tests for less than %.0f%% of the time", 100 * LEAST_BUSY);
}
