#include "daemon/core/audit_finding.h"

const char *const AUDIT_FINDING_NAMES[AUDIT_FINDINGS] = {
	[AUDIT_STILL_FAILS] = "still_fails",
	[AUDIT_PASSES] = "passes",
	[AUDIT_FLAKY] = "flaky",
	[AUDIT_TOO_BROAD] = "too_broad",
	[AUDIT_NO_MATCH] = "no_match",
	[AUDIT_SKIPPED] = "skipped",
	[AUDIT_NOT_RUN] = "not_run",
	[AUDIT_OTHER_PLATFORM] = "other_platform",
};

/* Such an attempt ended for a reason that says nothing about the test. */
static bool is_cut_short(struct judged attempt)
{
	return !outcome_is_verdict(attempt.outcome) || judged_never_ran(attempt) || attempt.cause == CAUSE_WINDOW ||
	       attempt.cause == CAUSE_ALLOCATION;
}

void audited_test_count(struct audited_test *test, struct judged attempt)
{
	if (is_cut_short(attempt))
		return;
	if (attempt.outcome == OUTCOME_SKIPPED)
		test->skips++;
	else if (attempt.outcome == OUTCOME_PASSED && attempt.cause != CAUSE_RANK_CRASHED)
		test->passes++;
	else /* A failure that is expected still shows that the test does not work. */
		test->failures++;
}

enum audited_state audited_state_of(const struct audited_test *test, int repeat)
{
	if (is_cut_short(test->verdict))
		return AUDITED_NOT_RUN;
	if (test->failures)
		return test->passes ? AUDITED_FLAKY : AUDITED_FAILS;
	if (test->skips)
		return AUDITED_SKIPS;
	/* A time limit gives a verdict to a test that has had only some of its repeats. */
	return test->passes >= repeat ? AUDITED_PASSES : AUDITED_NOT_RUN;
}

enum audit_finding audit_finding_of(const struct entry_evidence *evidence)
{
	const size_t *tests = evidence->tests;
	bool is_needed = tests[AUDITED_FAILS] || tests[AUDITED_FLAKY] || tests[AUDITED_SKIPS];

	if (evidence->is_for_other_platform)
		return AUDIT_OTHER_PLATFORM;
	if (tests[AUDITED_NOT_RUN])
		return AUDIT_NOT_RUN;
	if (is_needed && !tests[AUDITED_PASSES])
		return tests[AUDITED_FAILS] ? AUDIT_STILL_FAILS : tests[AUDITED_FLAKY] ? AUDIT_FLAKY : AUDIT_SKIPPED;
	if (evidence->may_have_unseen_tests)
		return AUDIT_NOT_RUN;
	if (evidence->may_have_skipped_file)
		return AUDIT_SKIPPED;
	if (!tests[AUDITED_PASSES])
		return AUDIT_NO_MATCH;
	return is_needed ? AUDIT_TOO_BROAD : AUDIT_PASSES;
}
