#include "daemon/worker/execution.h"

#include "common/text.h"
#include "daemon/worker/capture.h"
#include "proto/limits.h"

enum { MOST_RERUNS_KEPT = 100 };

void attempt_begin(struct attempt *attempt, int key, double started)
{
	*attempt = (struct attempt){ .report = xcalloc(1, sizeof *attempt->report) };
	*attempt->report = (struct message){ .type = MESSAGE_ATTEMPT,
					     .account.outcome = OUTCOME_PENDING,
					     .attempt = { .key = key, .started = started } };
}

static void add_traceback(struct attempt *attempt, const char *text)
{
	if (str_or(text, NULL))
		buf_printf(&attempt->traceback, "%s%s", attempt->traceback.len ? "\n\n" : "", text);
}

static void conclude(struct attempt *attempt, enum outcome outcome, enum cause cause, const char *message)
{
	attempt->report->account.outcome = outcome;
	attempt->report->account.cause = cause;
	str_assign(&attempt->report->account.message, message);
}

static struct account take_conclusion(struct attempt *attempt, const struct strv *secrets)
{
	const struct account *so_far = &attempt->report->account;
	struct account account = { .outcome = so_far->outcome,
				   .cause = so_far->cause,
				   .message = bounded_text(so_far->message, MAX_MESSAGE_BYTES, secrets),
				   .traceback = bounded_text(attempt->traceback.data, MAX_TRACEBACK_BYTES, secrets) };

	conclude(attempt, OUTCOME_PENDING, CAUSE_NONE, NULL);
	buf_drop(&attempt->traceback);
	return account;
}

static void add_failure(struct attempt *attempt, const cJSON *phase)
{
	enum outcome outcome = str_equal(json_str(phase, "when"), "call") ? OUTCOME_FAILED : OUTCOME_ERROR;

	/* The first failure gives the message. Thousands of failing subtests must not grow the traceback for ever. */
	if (!outcome_is_failure(attempt->report->account.outcome))
		conclude(attempt, outcome, json_bool(phase, "shared") ? CAUSE_TEARDOWN : CAUSE_NONE,
			 json_str(phase, "message"));
	if (attempt->traceback.len < MAX_TRACEBACK_BYTES)
		add_traceback(attempt, json_str(phase, "traceback"));
}

static void drop_rerun(struct account *rerun)
{
	free(rerun->message);
	free(rerun->traceback);
}

static void add_rerun(struct message *report, struct account rerun)
{
	if (report->attempt.reruns.count < MOST_RERUNS_KEPT)
		*ARRAY_PUSH(report->attempt.reruns.items, report->attempt.reruns.count) = rerun;
	else
		drop_rerun(&rerun);
}

void attempt_add_phase(struct attempt *attempt, const cJSON *phase, const struct strv *secrets)
{
	const char *outcome = json_str(phase, "outcome"), *message = json_str(phase, "message");

	if (str_equal(outcome, "failed")) {
		add_failure(attempt, phase);
	} else if (str_equal(outcome, "rerun")) {
		add_failure(attempt, phase);
		add_rerun(attempt->report, take_conclusion(attempt, secrets));
	} else if (attempt->report->account.outcome == OUTCOME_PENDING) {
		if (str_equal(outcome, "xpassed"))
			conclude(attempt, OUTCOME_PASSED, CAUSE_XPASS, message);
		else if (str_equal(outcome, "xfailed"))
			conclude(attempt, OUTCOME_XFAILED, CAUSE_NONE, message);
		else
			conclude(attempt, OUTCOME_SKIPPED, CAUSE_NONE, message);
		add_traceback(attempt, json_str(phase, "traceback"));
	}
}

void attempt_complete(struct attempt *attempt, bool proven)
{
	if (attempt->report->account.outcome != OUTCOME_PENDING)
		return;
	if (proven)
		conclude(attempt, OUTCOME_PASSED, CAUSE_NONE, NULL);
	else
		conclude(attempt, OUTCOME_ERROR, CAUSE_NONE,
			 "pytest reported no result for this node: a plugin kept it from running");
}

void attempt_cut(struct attempt *attempt, enum outcome outcome, enum cause cause, const char *message,
		 const char *stacks)
{
	conclude(attempt, outcome, cause, message);
	add_traceback(attempt, stacks);
}

void attempt_discount(struct attempt *attempt, enum cause cause, const char *reason)
{
	struct message *report = attempt->report;
	SCOPED(str) char *message = xasprintf("%s (the attempt: %s)", reason,
					      str_or(report->account.message, outcome_name(report->account.outcome)));

	conclude(attempt, OUTCOME_INTERRUPTED, cause, message);
	while (report->attempt.reruns.count)
		drop_rerun(&report->attempt.reruns.items[--report->attempt.reruns.count]);
}

struct message *attempt_take(struct attempt *attempt, const struct strv *secrets)
{
	attempt->report->account = take_conclusion(attempt, secrets);
	return attempt->report;
}
