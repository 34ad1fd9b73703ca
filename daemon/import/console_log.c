/*
 * Gives each line of a console log to the reader for the runner that printed it. A job may start several runners one
 * after another, and a runner may show the output of another as that of a test. Then the outer one has the verdicts.
 */
#include "daemon/import/console_log.h"

#include <string.h>

#include "common/text.h"
#include "common/textfile.h"

enum pattern {
	RUN_TESTS,
	PYTEST_BEGINS,
	PYTEST_ENDS,
	CTEST_BEGINS,
	CTEST_ENDS,
	CTEST_TRAILER,
	GTEST_BEGINS,
	GTEST_ENDS,
	KILLED,
	PATTERN_COUNT
};
static const char *const PATTERNS[] = {
	[RUN_TESTS] = "(?m)^={70}\\n(?:\\[[^]]*\\] *)?Running: \\S",
	[PYTEST_BEGINS] = "(?<!=)=++ (?:test session starts|FAILURES|ERRORS|PASSES) =+ *$",
	[PYTEST_ENDS] = TOTALS_LINE "|^" COLLECTED_LINE,
	[CTEST_BEGINS] =
		"^(?:Test project \\S| *Start +\\d+: \\S| *\\d+/\\d+ Test +#\\d+: |\\d+% tests passed|The following tests FAILED:)",
	[CTEST_ENDS] = "^\\d+% tests passed|^No tests were found|^Total Tests: |^The following tests FAILED:",
	[CTEST_TRAILER] = "^\\s*\\d+ - .* \\(|^The following tests |^Errors while running CTest",
	[GTEST_BEGINS] = "\\[={10}\\] Running \\d+ tests? from |^\\[ RUN +\\] ",
	[GTEST_ENDS] = "\\[={10}\\] \\d+ tests? from .* ran\\.",
	/* What GitHub Actions, GitLab, Jenkins, Buildkite and Slurm say of a job that they ended, or whose log they
	   cut. */
	[KILLED] =
		"(?m)^(?:(?:Error: )?The operation was canceled\\.|The job .*has exceeded the maximum execution time|"
		"(?:Error: )?Process completed with exit code (?:124|137|143)\\.|ERROR: Job failed: (?:execution took longer|canceled|exit code 137)|"
		"Job's log exceeded limit|Finished: ABORTED|# Received cancellation signal|"
		"(?:slurmstepd\\S*: )?error: \\*\\*\\* (?:JOB|STEP) .* CANCELLED|[. \\[]{0,9}(?:Build )?[Ll]og truncated[]. ]*$)",
};

enum runner { NO_RUNNER, PYTEST, CTEST, GTEST };

/* A line that no runner is known to have printed goes to both pytest and GoogleTest, whose brief logs have no header.
 */
struct parts {
	struct buf pytest, ctest, gtest;
};

long log_number(const struct regex *regex, const char *line, unsigned group)
{
	SCOPED(str) char *digits = regex_group(regex, line, group);

	return digits ? strtol(digits, NULL, 10) : 0;
}

static enum runner runner_begun_by(struct regex *const *patterns, const char *line)
{
	return regex_search(patterns[PYTEST_BEGINS], line)  ? PYTEST
	       : regex_search(patterns[CTEST_BEGINS], line) ? CTEST
	       : regex_search(patterns[GTEST_BEGINS], line) ? GTEST
							    : NO_RUNNER;
}

static struct parts split_by_runner(struct regex *const *patterns, char *text)
{
	static const enum pattern ends[] = { [PYTEST] = PYTEST_ENDS, [CTEST] = CTEST_ENDS, [GTEST] = GTEST_ENDS };
	struct parts parts = { 0 };
	enum runner runner = NO_RUNNER;

	for (const char *line; (line = text_next_line(&text));) {
		if (runner == NO_RUNNER)
			runner = runner_begun_by(patterns, line);
		if (runner == CTEST ||
		    (runner == NO_RUNNER && parts.ctest.len && regex_search(patterns[CTEST_TRAILER], line)))
			buf_printf(&parts.ctest, "%s\n", line);
		if (runner == PYTEST || runner == NO_RUNNER)
			buf_printf(&parts.pytest, "%s\n", line);
		if (runner == GTEST || runner == NO_RUNNER)
			buf_printf(&parts.gtest, "%s\n", line);
		if (runner != NO_RUNNER && regex_search(patterns[ends[runner]], line))
			runner = NO_RUNNER;
	}
	return parts;
}

/* Leaves in the job's text what is for pytest's reader. */
static void read_job(struct imported *imported, struct regex *const *patterns, struct ci_job *job, const char *name)
{
	size_t first = imported->attempt_count;
	struct parts parts = { 0 };

	if (regex_search(patterns[RUN_TESTS], buf_str(&job->text))) {
		import_runner_log(imported, job->text.data, name);
	} else {
		parts = split_by_runner(patterns, job->text.data);
		import_ctest_log(imported, parts.ctest.data, name);
		import_gtest_log(imported, parts.gtest.data, name);
	}
	import_set_origin(imported, first, ORIGIN_HOST, job->name);
	buf_drop(&parts.ctest);
	buf_drop(&parts.gtest);
	buf_drop(&job->text);
	job->text = parts.pytest;
}

int import_log(struct imported *imported, struct buf *text, const char *name, struct err *e)
{
	SCOPED(ci_log) struct ci_log log = { 0 };
	SCOPED(str) char *killed = NULL;
	struct regex *patterns[PATTERN_COUNT];

	if (text_decode(text, name, e) < 0)
		return -1;
	for (size_t i = 0; i < PATTERN_COUNT; i++)
		patterns[i] = regex_of(PATTERNS[i]);
	ci_log_read(&log, text);
	ARRAY_EACH(job, log.jobs, log.job_count) {
		if (!killed)
			killed = regex_matching_line(patterns[KILLED], buf_str(&job->text));
		read_job(imported, patterns, job, name);
	}
	import_pytest_log(imported, &log, name);
	if (killed)
		import_fail_job(imported, xasprintf("%s does not show the whole job: %.200s", name, killed), NULL);
	for (size_t i = 0; i < PATTERN_COUNT; i++)
		regex_drop(&patterns[i]);
	return 0;
}
