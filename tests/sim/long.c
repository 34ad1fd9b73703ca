#include "tests/sim/long.h"

#include <stdio.h>

#include "common/clock.h"
#include "tests/sim/agenda.h"
#include "tests/sim/chance.h"
#include "tests/sim/client.h"
#include "tests/sim/gpus.h"
#include "tests/sim/host.h"
#include "tests/sim/options.h"
#include "tests/sim/supervisor.h"
#include "tests/sim/tasks.h"
#include "tests/sim/trace.h"
#include "tests/sim/windows.h"

enum { HOUR = 3600 };
static const double SERIAL_SHARE = 0.1, OWN_GPU_SHARE = 0.01;

static struct predicted_end {
	double earliest, latest;
} * forecasts;
static size_t forecast_count;

static void submit(void *params)
{
	client_call("submit", params, NULL, NULL);
}

static void vary(struct test *test, const struct scenario *scenario)
{
	if (scenario->failing_percent && chance((double)scenario->failing_percent / 100))
		test->kind = TEST_FAILS;
	if (!scenario->gpu_percent)
		return;
	test->serial = chance(SERIAL_SHARE);
	if (chance(OWN_GPU_SHARE))
		test->kind = TEST_NEEDS_OWN_GPU;
}

void long_campaign_begin(const struct scenario *scenario)
{
	struct project *project = project_of_sizes(scenario->folder, scenario->suite_sizes, 28 * HOUR);
	cJSON *params = options_minimal(scenario->folder, project);

	for (size_t suite = 0; suite < project->suite_count; suite++)
		for (size_t i = 0; i < project->suites[suite].count; i++)
			vary(project->suites[suite].tests[i], scenario);
	project->gpu_share = (double)scenario->gpu_percent / 100;
	host_cores = 32;
	gpus_install(1);
	tasks_set_gpu_torch(true);
	if (scenario->gpu_percent) {
		json_set_str(params, "jobs", "auto");
	} else if (!scenario->failing_percent) {
		windows_add(18 * HOUR, 23 * HOUR + 600);
		windows_to_options(params);
	}
	agenda_add(0.1, submit, params);
	supervisor_begin(DAY, false);
}

void long_campaign_take_forecast(const cJSON *eta)
{
	const cJSON *left = json_get(eta, "active_seconds");

	*ARRAY_PUSH(forecasts, forecast_count) =
		(struct predicted_end){ .earliest = mono_now() + json_num(left, "fast", 0),
					.latest = mono_now() + json_num(left, "conservative", 0) };
}

void long_campaign_report(const struct scenario *scenario)
{
	double end = record_last_progress();
	size_t held = 0;

	if (!runs || runs->state != RUN_COMPLETED)
		violation("the long campaign did not complete");
	if (windows_exist()) {
		printf("the campaign ended on day %.0f, after %ld events\n", 1 + (double)(long)(end / DAY),
		       record_last_seq());
		return;
	}
	for (size_t i = 0; i < forecast_count; i++)
		held += forecasts[i].earliest <= end && end <= forecasts[i].latest;
	printf("simulated, with %ld%% of the time on a shared GPU and %ld%% failing in one way: %.1f hours; "
	       "the ETA's range held in %zu of %zu forecasts\n",
	       scenario->gpu_percent, scenario->failing_percent, end / HOUR, held, forecast_count);
}
