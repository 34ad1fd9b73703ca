#include "daemon/engine/verdict.h"

#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/device/hive.h"
#include "daemon/engine/breaker_actions.h"
#include "daemon/engine/disk_space.h"
#include "daemon/engine/failure_domain.h"
#include "daemon/engine/signatures.h"

enum { MOST_EARLY_DEATHS = 3, FAILURES_SHOWN = 5 };

static bool sign(void *context, const struct result_row *row)
{
	*(char **)context = signatures_name(row);
	return false;
}

static void note_failure(struct run *run, const char *nodeid, const struct verdict_row *verdict, cJSON *event)
{
	SCOPED(str) char *signature = NULL;
	cJSON *failures = run_edit(run)->failures, *failure = json_push_object(failures);

	store_each_result(loop.store, run->scope, verdict->node - 1, sign, &signature);
	json_set_str(event, "signature", signature);
	json_set_str(failure, "nodeid", nodeid);
	json_set_str(failure, "outcome", outcome_name(verdict->decision.outcome));
	json_set_str(failure, "signature", signature);
	if (cJSON_GetArraySize(failures) > FAILURES_SHOWN)
		cJSON_DeleteItemFromArray(failures, 0);
	if (run->settings.stop_on_failure && outcome_is_failure(verdict->decision.outcome))
		run_halt(run, REASON_STOP_ON_FAILURE, "%s did not pass; 'campaign resume %ld' goes on with the rest",
			 nodeid, run->scope.campaign);
}

void verdict_record(struct run *run, const char *nodeid, const struct verdict_row *verdict, double duration)
{
	store_set_verdict(loop.store, run->scope, run->counts, verdict);
	if (run->parent)
		return; /* a trial's verdict is only evidence */
	cJSON *event = cJSON_CreateObject();

	json_set_str(event, "outcome", outcome_name(verdict->decision.outcome));
	json_set_num(event, "duration", duration);
	if (verdict->decision.flaky)
		json_set_bool(event, "flaky", true);
	if (verdict->retry_waived)
		json_set_bool(event, "retry_waived", true);
	if (outcome_is_unresolved(verdict->decision.outcome))
		note_failure(run, nodeid, verdict, event);
	run_event(run, "node_finished", verdict->node, event);
}

static double duration_in(const struct message *message)
{
	return message->account.outcome == OUTCOME_MISSED ? NAN : message->attempt.duration;
}

static void close_node(const struct ended_attempt *report, struct judged judged, struct decision decision)
{
	struct run *run = report->run;
	struct work *work = run->work;
	const struct queue_node *node = &work->queue.nodes[report->node];
	const char *nodeid = work_nodeid(work, report->node), *arch = run->record.placement.arch;
	double duration = duration_in(report->message);
	bool ran = decision.outcome != OUTCOME_MISSED && !isnan(duration);

	work_close(work, report->node, ran ? duration : -1);
	verdict_record(run, nodeid,
		       &(struct verdict_row){ .node = work->nodes[report->node].key,
					      .decision = decision,
					      .attempts = node->ledger.recorded,
					      .time = wall_now(),
					      .expected = node->is_listed ? -1 : node->history,
					      .retry_waived = report->is_waived && run->settings.policy.retries },
		       duration);
	if (run->parent)
		return;
	if (ran)
		store_remember_duration(loop.store, run->setting, nodeid, duration);
	if (ledger_is_hazard(judged.cause))
		store_set_hazard(loop.store, arch, nodeid, CAUSE_NAMES[judged.cause]);
	else if (node->hazard && decision.outcome == OUTCOME_PASSED)
		store_set_hazard(loop.store, arch, nodeid, NULL);
	if (node->ledger.shared_gpu_voids && ran && !decision.flaky &&
	    decision.outcome != work->nodes[report->node].outcome_on_shared_gpu)
		store_set_needs_solitude(loop.store, arch, nodeid);
}

/*
 * The safety rules count tests that ran one after another. Where retries come last, only the first attempts do: the
 * verdicts would come a whole pass late, and would make neighbours of all the tests that crashed.
 */
static void apply_safety_rules(const struct ended_attempt *report, struct judged judged, struct decision decision)
{
	const struct run *run = report->run;
	bool goes_by_first_attempt = run->settings.retries_last && run->settings.policy.repeat == 1;
	bool is_first = outcome_is_verdict(judged.outcome) && run->work->queue.nodes[report->node].ledger.counted == 1;
	enum outcome outcome = decision.is_verdict ? decision.outcome : judged.outcome;

	if (report->context && !run->parent && (goes_by_first_attempt ? is_first : decision.is_verdict) &&
	    outcome != OUTCOME_MISSED && !isnan(duration_in(report->message)))
		breaker_consider(report->context, report->node, outcome);
}

static long store_attempt(const struct ended_attempt *report, struct account account, bool settled, bool inner)
{
	const struct slot_context *context = report->context;
	struct attempt_row row = { .node = report->run->work->nodes[report->node].key,
				   .batch = report->batch,
				   .outcome = account.outcome,
				   .cause = CAUSE_NAMES[account.cause],
				   .settled = settled,
				   .inner = inner,
				   .started = report->message->attempt.started,
				   .duration = inner ? NAN : duration_in(report->message),
				   .slot = context ? context->name : NULL,
				   .host = context ? context->host : NULL,
				   .message = account.message,
				   .traceback = account.traceback,
				   .output = account.output,
				   .timeout = report->message->timeout };

	return store_add_attempt(loop.store, report->run->scope, &row);
}

void verdict_store_reruns(const struct ended_attempt *report)
{
	for (size_t i = 0; i < report->message->attempt.reruns.count; i++) {
		store_attempt(report, report->message->attempt.reruns.items[i], true, true);
		ledger_note_inner_failure(&report->run->work->queue.nodes[report->node].ledger);
	}
}

void verdict_put_off(struct ended_attempt *report)
{
	struct work *work = report->run->work;

	report->row = store_attempt(report, report->message->account, false, false);
	queue_set_pending(&work->queue, report->node, true);
	store_set_lease(loop.store, report->run->scope, work->nodes[report->node].key,
			work->queue.nodes[report->node].leased ? LEASE_GIVEN : LEASE_FREE, 0);
}

/* When we overrule what was seen, the message says why and keeps what it was. */
static char *word_message(const struct account *seen, struct judged judged)
{
	static const char *const reasons[CAUSE_COUNT] = { [CAUSE_GPU_FAULT] = "the GPU failed after it",
							  [CAUSE_GPU_UNHEALTHY] = "the GPU was unhealthy",
							  [CAUSE_UNCHECKED] =
								  "the run stopped before the GPU could be checked",
							  [CAUSE_DISK_FULL] = "the disk was full",
							  [CAUSE_SHARED_GPU] = "it shared its GPU",
							  [CAUSE_USED_PROCESS] = "its process was not fresh",
							  [CAUSE_FOLLOWS_FAILURE] =
								  "an earlier test had failed in its process",
							  [CAUSE_SIGKILL] = "killed from outside, perhaps for memory",
							  [CAUSE_WORKER_LOST] = "it lost its worker three times",
							  [CAUSE_WINDOW] = "it is longer than the longest window",
							  [CAUSE_ALLOCATION] = "it outlasted a whole allocation" };

	if (!reasons[judged.cause] || (seen->outcome == judged.outcome && seen->cause == judged.cause))
		return xstrdup(seen->message);
	return xasprintf("%s (the attempt: %s)", reasons[judged.cause],
			 str_or(seen->message, outcome_name(seen->outcome)));
}

static void look_for_stop_pattern(const struct ended_attempt *report)
{
	const struct account *seen = &report->message->account;
	const char *texts[] = { seen->message, seen->traceback, seen->output };
	char **line = &report->run->work->nodes[report->node].stop_line;

	for (size_t i = 0; !*line && i < ARRAY_LEN(texts); i++)
		*line = settings_stop_line(&report->run->settings, texts[i]);
}

static bool had_longest_interval(const struct slot_context *context, enum cause cause)
{
	if (!context || context->nodes_started != 1)
		return false;
	return cause == CAUSE_WINDOW ? context->whole_window > 0
				     : cause == CAUSE_ALLOCATION && context->had_whole_allocation;
}

static struct suspicion suspicion_of(const struct ended_attempt *report)
{
	const struct queue *queue = &report->run->work->queue;
	device_set devices = report->context->grant->devices;
	struct hive_history history = hive_history(devices);
	struct suspicion suspicion = { .shares_hive = hive_of(devices) != devices,
				       .had_hive = report->process.had_hive,
				       .is_known_hazard = queue->nodes[report->node].hazard,
				       .watched = history.watched,
				       .exposure = mono_now() - report->process.began };
	int laid_on_suspects = 1; /* the present one */

	for (int node = 0; node < (int)queue->node_count; node++) {
		int faults = queue->nodes[node].piece == NO_PIECE ? 0 : queue->nodes[node].ledger.gpu_faults;

		laid_on_suspects += faults;
		suspicion.other_suspects += faults && node != report->node;
	}
	suspicion.unexplained_faults = history.faults > laid_on_suspects ? history.faults - laid_on_suspects : 0;
	return suspicion;
}

static void log_attempt(const struct ended_attempt *report, struct judged judged, bool runs_again)
{
	cJSON *event = cJSON_CreateObject();

	json_set_str(event, "outcome", outcome_name(judged.outcome));
	if (judged.cause)
		json_set_str(event, "cause", CAUSE_NAMES[judged.cause]);
	if (runs_again)
		json_set_bool(event, "again", true);
	/* Where retries come last the verdict may be hours away, so `wait --for failure` returns at this event. */
	if (runs_again && outcome_is_failure(judged.outcome) && report->run->settings.retries_last &&
	    !report->run->parent && report->run->work->queue.nodes[report->node].ledger.counted == 1)
		json_set_bool(event, "provisional_failure", true);
	run_event(report->run, "attempt_finished", report->run->work->nodes[report->node].key, event);
}

void verdict_judge(struct ended_attempt *report, enum gpu_finding finding)
{
	struct run *run = report->run;
	struct work *work = run->work;
	struct queue_node *node = &work->queue.nodes[report->node];
	const struct account *seen = &report->message->account;
	struct attempt_facts facts = { .seen = { seen->outcome, seen->cause },
				       .gpu = finding,
				       .disk_full = report->message->disk_full,
				       .had_longest_interval = had_longest_interval(report->context, seen->cause),
				       .on_shared_gpu = report->process.on_shared_gpu,
				       .names_resource = report->process.on_shared_gpu && account_names_resource(seen),
				       .follows_failure = report->process.follows_failure };
	struct retry_policy policy = { report->is_waived ? 0 : run->settings.policy.retries,
				       run->settings.policy.repeat };

	if (finding == GPU_FAILED || finding == GPU_HELD_BY_PROCESS)
		facts.suspicion = suspicion_of(report);
	facts.began_late = seen->cause == CAUSE_WINDOW && report->context &&
			   report->message->attempt.duration < report->context->whole_window / 2;
	struct judged judged = circumstances_judge(&node->ledger, &facts);
	SCOPED(str) char *message = word_message(seen, judged);

	if (report->row) {
		store_settle_attempt(loop.store, report->row, judged, message);
		queue_set_pending(&work->queue, report->node, false);
	} else {
		report->row = store_attempt(report,
					    (struct account){ .outcome = judged.outcome,
							      .cause = judged.cause,
							      .message = message,
							      .traceback = seen->traceback,
							      .output = seen->output },
					    true, false);
	}
	if (judged.outcome == OUTCOME_FAILED && judged.cause == CAUSE_GPU_FAULT)
		hive_explain_faults(report->context->grant->devices, node->ledger.gpu_faults + 1);
	if (report->context)
		domain_note_attempt(report->context, report->node, judged, report->row,
				    report->process.is_on_first_node);
	struct decision decision = ledger_apply(&node->ledger, policy, judged, report->row);

	if (judged.cause == CAUSE_SHARED_GPU)
		work->nodes[report->node].outcome_on_shared_gpu = seen->outcome;
	signatures_note_judged(run, report->node, report->signature, judged, decision.is_verdict);
	log_attempt(report, judged, !decision.is_verdict);
	if (outcome_is_failure(judged.outcome))
		look_for_stop_pattern(report);
	if (facts.disk_full)
		disk_space_doubt(run, false);
	if (node->piece == NO_PIECE) /* it was excluded while it ran */
		return;
	if (decision.is_verdict)
		close_node(report, judged, decision);
	apply_safety_rules(report, judged, decision);
	if (decision.is_verdict)
		return;
	store_set_lease(loop.store, run->scope, work->nodes[report->node].key, node->leased ? LEASE_GIVEN : LEASE_FREE,
			0);
	work->eta.voids_on_shared_gpu += judged.cause == CAUSE_SHARED_GPU;
	if ((outcome_is_failure(judged.outcome) || judged.cause == CAUSE_USED_PROCESS) &&
	    run->settings.policy.repeat == 1)
		eta_note_retry(&work->eta, report->message->attempt.duration);
	queue_place(&work->queue, report->node);
}

void verdict_lose_node(struct ended_attempt *report, double started, enum cause cause)
{
	bool host_lost = cause == CAUSE_HOST_LOST;
	SCOPED(str) char *text = host_lost ? xstrdup("the host went down while it ran")
					   : xasprintf("interrupted: %s", CAUSE_NAMES[cause]);
	struct message message = { .type = MESSAGE_ATTEMPT,
				   .account = { .outcome = host_lost ? OUTCOME_MISSED : OUTCOME_INTERRUPTED,
						.cause = cause,
						.message = text },
				   .attempt = { .key = report->node, .started = started, .duration = NAN } };

	report->message = &message;
	queue_report(&report->run->work->queue, report->node, -1);
	verdict_judge(report, GPU_HEALTHY);
	report->message = NULL;
}

void verdict_count_early_death(const struct ended_attempt *ended, int suite)
{
	const struct account *death = &ended->message->account;
	struct slot_context *context = ended->context;
	struct work *work = context->run->work;
	struct message message = { .type = MESSAGE_ATTEMPT,
				   .account = { .outcome = OUTCOME_ERROR,
						.cause = CAUSE_COLLECTION,
						.message = death->message,
						.traceback = death->traceback,
						.output = death->output },
				   .attempt = { .started = NAN, .duration = NAN } };

	if (++work->suites[suite].early_deaths < MOST_EARLY_DEATHS)
		return;
	for (int node = 0; node < (int)work->node_count; node++) {
		const struct queue_node *open = &work->queue.nodes[node];

		if (open->suite == suite && open->piece != NO_PIECE && !open->leased && !open->pending) {
			verdict_judge(&(struct ended_attempt){ .run = context->run,
							       .context = context,
							       .node = node,
							       .message = &message,
							       .process.on_shared_gpu = ended->process.on_shared_gpu },
				      GPU_HEALTHY);
			message.account.output = NULL; /* one copy is enough */
		}
	}
}
