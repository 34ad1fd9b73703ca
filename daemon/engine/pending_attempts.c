#include "daemon/engine/pending_attempts.h"

#include "common/clock.h"
#include "common/text.h"
#include "daemon/engine/waived.h"
#include "daemon/engine/work.h"
#include "daemon/store/notices.h"

struct held {
	struct held *next;
	struct ended_attempt report;
	struct message *message; /* the report's */
	int suite;
	bool only_waits_for_start, is_covered;
};

static void record_session_failure(struct run *run, const char *file, const struct account *failure)
{
	const char *message = str_or(failure->message, "?");

	if (store_add_session_failure(loop.store, run->scope, file, message, failure->traceback))
		run_say(run, "a failure outside the tests%s%s: %s", file ? " of " : "", str_or(file, ""), message);
}

static void settle(struct ended_attempt *report, int suite, enum gpu_finding finding)
{
	const struct message *message = report->message;

	if (message->type == MESSAGE_ATTEMPT) {
		if (finding != GPU_HEALTHY || !waived_keep(report))
			verdict_judge(report, finding);
	} else if (message->type == MESSAGE_SESSION_FAILURE && (finding == GPU_HEALTHY || finding == GPU_UNCHECKED)) {
		record_session_failure(report->run, report->run->work->suites[suite].path, &message->account);
	} else if (finding == GPU_HEALTHY) {
		verdict_count_early_death(report, suite);
	}
}

static bool is_failure(const struct message *message)
{
	return message->type != MESSAGE_ATTEMPT || outcome_is_failure(message->account.outcome);
}

static void append(struct pending_attempts *pending, struct held *held)
{
	double due = held->report.process.in_doubt_until;

	held->next = NULL;
	*(pending->held ? pending->end : &pending->held) = held;
	pending->end = &held->next;
	pending->failures += is_failure(held->message);
	if (held->only_waits_for_start && (pending->next_due == 0 || due < pending->next_due))
		pending->next_due = due;
}

void pending_attempts_take(struct ended_attempt report, int suite)
{
	struct pending_attempts *pending = report.context->pending;
	const struct message *message = report.message;
	bool is_attempt = message->type == MESSAGE_ATTEMPT;
	struct ledger ledger = is_attempt ? report.run->work->queue.nodes[report.node].ledger : (struct ledger){ 0 };
	struct arrival arrival = { .outcome = is_attempt ? message->account.outcome : OUTCOME_ERROR,
				   .on_gpu = pending,
				   .known = pending && pending->finding ? pending->finding : report.process.gpu,
				   .start_is_in_doubt = mono_now() < report.process.in_doubt_until,
				   .check_will_come = is_attempt && pending && !pending->finding,
				   .is_stuck = is_attempt && message->attempt.stuck };
	enum gpu_finding finding = circumstances_on_arrival(&ledger, arrival);

	if (finding != GPU_UNCHECKED || !pending) {
		settle(&report, suite, finding);
		return;
	}
	struct held *held = xcalloc(1, sizeof *held);

	if (is_attempt)
		verdict_put_off(&report);
	arrival.start_is_in_doubt = false;
	*held = (struct held){ .next = NULL,
			       .report = report,
			       .message = message_copy(message),
			       .suite = suite,
			       .only_waits_for_start = circumstances_on_arrival(&ledger, arrival) == GPU_HEALTHY };
	held->report.message = held->message;
	append(pending, held);
}

void pending_attempts_cover(struct pending_attempts *pending)
{
	LIST_EACH(held, pending->held)
		held->is_covered = true;
}

static bool is_among(const struct held *held, enum settling which)
{
	bool is_young = mono_now() < held->report.process.in_doubt_until;

	return which == SETTLE_ALL || (which == SETTLE_COVERED && held->is_covered) ||
	       (which == SETTLE_YOUNG && is_young) || (which == SETTLE_DUE && held->only_waits_for_start && !is_young);
}

static void held_free(struct held *held)
{
	message_drop(&held->message);
	free(held);
}

void pending_attempts_settle(struct pending_attempts *pending, enum settling which, enum gpu_finding finding)
{
	struct held *all = pending->held;

	*pending = (struct pending_attempts){ .finding = pending->finding };
	LIST_EACH(held, all) {
		bool is_chosen = is_among(held, which);
		bool waits_on = is_chosen && which == SETTLE_YOUNG && held->message->type == MESSAGE_ATTEMPT &&
				circumstances_await_own_check(held->message->account.outcome);

		if (waits_on)
			held->report.process.gpu = finding;
		if (!is_chosen || waits_on) {
			append(pending, held);
			continue;
		}
		settle(&held->report, held->suite, circumstances_after_wait(held->report.process.gpu, finding));
		held_free(held);
	}
}

void pending_attempts_drop(struct pending_attempts *pending)
{
	LIST_EACH(held, pending->held)
		held_free(held);
}
