#include "tests/sim/project.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"
#include "tests/sim/agenda.h"
#include "tests/sim/chance.h"
#include "tests/sim/trace.h"
#include "tests/sim/windows.h"

static const struct {
	const char *name;
	enum outcome outcome;
	double prevalence; /* The share of random projects that have such tests. */
} KINDS[TEST_KIND_COUNT] = {
	[TEST_PASSES] = { .name = "passes", .outcome = OUTCOME_PASSED, .prevalence = 1 },
	[TEST_SKIPS] = { .name = "skips", .outcome = OUTCOME_SKIPPED, .prevalence = 0.3 },
	[TEST_XFAILS] = { .name = "xfails", .outcome = OUTCOME_XFAILED, .prevalence = 0.2 },
	[TEST_FAILS] = { .name = "fails", .outcome = OUTCOME_FAILED, .prevalence = 0.4 },
	[TEST_ERRS] = { .name = "errs", .outcome = OUTCOME_ERROR, .prevalence = 0.2 },
	[TEST_ABORTS] = { .name = "aborts", .outcome = OUTCOME_FAILED, .prevalence = 0.3 },
	[TEST_HANGS] = { .name = "hangs", .outcome = OUTCOME_TIMEDOUT, .prevalence = 0.2 },
	[TEST_FLAKY] = { .name = "flaky", .outcome = OUTCOME_PASSED, .prevalence = 0.2 },
	[TEST_VICTIM] = { .name = "victim", .outcome = OUTCOME_PASSED, .prevalence = 0.5 },
	[TEST_SLOW] = { .name = "slow", .outcome = OUTCOME_PASSED, .prevalence = 0.2 },
	[TEST_LACKS_KERNEL] = { .name = "lacks_kernel", .outcome = OUTCOME_FAILED, .prevalence = 0.1 },
	[TEST_BREAKS_GPU] = { .name = "breaks_gpu", .outcome = OUTCOME_FAILED, .prevalence = 0.12 },
	[TEST_KILLS_WORKER] = { .name = "kills_worker", .outcome = OUTCOME_FAILED, .prevalence = 0.2 },
	[TEST_NEEDS_OWN_GPU] = { .name = "needs_own_gpu", .outcome = OUTCOME_PASSED, .prevalence = 0.3 },
	[TEST_SKIPS_ON_SHARED_GPU] = { .name = "skips_if_shared", .outcome = OUTCOME_FAILED, .prevalence = 0.2 },
	[TEST_FAILS_THEN_SKIPS] = { .name = "fails_then_skips", .outcome = OUTCOME_SKIPPED, .prevalence = 0.1 },
	[TEST_FAILS_THEN_ERRS] = { .name = "fails_then_errs", .outcome = OUTCOME_ERROR, .prevalence = 0.1 },
	[TEST_FAILS_TEARDOWN] = { .name = "fails_teardown", .outcome = OUTCOME_ERROR, .prevalence = 0.15 },
	[TEST_FILLS_DISK] = { .name = "fills_disk", .outcome = OUTCOME_FAILED, .prevalence = 0.08 },
	[TEST_MASKED] = { .name = "masked", .outcome = OUTCOME_ERROR, .prevalence = 0 },
	[TEST_LOOKALIKE] = { .name = "lookalike", .outcome = OUTCOME_PASSED, .prevalence = 0 },
	[TEST_SKIPS_AFTER_FAILURE] = { .name = "skips_after_failure", .outcome = OUTCOME_PASSED, .prevalence = 0 },
	[TEST_UNCOLLECTABLE] = { .name = "uncollectable", .outcome = OUTCOME_ERROR, .prevalence = 0.1 },
};

static const char *const WANTS_OF_GPUS[] = { [2] = "Need at least 2 CUDA devices",
					     [3] = "Need at least 3 CUDA devices",
					     [4] = "Need at least 4 CUDA devices",
					     [8] = "Need at least 8 CUDA devices" };

static struct project **projects;
static struct test **tests;
static size_t project_count, test_count;

struct project *project_create(const char *folder)
{
	struct project *project = seed_alloc(sizeof *project);

	project->dir = xasprintf("%s/project%zu", folder, project_count);
	mkdir(project->dir, 0700);
	*ARRAY_PUSH(projects, project_count) = project;
	return project;
}

struct project *project_create_pytorch(const char *folder)
{
	struct project *project = project_create(folder);
	SCOPED(str) char *tests_folder = xasprintf("%s/test", project->dir);
	SCOPED(str) char *distributed = xasprintf("%s/distributed", tests_folder);

	project->is_pytorch = true;
	mkdir(tests_folder, 0700);
	mkdir(distributed, 0700);
	return project;
}

/*
 * A test's name contains its index in `tests`, and a file's name the index of its first test. test_named relies on
 * that.
 */
struct suite *project_add_suite(struct project *project)
{
	struct suite *suite = ARRAY_PUSH(project->suites, project->suite_count);

	suite->file = xasprintf("%stest_%zu.py", project->is_pytorch ? "test/distributed/" : "", test_count);
	SCOPED(str) char *path = xasprintf("%s/%s", project->dir, suite->file);

	close(open(path, O_WRONLY | O_CREAT, 0600));
	return suite;
}

struct test *suite_add_test(struct suite *suite, enum test_kind kind, double seconds)
{
	struct test *test = seed_alloc(sizeof *test);

	test->kind = kind;
	test->seconds = seconds;
	test->nodeid = kind == TEST_UNCOLLECTABLE
			       ? xstrdup(suite->file)
			       : xasprintf("%s::test_%zu_%s", suite->file, test_count, KINDS[kind].name);
	if (suite->label)
		str_assign_owned(&test->nodeid, xasprintf("%s[%s]", test->nodeid, suite->label));
	*ARRAY_PUSH(tests, test_count) = test;
	*ARRAY_PUSH(suite->tests, suite->count) = test;
	return test;
}

static void generate_suite(struct project *project, const enum test_kind *special_kinds, int special_count,
			   double longest)
{
	struct suite *suite = project_add_suite(project);
	enum test_kind kind = TEST_PASSES;

	for (int left = chance_int(1, 8); left > 0; left--) {
		/* The safety rules count adjacent tests that abort or time out, so such tests often come in a row. */
		if (!(kind == TEST_ABORTS || kind == TEST_HANGS || kind == TEST_SLOW) || chance(0.4))
			kind = special_count && chance(0.35) ? special_kinds[chance_int(0, special_count - 1)]
							     : TEST_PASSES;
		if (kind == TEST_VICTIM && !suite->count)
			kind = TEST_PASSES;
		struct test *test = suite_add_test(
			suite, kind, kind == TEST_SLOW ? chance_seconds(6, 50) : chance_seconds(0.005, longest));

		test->serial = chance(0.08);
		if (kind == TEST_VICTIM)
			test->polluter = suite->tests[chance_int(0, (int)suite->count - 2)];
		trace("planted: %s, %.3f s%s%s%s", test->nodeid, test->seconds, test->serial ? ", serial" : "",
		      test->polluter ? ", polluted by " : "", test->polluter ? test->polluter->nodeid : "");
	}
}

/* Adds a victim behind slow tests, so that the trials of its bisection take longer than a window. */
static void generate_long_suite(struct project *project)
{
	struct suite *suite = project_add_suite(project);

	while (suite->count < 4)
		suite_add_test(suite, TEST_SLOW, chance_seconds(7, 10));
	struct test *victim = suite_add_test(suite, TEST_VICTIM, 0.1);

	victim->polluter = suite->tests[chance_int(0, 3)];
	trace("planted: %s, polluted by %s", victim->nodeid, victim->polluter->nodeid);
}

struct project *project_generate(const char *folder)
{
	struct project *project = project_create(folder);
	enum test_kind special_kinds[TEST_KIND_COUNT];
	int special_count = 0;
	double longest = chance(0.2) ? 0.05 : 3;

	project->import_seconds = chance_seconds(0.1, 1.5);
	for (enum test_kind kind = TEST_SKIPS; kind < TEST_UNCOLLECTABLE; kind++)
		if (chance(KINDS[kind].prevalence))
			special_kinds[special_count++] = kind;
	for (int left = chance_int(1, 3); left > 0; left--)
		generate_suite(project, special_kinds, special_count, longest);
	if (windows_exist() && chance(0.4))
		generate_long_suite(project);
	if (chance(KINDS[TEST_UNCOLLECTABLE].prevalence))
		suite_add_test(project_add_suite(project), TEST_UNCOLLECTABLE, 0);
	return project;
}

struct project *project_of_plain_tests(const char *folder, int files, int culprits)
{
	struct project *project = project_create(folder);

	project->import_seconds = chance_seconds(0.1, 1.5);
	for (; files > 0; files--) {
		struct suite *suite = project_add_suite(project);

		for (int left = chance_int(3, 9); left > 0; left--) {
			enum test_kind kind = chance(0.08) ? TEST_FAILS : chance(0.1) ? TEST_SKIPS : TEST_PASSES;

			suite_add_test(suite, kind, chance_seconds(0.2, 3));
		}
		if (chance_int(1, files) <= culprits) {
			suite_add_test(suite, TEST_BREAKS_GPU, chance_seconds(0.2, 3));
			culprits--;
		}
	}
	return project;
}

struct project *project_of_kinds(const char *folder, int files, int size, const enum test_kind *kinds,
				 size_t kind_count)
{
	struct project *project = project_create(folder);

	project->import_seconds = chance_seconds(0.1, 1);
	for (; files > 0; files--) {
		struct suite *suite = project_add_suite(project);

		for (int left = size; left > 0; left--) {
			enum test_kind kind = kinds[chance_int(0, (int)kind_count - 1)];

			suite_add_test(suite, kind, chance_seconds(0.2, 2));
		}
	}
	return project;
}

struct project *project_with_victim(const char *folder)
{
	int size = chance_int(2, 8);
	struct project *project = project_of_kinds(folder, 1, size, &(enum test_kind){ TEST_PASSES }, 1);
	struct test *victim = suite_add_test(project->suites, TEST_VICTIM, 0.1);

	victim->polluter = project->suites->tests[chance_int(0, size - 1)];
	return project;
}

struct project *project_with_slow_test(const char *folder, double seconds)
{
	struct project *project = project_of_kinds(folder, 1, 8, &(enum test_kind){ TEST_PASSES }, 1);

	suite_add_test(project->suites, TEST_SLOW, seconds);
	return project;
}

struct project *project_of_bad_build(const char *folder, enum test_kind tail)
{
	struct project *project = project_create(folder);

	project->import_seconds = chance_seconds(0.1, 1.5);
	for (int files = chance_int(2, 3); files > 0; files--) {
		struct suite *suite = project_add_suite(project);
		const struct test *polluter = suite_add_test(suite, TEST_FAILS, 0.1);

		for (int left = chance_int(20, 35); left > 0; left--) {
			enum test_kind kind = chance(0.75)  ? TEST_FAILS
					      : chance(0.1) ? TEST_VICTIM
					      : chance(0.1) ? TEST_ABORTS
					      : chance(0.3) ? TEST_SKIPS_AFTER_FAILURE
							    : TEST_PASSES;

			suite_add_test(suite, kind, chance_seconds(0.01, 0.5))->polluter =
				kind == TEST_VICTIM ? polluter : NULL;
		}
		for (int left = chance_int(3, 6); left > 0; left--)
			suite_add_test(suite, tail, 0.1);
	}
	return project;
}

struct project *project_of_sizes(const char *folder, const char *sizes_path, double seconds)
{
	struct project *project = project_create(folder);
	FILE *sizes = fopen(sizes_path, "r");
	char line[256];
	double total = 0;

	if (!sizes)
		violation("cannot read %s", sizes_path);
	while (fgets(line, sizeof line, sizes)) {
		long size = strtol(line, NULL, 10);
		struct suite *suite = size > 0 ? project_add_suite(project) : NULL;
		double pace = chance_seconds(1, 10);

		for (; size > 0; size--) {
			enum test_kind kind = chance(0.004) ? TEST_FAILS : chance(0.15) ? TEST_SKIPS : TEST_PASSES;

			total += suite_add_test(suite, kind, pace * chance_seconds(0.1, 4))->seconds;
		}
	}
	fclose(sizes);
	for (size_t i = 0; i < test_count; i++)
		tests[i]->seconds *= seconds / total;
	project->import_seconds = 8;
	return project;
}

struct project *project_at(const char *dir)
{
	for (size_t i = 0; i < project_count; i++)
		if (str_equal(projects[i]->dir, dir))
			return projects[i];
	return NULL;
}

struct test *test_named(const char *nodeid)
{
	if (!nodeid)
		return NULL;
	const char *name = strchr(nodeid, ':') ? strrchr(nodeid, ':') + 1 : nodeid;
	size_t number = str_starts(name, "test_") ? strtoul(name + strlen("test_"), NULL, 10) : test_count;

	return number < test_count && str_equal(tests[number]->nodeid, nodeid) ? tests[number] : NULL;
}

const struct suite *project_suite_of(const struct project *project, const struct test *test)
{
	ARRAY_EACH(suite, project->suites, project->suite_count)
		ARRAY_EACH(member, suite->tests, suite->count)
			if (*member == test)
				return suite;
	violation("%s is not in %s", test->nodeid, project->dir);
}

struct test *project_pick_test(const struct project *project)
{
	const struct suite *suite = &project->suites[chance_int(0, (int)project->suite_count - 1)];

	return suite->tests[chance_int(0, (int)suite->count - 1)];
}

static bool is_polluted(const struct execution *execution)
{
	LIST_EACH(earlier, execution->test->polluter->executions)
		if (earlier->process == execution->process)
			return true;
	return false;
}

static bool is_first_in_run(const struct execution *execution)
{
	LIST_EACH(earlier, execution->next)
		if (earlier->run == execution->run)
			return false;
	return true;
}

bool test_is_unsteady(const struct test *test)
{
	return test->kind == TEST_FLAKY || test->kind == TEST_FAILS_THEN_SKIPS || test->kind == TEST_FAILS_THEN_ERRS;
}

static bool imitates_common_failure(const struct execution *execution)
{
	enum test_kind kind = execution->test->kind;

	return (kind == TEST_LOOKALIKE || kind == TEST_MASKED) && execution->follows_failure;
}

enum outcome execution_truth(const struct execution *execution)
{
	const struct test *test = execution->test;

	if ((test->polluter && is_polluted(execution)) || (test_is_unsteady(test) && is_first_in_run(execution)) ||
	    imitates_common_failure(execution))
		return OUTCOME_FAILED;
	return KINDS[test->kind].outcome;
}

const char *execution_message(const struct execution *execution)
{
	enum test_kind kind = execution->test->kind;

	if (execution->mishap == MISHAP_FULL_DISK)
		return "OSError: No space left on device";
	if (execution->mishap == MISHAP_SHARED_GPU && execution->outcome == OUTCOME_SKIPPED)
		return "Insufficient cuda memory";
	if (execution->mishap == MISHAP_TOO_FEW_GPUS)
		return WANTS_OF_GPUS[execution->test->least_gpus];
	if (execution->mishap != MISHAP_NONE || !outcome_is_failure(execution->outcome))
		return outcome_name(execution->outcome);
	if (kind == TEST_LACKS_KERNEL)
		return "HIP error: invalid device function";
	if (kind == TEST_FAILS || imitates_common_failure(execution))
		return "RuntimeError: no solution";
	return KINDS[kind].name;
}

const struct execution *test_last_execution(const struct test *test, const struct run *run)
{
	LIST_EACH(execution, test->executions)
		if (execution->run == run)
			return execution;
	return NULL;
}
