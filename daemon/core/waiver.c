#include "daemon/core/waiver.h"

enum { TESTS_THAT_ESTABLISH = 10, SAMPLE_SPACING = 4 };

bool waiver_note_verdict(struct signature_evidence *evidence, const struct ledger *ledger)
{
	if (waiver_is_established(evidence) || !ledger->failed_first_in_process)
		return false;
	evidence->failed_for_good++;
	return waiver_is_established(evidence);
}

bool waiver_withdraw(struct signature_evidence *evidence)
{
	if (!waiver_is_established(evidence))
		return false;
	evidence->failed_for_good = 0;
	evidence->waived = 0;
	return true;
}

bool waiver_is_established(const struct signature_evidence *evidence)
{
	return evidence->failed_for_good >= TESTS_THAT_ESTABLISH;
}

/* Failures on a shared GPU are rerun alone anyway, so after ten with one signature the process need not restart. */
bool waiver_lets_process_go_on(const struct signature_evidence *evidence, bool on_shared_gpu)
{
	return waiver_is_established(evidence) ||
	       (on_shared_gpu && evidence->failed_on_shared_gpu >= TESTS_THAT_ESTABLISH);
}

enum waiver waiver_for(const struct signature_evidence *evidence, const struct ledger *ledger,
		       struct waiver_facts facts)
{
	if (!waiver_is_established(evidence) || facts.on_shared_gpu || ledger->counted)
		return WAIVER_NONE;
	if (facts.wants_retries)
		return WAIVER_OF_RESTART;
	if (ledger->used_processes)
		return facts.is_first_in_process ? WAIVER_AT_ONCE : WAIVER_NONE;
	return facts.is_first_in_process && !facts.has_several_domains ? WAIVER_AT_ONCE : WAIVER_AFTER_SAMPLE;
}

bool waiver_takes_sample(struct signature_evidence *evidence)
{
	long rest = ++evidence->waived;

	while (rest % SAMPLE_SPACING == 0)
		rest /= SAMPLE_SPACING;
	return rest == 1;
}

bool signature_is_common(const struct signature_evidence *evidence, int all_first_attempts)
{
	return evidence->first_attempts >= TESTS_THAT_ESTABLISH && 2 * evidence->first_attempts > all_first_attempts;
}
