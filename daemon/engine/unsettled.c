#include "daemon/engine/unsettled.h"

#include "common/text.h"
#include "daemon/engine/work.h"
#include "daemon/store/notices.h"

struct held {
	struct held *next;
	struct report report;
	struct message *message; /* the report's */
	int suite;
	bool is_covered;
};

static void record_session_failure(struct run *run, const char *file, const struct account *failure)
{
	const char *message = str_or(failure->message, "?");

	if (store_add_session_failure(loop.store, run->scope, file, message, failure->traceback))
		run_say(run, "pytest failed the session%s%s: %s", file ? " of " : "", str_or(file, ""), message);
}

static void settle(struct report *report, int suite, enum gpu_finding finding)
{
	const struct message *message = report->message;

	if (message->type == MESSAGE_ATTEMPT)
		verdict_judge(report, finding);
	else if (message->type == MESSAGE_SESSION_FAILURE && finding != GPU_FAILED)
		record_session_failure(report->run, report->run->work->suites[suite].path, &message->account);
	else if (finding == GPU_HEALTHY)
		verdict_count_early_death(report->place, suite, &message->account);
}

void unsettled_take(struct report report, int suite)
{
	struct unsettled *unsettled = report.place->unsettled;
	const struct message *message = report.message;
	bool is_attempt = message->type == MESSAGE_ATTEMPT;
	struct arrival arrival = { is_attempt ? message->account.outcome : OUTCOME_ERROR, unsettled,
				   unsettled && unsettled->device_failed, is_attempt && message->attempt.stuck };
	enum gpu_finding finding = ledger_finding(
		is_attempt ? &report.run->work->queue.nodes[report.node].ledger : &(struct ledger){ 0 }, arrival);

	if (finding != GPU_UNCHECKED || !unsettled) {
		settle(&report, suite, finding);
		return;
	}
	struct held *held = xcalloc(1, sizeof *held);

	if (is_attempt)
		verdict_put_off(&report);
	*held = (struct held){ NULL, report, message_copy(message), suite };
	held->report.message = held->message;
	LIST_APPEND(unsettled->held, held);
}

void unsettled_cover(struct unsettled *unsettled)
{
	LIST_EACH(held, unsettled->held)
		held->is_covered = true;
}

static void drop_first(struct unsettled *unsettled)
{
	SCOPED(mem) struct held *first = unsettled->held;

	unsettled->held = first->next;
	message_drop(&first->message);
}

void unsettled_settle(struct unsettled *unsettled, enum gpu_finding finding)
{
	unsettled->device_failed |= finding == GPU_FAILED;
	for (; unsettled->held && (unsettled->held->is_covered || finding != GPU_HEALTHY); drop_first(unsettled))
		settle(&unsettled->held->report, unsettled->held->suite, finding);
}

void unsettled_drop(struct unsettled *unsettled)
{
	while (unsettled->held)
		drop_first(unsettled);
}
