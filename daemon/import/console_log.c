/*
 * Gives each line of a console log to the reader for the runner that printed it. A job may start several runners one
 * after another, and a runner may show the output of another as that of a test. Then the outer one has the verdicts.
 */
#include "common/regex.h"
#include "common/textfile.h"
#include "daemon/import/import.h"

enum runner { PYTEST, CTEST, GTEST, NO_RUNNER };

/* The lines with which each runner's output begins and ends. */
static const char *const BEGINNINGS[] = {
	[PYTEST] = "(?<!=)=++ (?:test session starts|FAILURES|ERRORS|PASSES) =+ *$",
	[CTEST] =
		"^(?:Test project \\S| *Start +\\d+: \\S| *\\d+/\\d+ Test +#\\d+: |\\d+% tests passed|The following tests FAILED:)",
	[GTEST] = "\\[={10}\\] Running \\d+ tests? from |^\\[ RUN +\\] ",
};
static const char *const ENDINGS[] = {
	[PYTEST] = (TOTALS_LINE "|^" COLLECTED_LINE),
	[CTEST] = "^\\d+% tests passed|^No tests were found|^Total Tests: |^The following tests FAILED:",
	[GTEST] = "\\[={10}\\] \\d+ tests? from .* ran\\.",
};

#define CTEST_TRAILER "^\\s*\\d+ - .* \\(|^The following tests |^Errors while running CTest"
#define RUN_TESTS_HEADING "(?m)^={70}\\n(?:\\[[^]]*\\] *)?Running: \\S"

/* What GitHub Actions, GitLab, Jenkins, Buildkite and Slurm say of a job that they ended, or whose log they cut. */
static const char JOB_KILLED[] =
	"(?m)^(?:(?:Error: )?The operation was canceled\\.|The job .*has exceeded the maximum execution time|"
	"(?:Error: )?Process completed with exit code (?:124|137|143)\\.|ERROR: Job failed: (?:execution took longer|canceled|exit code 137)|"
	"Job's log exceeded limit|Finished: ABORTED|# Received cancellation signal|"
	"(?:slurmstepd\\S*: )?error: \\*\\*\\* (?:JOB|STEP) .* CANCELLED|[. \\[]{0,9}(?:Build )?[Ll]og truncated[]. ]*$)";

/* A line outside any runner's output goes to both pytest and GoogleTest, because their brief logs have no header. */
static void split_by_runner(struct matcher *matcher, char *text, struct buf parts[NO_RUNNER])
{
	enum runner runner = NO_RUNNER;

	for (const char *line; (line = text_next_line(&text));) {
		for (enum runner next = 0; runner == NO_RUNNER && next < NO_RUNNER; next++)
			if (matches(matcher, BEGINNINGS[next], line))
				runner = next;
		if (runner != NO_RUNNER) {
			buf_printf(&parts[runner], "%s\n", line);
			if (matches(matcher, ENDINGS[runner], line))
				runner = NO_RUNNER;
			continue;
		}
		buf_printf(&parts[PYTEST], "%s\n", line);
		buf_printf(&parts[GTEST], "%s\n", line);
		if (parts[CTEST].len && matches(matcher, CTEST_TRAILER, line))
			buf_printf(&parts[CTEST], "%s\n", line);
	}
}

/* Reads all but pytest's lines, and leaves those in the job's text. */
static void read_job(struct imported *imported, struct matcher *matcher, struct ci_job *job, const char *name)
{
	size_t first = imported->attempt_count;
	struct buf parts[NO_RUNNER] = { 0 };

	if (matches(matcher, RUN_TESTS_HEADING, buf_str(&job->text))) {
		import_run_tests_log(imported, job->text.data, name);
	} else {
		split_by_runner(matcher, job->text.data, parts);
		import_ctest_log(imported, parts[CTEST].data, name);
		import_gtest_log(imported, parts[GTEST].data, name);
	}
	import_set_origin(imported, first, ORIGIN_HOST, job->name);
	buf_drop(&parts[CTEST]);
	buf_drop(&parts[GTEST]);
	buf_replace(&job->text, parts[PYTEST]);
}

int import_log(struct imported *imported, struct buf *text, const char *name, struct err *e)
{
	SCOPED(ci_log) struct ci_log log = { 0 };
	SCOPED(str) char *killed = NULL;
	SCOPED(matcher) struct matcher matcher = { 0 };
	SCOPED(regex) struct regex *job_killed = regex_of(JOB_KILLED);

	if (text_decode(text, name, e) < 0)
		return -1;
	ci_log_read(&log, text);
	ARRAY_EACH(job, log.jobs, log.job_count) {
		if (!killed)
			killed = regex_matching_line(job_killed, buf_str(&job->text));
		read_job(imported, &matcher, job, name);
	}
	import_pytest_log(imported, &log, name);
	if (killed)
		import_fail_job(imported, "%s does not show the whole job: %.200s", name, killed);
	return 0;
}
