#include "daemon/engine/cutoff.h"

#include "common/clock.h"
#include "common/timefmt.h"
#include "daemon/engine/allocation.h"
#include "daemon/engine/run_private.h"
#include "daemon/engine/verdict.h"
#include "daemon/loop/background.h"
#include "daemon/store/notices.h"
#include "daemon/store/results.h"

static const double LOOK_INTERVAL = 0.1;

static bool is_time_for_retries(struct run *run, double now)
{
	struct cutoff *cutoff = &run->cutoff;
	double at = time_limit_earliest_retries(&cutoff->limit);

	if (now >= at && mono_now() < cutoff->next_look) {
		loop_wake_in(cutoff->next_look - mono_now());
		return false;
	}
	if (now >= at) {
		cutoff->next_look = mono_now() + LOOK_INTERVAL;
		at = time_limit_retries_at(&cutoff->limit, &run->work->queue, run->pace.start_cost,
					   pool_slots(&run->pool));
	}
	if (now < at && !isinf(at))
		loop_wake_in(at - now);
	return now >= at;
}

static bool holds_first_attempt(const struct run *run, const struct batch *batch)
{
	ARRAY_EACH(index, batch->leased, batch->leased_count) {
		const struct queue_node *node = &run->work->queue.nodes[*index];

		if (node->leased && !node->ledger.recorded)
			return true;
	}
	return false;
}

/* The tests that a stopped batch gives back are left out in the cycle in which it ends. */
static void keep_only_retries(struct run *run)
{
	for (int node = 0; node < (int)run->work->node_count; node++)
		if (time_limit_is_untried(&run->work->queue, node))
			run_leave_out(run, node);
	SLOT_EACH(slot, run)
		if (slot->current && holds_first_attempt(run, slot->current))
			slot_stop_batch(slot);
}

void cutoff_follow_clock(struct run *run)
{
	struct cutoff *cutoff = &run->cutoff;
	double now = wall_now();

	cutoff->limit = time_limit_of(run->spec.time_limit,
				      run->record.submitted_at > 0 ? run->record.submitted_at : run->created);
	cutoff->time_is_up |= now >= cutoff->limit.stop.at;
	if (cutoff->limit.seconds <= 0 || cutoff->time_is_up || !run->work || !run->allocations)
		return;
	cutoff->only_retries = cutoff->only_retries || is_time_for_retries(run, now);
	if (cutoff->only_retries)
		keep_only_retries(run);
}

struct doubted_failure {
	long attempt;
	enum cause cause;
};

static bool read_doubted_failure(void *context, const struct result_row *row)
{
	if (row->provisional)
		*(struct doubted_failure *)context =
			(struct doubted_failure){ .attempt = row->provisional->attempt,
						  .cause = cause_parse(row->provisional->cause) };
	return false;
}

static void close_open_test(struct run *run, int index)
{
	const struct ledger *ledger = &run->work->queue.nodes[index].ledger;
	long key = run->work->nodes[index].key;
	struct doubted_failure doubted = { 0 };

	if (ledger->recorded)
		store_visit_result(loop.store, run->scope, key, read_doubted_failure, &doubted);
	struct decision decision =
		time_limit_verdict(ledger, run->settings.policy.repeat, doubted.attempt, doubted.cause);

	if (!decision.is_verdict) {
		run_leave_out(run, index);
		return;
	}
	work_close(run->work, index, -1);
	verdict_record(run, work_nodeid(run->work, index),
		       &(struct verdict_row){ .node = key,
					      .decision = decision,
					      .attempts = ledger->recorded,
					      .time = wall_now(),
					      .expected = -1 },
		       NAN);
}

struct closing {
	struct run *run;
	int next;
};

static bool close_next_test(void *context)
{
	struct closing *closing = context;
	const struct queue *queue = &closing->run->work->queue;

	if (!queue->open)
		return false;
	while (queue->nodes[closing->next].piece == NO_PIECE)
		closing->next++;
	close_open_test(closing->run, closing->next);
	return true;
}

static bool store_some(void *context)
{
	struct run *run = context;

	run->cutoff.has_unstored =
		store_set_some_not_run(loop.store, run->scope, run->counts, &run->cutoff.stored_up_to);
	return run->cutoff.has_unstored;
}

/* A run that has tested nothing must not be green. A later run that tests something makes up for it. */
static void judge_whole_run(struct run *run)
{
	struct tally tally = store_tally(loop.store, run->scope);
	bool was_cut_off = tally.nodes[OUTCOME_NOT_RUN] || !run->work;
	bool some_ran = tally.total > tally.nodes[OUTCOME_NOT_RUN] && store_some_test_ran(loop.store, run->scope);
	SCOPED(str) char *message = xasprintf("%s of %s%s", NOTHING_RAN, format_duration(run->spec.time_limit).text,
					      run->work ? "" : ", which came before the tests were discovered");

	if (was_cut_off && !some_ran)
		store_add_session_failure(loop.store, run->scope, NULL, message, NULL);
	else if (some_ran && run->counts && run->scope.run > 1)
		store_withdraw_session_failures(loop.store, run->scope, NOTHING_RAN);
}

void cutoff_conclude(struct run *run)
{
	struct cutoff *cutoff = &run->cutoff;
	enum intent intent = run_control(run).intent;
	/* A halted run keeps its reason, and its open tests, until it is resumed or cancelled. */
	bool must_end = cutoff->time_is_up && intent != INTENT_HALT && !run->allocations;

	if (run->traits.is_hidden || intent == INTENT_CANCEL || loop.stopping || (run->work && run->record.readmits))
		return;
	if (run->work) {
		bool has_more = must_end && run->work->queue.open &&
				repeat_briefly(close_next_test, &(struct closing){ .run = run });

		if (has_more || (!run->work->queue.open && cutoff->has_unstored && repeat_briefly(store_some, run)))
			loop_poke();
	}
	bool is_over = run->work ? !run->work->queue.open && !cutoff->has_unstored
				 : must_end && run->phase == RUN_UNDISCOVERED;

	if (!is_over || cutoff->is_concluded)
		return;
	if (!run->work)
		store_thaw(loop.store, run->scope); /* An earlier daemon may have stored a part of the manifest. */
	judge_whole_run(run);
	cutoff->is_concluded = true;
	loop_poke();
}

char *cutoff_explain(const struct run *run)
{
	long left_out = store_tally(loop.store, run->scope).nodes[OUTCOME_NOT_RUN];

	if (!left_out)
		return NULL;
	return xasprintf("%ld test%s did not fit into the time limit of %s", left_out, plural(left_out),
			 format_duration(run->spec.time_limit).text);
}
