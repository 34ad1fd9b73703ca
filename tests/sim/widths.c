#include "tests/sim/widths.h"

#include <math.h>
#include <string.h>

#include "common/text.h"
#include "tests/sim/chance.h"
#include "tests/sim/distributed.h"
#include "tests/sim/hives.h"
#include "tests/sim/tally.h"
#include "tests/sim/trace.h"
#include "tests/sim/verdicts.h"

/* After this long the daemon has scanned a GPU that was given up, and knows that it is free. */
static const double SCAN_DELAY = 1;

/* What a run's options have said at some time. Work that was handed out before a `set` still follows the old ones. */
struct gpu_budget {
	struct gpu_budget *next;
	int per_job, most; /* Both are 0 on the cpu. */
};

static int widest;
static bool expects_one_hive;

void widths_enable(int most)
{
	widest = most;
}

bool widths_are_enabled(void)
{
	return widest;
}

static int pick_width(void)
{
	int width = chance(0.15) ? 3 : 1 << chance_int(0, 3);

	return width <= widest ? width : 2;
}

void widths_set_for_file(struct suite *suite, int width)
{
	suite->width = width;
	ARRAY_EACH(test, suite->tests, suite->count)
		(*test)->width = width;
}

static void plant_in_test(struct test *test)
{
	bool may_skip = test->kind == TEST_PASSES || test->kind == TEST_FAILS || test->kind == TEST_BREAKS_GPU;

	if (chance(0.06))
		test->width = pick_width();
	if (may_skip && chance(0.12))
		test->least_gpus = chance(0.85) ? (int)fmax(pick_width(), 2) : 8;
	if (test->width || test->least_gpus)
		trace("planted: %s is given %d GPUs, and skips below %d", test->nodeid, test->width, test->least_gpus);
}

void widths_plant(struct project *project)
{
	if (!widest)
		return;
	ARRAY_EACH(suite, project->suites, project->suite_count) {
		if (chance(0.6))
			widths_set_for_file(suite, pick_width());
		for (size_t i = 0; i < suite->count && !suite_is_uncollectable(suite); i++)
			plant_in_test(suite->tests[i]);
	}
}

void widths_to_options(cJSON *params, const struct project *project)
{
	ARRAY_EACH(suite, project->suites, project->suite_count) {
		if (suite->width)
			json_push_format(json_array_at(params, "gpus_for"), "^%s=%d", suite->file, suite->width);
		ARRAY_EACH(test, suite->tests, suite->count)
			if ((*test)->width != suite->width)
				json_push_format(json_array_at(params, "gpus_for"), "^%s$=%d", (*test)->nodeid,
						 (*test)->width);
	}
}

static int gpus_of_rule(const cJSON *rule)
{
	return (int)strtol(strrchr(rule->valuestring, '=') + 1, NULL, 10);
}

static int widest_rule(const cJSON *options)
{
	int most = (int)json_int(options, "gpus_per_job", 1);

	JSON_EACH(rule, json_get(options, "gpus_for"))
		most = (int)fmax(most, gpus_of_rule(rule));
	return most;
}

bool widths_may_exceed_one(const struct run *run)
{
	return widest || widest_rule(run->options) > 1 || run->project->is_pytorch;
}

static void add_budget(struct run *run, int per_job, int most)
{
	LIST_EACH(budget, run->budgets)
		if (budget->per_job == per_job && budget->most == most)
			return;
	struct gpu_budget *budget = seed_alloc(sizeof *budget);

	*budget = (struct gpu_budget){ .next = run->budgets, .per_job = per_job, .most = most };
	run->budgets = budget;
}

/* Returns how many GPUs a run with these options may use, if `present` GPUs were there when it was placed. */
static int most_gpus_of(const cJSON *options, int present)
{
	const char *ids = json_str(options, "gpu_ids");

	if (str_equal(json_str(options, "num_gpus"), "all"))
		return present;
	if (json_get(options, "num_gpus"))
		return (int)json_int(options, "num_gpus", 0);
	if (ids) /* Simulated users write FIRST-LAST. */
		return (int)(strtol(strchr(ids, '-') + 1, NULL, 10) - strtol(ids, NULL, 10) + 1);
	return json_get(options, "slurm") ? widest_rule(options) : (int)fmin(widest_rule(options), present);
}

void widths_fit_options(cJSON *params)
{
	int most = most_gpus_of(params, gpus_local_count());
	SCOPED(json) cJSON *rules = cJSON_DetachItemFromObject(params, "gpus_for");

	JSON_EACH(rule, rules)
		json_push_format(json_array_at(params, "gpus_for"), "%.*s=%d", (int)strcspn(rule->valuestring, "="),
				 rule->valuestring, (int)fmin(gpus_of_rule(rule), most));
}

void widths_take_options(struct run *run)
{
	int per_job = (int)json_int(run->options, "gpus_per_job", 1);
	bool is_remote = json_get(run->options, "slurm");
	int fewest_present = gpus_fewest_scanned();

	if (json_bool(run->options, "cpu") || (!is_remote && !fewest_present))
		add_budget(run, 0, 0);
	if (json_bool(run->options, "cpu"))
		return;
	for (int present = fewest_present; present <= gpus_local_count(); present++)
		if (present || is_remote)
			add_budget(run, per_job, most_gpus_of(run->options, present));
}

bool widths_were_ever_allowed(const struct run *run, int gpus)
{
	LIST_EACH(budget, run->budgets)
		if (gpus <= budget->most)
			return true;
	return false;
}

bool widths_were_always_allowed(const struct run *run, int gpus)
{
	LIST_EACH(budget, run->budgets)
		if (gpus > budget->most)
			return false;
	return true;
}

/* Whether a process for something that asks for `wanted` GPUs may see `width`. 0 asks for the run's default. */
static bool is_width_for(const struct run *run, int wanted, int width)
{
	LIST_EACH(budget, run->budgets)
		if (width == (int)fmin(wanted ? wanted : budget->per_job, budget->most))
			return true;
	return false;
}

/* Returns what the run's last matching rule or PyTorch's CI gives the tests whose ids begin so, or else 0. */
static int wanted_for(const struct run *run, const char *start_of_id)
{
	SCOPED(str) char *anchored = xasprintf("^%s$", start_of_id);
	int wanted = run->project->is_pytorch ? GPUS_OF_DISTRIBUTED_FILE : 0;

	JSON_EACH(rule, json_get(run->options, "gpus_for"))
		if (!strncmp(rule->valuestring, anchored, strcspn(rule->valuestring, "=")))
			wanted = gpus_of_rule(rule);
	return wanted;
}

bool widths_suit_file(const struct pytest *process, const struct suite *suite)
{
	const struct run *run = process->worker->run;

	if (!run || run->is_bisection)
		return true;
	if (!is_width_for(run, wanted_for(run, suite->file), process->width))
		return false;
	if (process->width > 1)
		tally("widths", "wide discovery");
	return true;
}

static bool is_right_width(const struct execution *execution)
{
	const struct run *run = execution->run;
	struct test *test = execution->test;
	int width = execution->process->width;

	if (!test_record_of(run, test)->uncounted[CAUSE_NEEDS_GPUS + test->least_gpus])
		return is_width_for(run, wanted_for(run, test->nodeid), width);
	if (is_width_for(run, test->least_gpus, width))
		return true;
	/* A repeat may have been leased before the skip, and a `set` may have taken the GPUs away since. */
	return (run_repeat(run) > 1 || !widths_were_always_allowed(run, test->least_gpus)) &&
	       is_width_for(run, wanted_for(run, test->nodeid), width);
}

/* A test that is being stopped because its GPU is fenced may never end, so its run takes another GPU at once. */
static int gpus_in_tests(const struct run *run)
{
	gpu_set local = 0;
	int remote = 0;

	LIST_EACH(worker, workers) {
		bool is_in_test = false;

		LIST_EACH(process, worker->processes)
			is_in_test |= process->execution && !str_equal(process->cause, "gpu_unhealthy");
		if (worker->run != run || !is_in_test || !isinf(worker->dropped))
			continue;
		if (worker->errors)
			remote += worker->width;
		else
			local |= worker->gpus;
	}
	return __builtin_popcount(local) + remote;
}

void widths_check_start(const struct execution *execution)
{
	const struct run *run = execution->run;
	const struct worker *worker = execution->worker;
	int width = execution->process->width;

	if (width > 1)
		tally("widths", worker->errors ? "wide slurm job" : "wide test");
	if (width != worker->width)
		violation("%s sees %d GPUs, in a job that holds %d", execution->test->nodeid, width, worker->width);
	/* bisection.c would see the wrong answer that comes of a trial with the wrong width. */
	if (run->is_bisection)
		return;
	if (!is_right_width(execution))
		violation("%s starts with %d GPUs in run %ld:%d, which is the wrong number", execution->test->nodeid,
			  width, run->campaign, run->number);
	if (!widths_were_ever_allowed(run, gpus_in_tests(run)))
		violation("run %ld:%d has tests on %d GPUs, which is more than it may use", run->campaign, run->number,
			  gpus_in_tests(run));
}

void widths_expect_one_hive(void)
{
	expects_one_hive = true;
}

void widths_check_grant(const struct worker *worker)
{
	if (!expects_one_hive || worker->width < 2)
		return;
	if (!hives_are_spanned(worker->gpus)) {
		tally("widths", "job in one hive");
		return;
	}
	gpu_set available = worker->gpus;

	for (int gpu = 0; gpu < gpus_local_count(); gpu++)
		if (workers_last_used(1U << gpu) < mono_now() - SCAN_DELAY)
			available |= 1U << gpu;
	GPU_EACH(gpu, available)
		if (__builtin_popcount(hives_around(1U << gpu) & available) >= worker->width)
			violation("a job of %d GPUs spans hives, although hive %s has that many free", worker->width,
				  hives_name(gpu));
}
