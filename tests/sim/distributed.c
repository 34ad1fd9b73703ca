#include "tests/sim/distributed.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "tests/sim/chance.h"
#include "tests/sim/options.h"
#include "tests/sim/packing.h"
#include "tests/sim/trace.h"

static const double RUNNERS_SECONDS = 6 * 3600 + 25 * 60, LARGEST_SHARE = 0.55;
static const char *const BACKENDS[] = { "nccl", "gloo" };
static const char WITH_SUBPROCESS[] = "run_test_with_subprocess", BY_BACKEND[] = "test_distributed";

/* The part of the runner's time that goes into its second pass for each backend, which a campaign leaves out. */
static double seconds_of_second_passes;

static void add_tests(struct suite *suite, long count)
{
	double pace = chance_seconds(1, 10);

	for (; count > 0; count--) {
		enum test_kind kind = chance(0.002) ? TEST_FAILS : chance(0.1) ? TEST_SKIPS : TEST_PASSES;
		struct test *test = suite_add_test(suite, kind, pace * chance_seconds(0.3, 3));

		/* Of the conditions on the number of GPUs, 1% ask for eight. */
		if (chance(0.01))
			test->least_gpus = 8;
	}
}

static void add_file(struct project *project, long count, const char *handler)
{
	struct suite *suite = project_add_suite(project);
	char *file = suite->file;

	for (size_t i = 0; i < (handler == BY_BACKEND ? ARRAY_LEN(BACKENDS) : 1); i++) {
		if (i)
			suite = project_add_suite(project);
		suite->file = file;
		suite->handler = handler;
		suite->label = handler == BY_BACKEND ? BACKENDS[i] : NULL;
		add_tests(suite, count);
	}
}

static void add_files(struct project *project, const char *sizes_path)
{
	FILE *sizes = fopen(sizes_path, "r");
	char line[256];

	if (!sizes)
		violation("cannot read %s", sizes_path);
	while (fgets(line, sizeof line, sizes)) {
		long count = strtol(line, NULL, 10);
		const char *handler = strstr(line, "subprocess") ? WITH_SUBPROCESS : NULL;

		if (count > 0)
			add_file(project, count, strstr(line, "backends") ? BY_BACKEND : handler);
	}
	fclose(sizes);
}

/*
 * The runner's time for one pass over a suite is in its imports and in its tests. We leave out its retries, and a test
 * that needs eight GPUs costs it nothing.
 */
static double seconds_of_imports(const struct project *project, const struct suite *suite)
{
	return project->import_seconds * (double)(1 + (suite->handler ? suite->count : 0));
}

static double seconds_of_tests(const struct suite *suite)
{
	double sum = 0;

	ARRAY_EACH(test, suite->tests, suite->count)
		sum += (*test)->least_gpus ? 0 : (*test)->seconds;
	return sum;
}

static void scale_times(struct project *project)
{
	double imports = 0, tests = 0;

	ARRAY_EACH(suite, project->suites, project->suite_count) {
		int passes = suite->label ? 2 : 1;

		imports += passes * seconds_of_imports(project, suite);
		tests += passes * seconds_of_tests(suite);
	}
	ARRAY_EACH(suite, project->suites, project->suite_count) {
		ARRAY_EACH(test, suite->tests, suite->count)
			(*test)->seconds *= (RUNNERS_SECONDS - imports) / tests;
		if (suite->label)
			seconds_of_second_passes += seconds_of_imports(project, suite) + seconds_of_tests(suite);
	}
}

void distributed_begin(const char *folder, const char *sizes_path)
{
	struct project *project = project_create_pytorch(folder);

	project->import_seconds = 5;
	project->seconds_to_list_file = 1;
	add_files(project, sizes_path);
	scale_times(project);
	cJSON *params = options_minimal(folder, project);

	json_set_str(params, "batch_mode", "runner");
	json_set_str(params, "preset", "distributed");
	packing_submit(params);
}

static void add_entry(cJSON *plan, const struct suite *suite)
{
	cJSON *entry = json_push_object(json_array_at(plan, "entries"));
	SCOPED(str) char *name = xstrndup(suite->file + strlen("test/"), strlen(suite->file) - strlen("test/.py"));

	json_set_str(entry, "name", name);
	json_set_str(entry, "file", suite->file);
	json_set_str(entry, "handler", suite->handler);
	json_set_bool(entry, "serial", true);
	json_set_bool(entry, "has_file", true);
	json_push_str(json_array_at(plan, "selected"), suite->file);
}

char *distributed_plan(const struct project *project)
{
	SCOPED(json) cJSON *plan = cJSON_CreateObject();

	json_set_str(plan, "distributed_folder", "test/distributed");
	for (size_t i = 0; i < ARRAY_LEN(BACKENDS); i++)
		json_set_str(json_object_at(json_object_at(plan, "backends"), BACKENDS[i]), "WORLD_SIZE", "4");
	ARRAY_EACH(suite, project->suites, project->suite_count)
		if (!suite->label || suite->label == BACKENDS[0])
			add_entry(plan, suite);
	SCOPED(str) char *text = json_text(plan);

	return xasprintf("\n{\"runner_plan\":%s}\n", text);
}

void distributed_check_start(const struct execution *execution)
{
	const struct project *project = execution->worker->project;
	const struct pytest *process = execution->process;
	const char *nodeid = execution->test->nodeid;

	if (!project->is_pytorch)
		return;
	const struct suite *suite = project_suite_of(project, execution->test);

	if (!str_equal(json_str(process->job, "label"), suite->label))
		violation("%s starts in a process for another backend", nodeid);
	if (suite->handler && process->tests_started > 1)
		violation("%s does not get a process of its own", nodeid);
	if (!process->has_own_ports)
		violation("%s starts in a process that shares its ports with other jobs", nodeid);
}

void distributed_report(void)
{
	double seconds = packing_seconds(), share = seconds / RUNNERS_SECONDS;

	printf("distributed stage: %.2f hours, which is %.1f%% of the runner's %.2f, and %.1f%% of its time without "
	       "second passes\n",
	       seconds / 3600, 100 * share, RUNNERS_SECONDS / 3600,
	       100 * seconds / (RUNNERS_SECONDS - seconds_of_second_passes));
	if (share > LARGEST_SHARE)
		violation("the stage takes more than %.0f%% of the runner's time", 100 * LARGEST_SHARE);
}
