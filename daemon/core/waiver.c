#include "daemon/core/waiver.h"

enum { NODES_THAT_ESTABLISH = 10, THINNING = 4 };

void waiver_note_verdict(struct signature_evidence *evidence, const struct ledger *ledger)
{
	evidence->failed_for_good += ledger->failed_first_in_process;
}

void waiver_withdraw(struct signature_evidence *evidence)
{
	evidence->failed_for_good = 0;
	evidence->waived = 0;
}

bool waiver_is_established(const struct signature_evidence *evidence)
{
	return evidence->failed_for_good >= NODES_THAT_ESTABLISH;
}

/* In company no failure counts, so none can be established; and going on risks nothing. */
bool waiver_excuses(const struct signature_evidence *evidence, bool on_shared_gpu)
{
	return waiver_is_established(evidence) ||
	       (on_shared_gpu && evidence->failed_on_shared_gpu >= NODES_THAT_ESTABLISH);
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

	while (rest % THINNING == 0)
		rest /= THINNING;
	return rest == 1;
}

bool signature_prevails(const struct signature_evidence *evidence, int all_first_attempts)
{
	return evidence->first_attempts >= NODES_THAT_ESTABLISH && 2 * evidence->first_attempts > all_first_attempts;
}
