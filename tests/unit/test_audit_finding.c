#include "daemon/core/audit_finding.h"
#include "tests/unit/unit.h"

TEST(an_entry_is_stale_only_if_all_its_tests_are_known_and_have_run)
{
	for (unsigned bits = 0; bits < 1U << (AUDITED_STATES + 3); bits++) {
		struct entry_evidence evidence = { .is_for_other_platform = bits >> AUDITED_STATES & 1,
						   .may_have_unseen_tests = bits >> AUDITED_STATES & 2,
						   .may_have_skipped_file = bits >> AUDITED_STATES & 4 };

		for (int i = 0; i < AUDITED_STATES; i++)
			evidence.tests[i] = bits >> i & 1;
		enum audit_finding finding = audit_finding_of(&evidence);
		bool is_sure = !(bits >> AUDITED_STATES) && !evidence.tests[AUDITED_NOT_RUN];

		assert_int_equal(finding == AUDIT_NO_MATCH, bits == 0);
		assert_int_equal(finding == AUDIT_PASSES, bits == 1U << AUDITED_PASSES);
		assert_int_equal(audit_finding_is_stale(finding), is_sure && (!bits || evidence.tests[AUDITED_PASSES]));
	}
}

TEST(a_test_passes_only_if_each_repeat_has_passed)
{
	struct judged pass = { .outcome = OUTCOME_PASSED };
	struct audited_test test = { .verdict = pass };

	audited_test_count(&test, pass);
	audited_test_count(&test, (struct judged){ .outcome = OUTCOME_VOID });
	assert_int_equal(audited_state_of(&test, 2), AUDITED_NOT_RUN);
	audited_test_count(&test, pass);
	assert_int_equal(audited_state_of(&test, 2), AUDITED_PASSES);
	audited_test_count(&test, (struct judged){ .outcome = OUTCOME_PASSED, .cause = CAUSE_RANK_CRASHED });
	assert_int_equal(audited_state_of(&test, 3), AUDITED_FLAKY);
}

TEST(an_audit_repeats_a_hang_only_once)
{
	struct retry_policy policy = { .repeat = 5, .cuts_costly_repeats = true };
	struct judged hang = { .outcome = OUTCOME_TIMEDOUT };
	struct ledger ledger = { 0 };

	assert_false(ledger_apply(&ledger, policy, hang, 1).is_verdict);
	assert_true(ledger_apply(&ledger, policy, hang, 2).is_verdict);
}

RUN(CASE(an_entry_is_stale_only_if_all_its_tests_are_known_and_have_run),
    CASE(a_test_passes_only_if_each_repeat_has_passed), CASE(an_audit_repeats_a_hang_only_once))
