#include "daemon/core/trial.h"

enum trial_ending trial_judge(const struct trial_facts *facts)
{
	enum cause cause = facts->last.cause, cut_by = facts->cut_by;

	if (cause == CAUSE_VANISHED || cause == CAUSE_COLLECTION)
		return TRIAL_NO_TEST;
	if (cause == CAUSE_WINDOW)
		return TRIAL_TOO_LONG;
	if (outcome_is_verdict(facts->last.outcome) && facts->last.outcome != OUTCOME_MISSED && facts->processes == 1 &&
	    cause != CAUSE_ALLOCATION)
		return TRIAL_HAS_VERDICT;
	if (cut_by == CAUSE_WINDOW)
		return facts->had_whole_window ? TRIAL_TOO_LONG : TRIAL_DISTURBED;
	return cut_by == CAUSE_PAUSE || cut_by == CAUSE_DAEMON_STOPPED || cut_by == CAUSE_DAEMON_LOST ? TRIAL_DISTURBED
												      : TRIAL_BROKE;
}

const char *trial_obstacle(enum trial_ending ending)
{
	if (ending == TRIAL_TOO_LONG)
		return "a trial is longer than the longest window: bisect again, then 'campaign set ID --window always'";
	return ending == TRIAL_NO_TEST ? "the test is no longer collected"
				       : "the process keeps ending before it reaches the test";
}
