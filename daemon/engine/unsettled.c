#include "daemon/engine/unsettled.h"

#include "common/clock.h"
#include "common/text.h"
#include "daemon/engine/waived.h"
#include "daemon/engine/work.h"
#include "daemon/store/notices.h"

struct held {
	struct held *next;
	struct report report;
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

static void settle(struct report *report, int suite, enum gpu_finding finding)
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

static void append(struct unsettled *unsettled, struct held *held)
{
	double due = held->report.process.in_doubt_until;

	held->next = NULL;
	*(unsettled->held ? unsettled->end : &unsettled->held) = held;
	unsettled->end = &held->next;
	unsettled->failures += is_failure(held->message);
	if (held->only_waits_for_start && (unsettled->next_due == 0 || due < unsettled->next_due))
		unsettled->next_due = due;
}

void unsettled_take(struct report report, int suite)
{
	struct unsettled *unsettled = report.place->unsettled;
	const struct message *message = report.message;
	bool is_attempt = message->type == MESSAGE_ATTEMPT;
	struct ledger ledger = is_attempt ? report.run->work->queue.nodes[report.node].ledger : (struct ledger){ 0 };
	struct arrival arrival = { .outcome = is_attempt ? message->account.outcome : OUTCOME_ERROR,
				   .on_gpu = unsettled,
				   .known = unsettled && unsettled->finding ? unsettled->finding : report.process.gpu,
				   .start_is_in_doubt = mono_now() < report.process.in_doubt_until,
				   .check_will_come = is_attempt && unsettled && !unsettled->finding,
				   .is_stuck = is_attempt && message->attempt.stuck };
	enum gpu_finding finding = circumstances_on_arrival(&ledger, arrival);

	if (finding != GPU_UNCHECKED || !unsettled) {
		settle(&report, suite, finding);
		return;
	}
	struct held *held = xcalloc(1, sizeof *held);

	if (is_attempt)
		verdict_put_off(&report);
	arrival.start_is_in_doubt = false;
	*held = (struct held){ NULL, report, message_copy(message), suite,
			       circumstances_on_arrival(&ledger, arrival) == GPU_HEALTHY };
	held->report.message = held->message;
	append(unsettled, held);
}

void unsettled_cover(struct unsettled *unsettled)
{
	LIST_EACH(held, unsettled->held)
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

void unsettled_settle(struct unsettled *unsettled, enum settling which, enum gpu_finding finding)
{
	struct held *all = unsettled->held;

	*unsettled = (struct unsettled){ .finding = unsettled->finding };
	LIST_EACH(held, all) {
		bool is_chosen = is_among(held, which);
		bool waits_on = is_chosen && which == SETTLE_YOUNG && held->message->type == MESSAGE_ATTEMPT &&
				circumstances_await_own_check(held->message->account.outcome);

		if (waits_on)
			held->report.process.gpu = finding;
		if (!is_chosen || waits_on) {
			append(unsettled, held);
			continue;
		}
		settle(&held->report, held->suite, circumstances_after_wait(held->report.process.gpu, finding));
		held_free(held);
	}
}

void unsettled_drop(struct unsettled *unsettled)
{
	LIST_EACH(held, unsettled->held)
		held_free(held);
}
