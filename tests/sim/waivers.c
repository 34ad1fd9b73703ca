#include "tests/sim/waivers.h"

#include "tests/sim/agenda.h"
#include "tests/sim/disk.h"
#include "tests/sim/life.h"
#include "tests/sim/tally.h"

/* The daemon forgets its counts when it restarts, so these are upper bounds of what it may know. */
struct signature {
	struct signature *next;
	const char *message;
	int verdicts, verdicts_since_withdrawal;
	bool was_withdrawn;
};

static struct signature *find_signature(const struct run *run, const char *message)
{
	LIST_EACH(signature, run->signatures)
		if (str_equal(signature->message, message))
			return signature;
	return NULL;
}

void waivers_take_failed_verdict(struct run *run, const char *message)
{
	if (!message)
		return;
	struct signature *signature = find_signature(run, message);

	if (!signature) {
		signature = seed_alloc(sizeof *signature);
		*signature = (struct signature){ .next = run->signatures, .message = message };
		run->signatures = signature;
	}
	signature->verdicts++;
	signature->verdicts_since_withdrawal++;
}

/*
 * Only the first withdrawal is followed. After it, or after a restart, a test that passes may be one that a sample
 * merely stood for, and then its pass withdraws nothing.
 */
void waivers_take_pass(const struct run *run, const struct test_record *recorded)
{
	if (!recorded->uncounted[CAUSE_USED_PROCESS] || life_number() > 1 || disk_had_outage(0))
		return;
	struct signature *signature = find_signature(run, execution_message(recorded->last_void));

	if (!signature || signature->was_withdrawn || signature->verdicts < FAILURES_THAT_ESTABLISH)
		return;
	tally("checked", "withdrawn signature");
	signature->was_withdrawn = true;
	signature->verdicts_since_withdrawal = 0;
}

bool waivers_was_established(const struct run *run, const char *message)
{
	const struct signature *signature = find_signature(run, message);

	return signature && signature->verdicts >= FAILURES_THAT_ESTABLISH;
}

const char *waivers_objection(const struct run *run, const struct test *test)
{
	const struct execution *last = test_last_execution(test, run);
	const struct signature *signature = find_signature(run, execution_message(last));

	tally("checked", "waived retry");
	if (json_int(run->options, "retries", 0) > 0 || str_equal(json_str(run->options, "on_failure"), "restart"))
		return "the user has asked for retries or restarts";
	if (!signature || signature->verdicts_since_withdrawal < FAILURES_THAT_ESTABLISH)
		return "its signature is not established";
	if (test->kind != TEST_FAILS && test->kind != TEST_ERRS && (test->kind != TEST_MASKED || last->follows_failure))
		return "a fresh process gives another result, or it is no ordinary exception";
	return NULL;
}
