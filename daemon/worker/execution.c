#include "daemon/worker/execution.h"

#include "daemon/worker/capture.h"
#include "proto/limits.h"

enum { MOST_RERUNS_KEPT = 100 };

void execution_begin(struct execution *execution, int key, double started)
{
	*execution = (struct execution){ .report = NEW(struct message, .type = MESSAGE_ATTEMPT,
						       .observation.outcome = OUTCOME_PENDING,
						       .attempt = { .key = key, .started = started }) };
}

static void add_traceback(struct execution *execution, const char *text)
{
	if (str_or(text, NULL))
		buf_printf(&execution->traceback, "%s%s", execution->traceback.len ? "\n\n" : "", text);
}

static void conclude(struct execution *execution, enum outcome outcome, enum cause cause, const char *message)
{
	execution->report->observation.outcome = outcome;
	execution->report->observation.cause = cause;
	str_assign(&execution->report->observation.message, message);
}

static struct observation take_conclusion(struct execution *execution, const struct strv *secrets)
{
	const struct observation *so_far = &execution->report->observation;
	struct observation observation = { .outcome = so_far->outcome,
					   .cause = so_far->cause,
					   .message = bounded_text(so_far->message, MAX_MESSAGE_BYTES, secrets),
					   .traceback = bounded_text(execution->traceback.data, MAX_TRACEBACK_BYTES,
								     secrets) };

	conclude(execution, OUTCOME_PENDING, CAUSE_NONE, NULL);
	buf_drop(&execution->traceback);
	rank_watch_drop(&execution->ranks);
	return observation;
}

static void add_failure(struct execution *execution, const cJSON *phase)
{
	enum outcome outcome = str_equal(json_str(phase, "when"), "call") ? OUTCOME_FAILED : OUTCOME_ERROR;

	/* The first failure gives the message. Thousands of failing subtests must not grow the traceback for ever. */
	if (!outcome_is_failure(execution->report->observation.outcome))
		conclude(execution, outcome, json_bool(phase, "shared") ? CAUSE_TEARDOWN : CAUSE_NONE,
			 json_str(phase, "message"));
	if (execution->traceback.len < MAX_TRACEBACK_BYTES)
		add_traceback(execution, json_str(phase, "traceback"));
}

static void drop_rerun(struct observation *rerun)
{
	free(rerun->message);
	free(rerun->traceback);
}

static void add_rerun(struct message *report, struct observation rerun)
{
	if (report->attempt.reruns.count < MOST_RERUNS_KEPT)
		*ARRAY_PUSH(report->attempt.reruns.items, report->attempt.reruns.count) = rerun;
	else
		drop_rerun(&rerun);
}

void execution_add_phase(struct execution *execution, const cJSON *phase, const struct strv *secrets)
{
	const char *outcome = json_str(phase, "outcome"), *message = json_str(phase, "message");

	if (str_equal(outcome, "failed")) {
		add_failure(execution, phase);
	} else if (str_equal(outcome, "rerun")) {
		add_failure(execution, phase);
		execution_add_crashed_ranks(execution);
		add_rerun(execution->report, take_conclusion(execution, secrets));
	} else if (execution->report->observation.outcome == OUTCOME_PENDING) {
		if (str_equal(outcome, "xpassed"))
			conclude(execution, OUTCOME_PASSED, CAUSE_XPASS, message);
		else if (str_equal(outcome, "xfailed"))
			conclude(execution, OUTCOME_XFAILED, CAUSE_NONE, message);
		else
			conclude(execution, OUTCOME_SKIPPED, CAUSE_NONE, message);
		add_traceback(execution, json_str(phase, "traceback"));
	}
}

void execution_complete(struct execution *execution, bool proven)
{
	if (execution->report->observation.outcome != OUTCOME_PENDING)
		return;
	if (proven)
		conclude(execution, OUTCOME_PASSED, CAUSE_NONE, NULL);
	else
		conclude(execution, OUTCOME_ERROR, CAUSE_NONE,
			 "pytest reported no result for this node: a plugin kept it from running");
}

void execution_cut(struct execution *execution, enum outcome outcome, enum cause cause, const char *message,
		   const char *stacks)
{
	conclude(execution, outcome, cause, message);
	add_traceback(execution, stacks);
}

/* The stacks go first, because a long traceback loses its middle, and the signature is made from their first lines. */
static void conclude_with_stacks(struct execution *execution, enum outcome outcome, enum cause cause,
				 const char *message, const char *stacks)
{
	SCOPED(buf) struct buf earlier = execution->traceback;

	execution->traceback = (struct buf){ 0 };
	add_traceback(execution, stacks);
	add_traceback(execution, earlier.data);
	conclude(execution, outcome, cause, message);
}

void execution_blame_hang(struct execution *execution, const char *message, const char *stacks)
{
	conclude_with_stacks(execution, OUTCOME_TIMEDOUT, CAUSE_NONE, message, stacks);
}

void execution_add_crashed_ranks(struct execution *execution)
{
	const struct observation *seen = &execution->report->observation;
	const struct rank *crashed = rank_watch_first_crashed(&execution->ranks);

	if (!crashed)
		return;
	SCOPED(str) char *message = rank_watch_describe_crash(&execution->ranks, crashed);
	SCOPED(str) char *stacks = rank_watch_print_crashes(&execution->ranks, crashed);

	if (seen->outcome == OUTCOME_PASSED && !execution->ranks.test_sees_crashes)
		conclude_with_stacks(execution, OUTCOME_PASSED, CAUSE_RANK_CRASHED, message, stacks);
	else if (rank_watch_crash_explains(&execution->ranks, crashed, seen))
		conclude_with_stacks(execution, OUTCOME_FAILED, CAUSE_SIGNAL + crashed->signal, message, stacks);
	else if (seen->outcome != OUTCOME_PASSED)
		add_traceback(execution, stacks);
}

void execution_discount(struct execution *execution, enum cause cause, const char *reason)
{
	struct message *report = execution->report;
	SCOPED(str) char *message =
		xasprintf("%s (the attempt: %s)", reason,
			  str_or(report->observation.message, outcome_name(report->observation.outcome)));

	conclude(execution, OUTCOME_INTERRUPTED, cause, message);
	while (report->attempt.reruns.count)
		drop_rerun(&report->attempt.reruns.items[--report->attempt.reruns.count]);
}

struct message *execution_take(struct execution *execution, const struct strv *secrets)
{
	execution->report->observation = take_conclusion(execution, secrets);
	return execution->report;
}
