#include "daemon/engine/verdict.h"

#include "common/clock.h"
#include "daemon/device/gpus.h"
#include "daemon/engine/disk_space.h"
#include "daemon/engine/failure_domain.h"
#include "daemon/engine/run_private.h"
#include "daemon/engine/signatures.h"
#include "daemon/store/notices.h"

enum { FAILURES_SHOWN = 5 };
static const double LONG_SHARE_OF_LIMIT = 0.1;

/* An attempt, with what the judge has no need to see. Each attempt that the judge returns is the start of one. */
struct worker_report {
	struct ended_attempt attempt;
	struct run *run;
	struct slot_context *context; /* NULL after a restart, and once it waits for a sample, as its slot may go */
	const struct message *message;
	struct message *copy; /* of the message, while the attempt is pending */
};

static bool describe_failure(void *failure, const struct result_row *row)
{
	SCOPED(str) char *signature = signature_of(signatures_signer(), row);
	SCOPED(str) char *excerpt = excerpt_of(signatures_signer(), row);

	json_set_str(failure, "signature", signature);
	json_set_str(failure, "excerpt", excerpt);
	return false;
}

/* Keeps the failure for the status, and returns that entry. */
static const cJSON *note_failure(struct run *run, const char *nodeid, const struct verdict_row *verdict)
{
	cJSON *failures = run_edit(run)->failures, *failure = json_push_object(failures);

	json_set_str(failure, "nodeid", nodeid);
	json_set_str(failure, "outcome", outcome_name(verdict->decision.outcome));
	store_visit_result(loop.store, run->scope, verdict->node, describe_failure, failure);
	if (cJSON_GetArraySize(failures) > FAILURES_SHOWN)
		cJSON_DeleteItemFromArray(failures, 0);
	if (run->settings.stop_on_failure && outcome_is_failure(verdict->decision.outcome) && !run->cutoff.time_is_up)
		run_halt(run, REASON_STOP_ON_FAILURE, "%s did not pass; 'campaign resume %ld' goes on with the rest",
			 nodeid, run->scope.campaign);
	return failure;
}

void verdict_record(struct run *run, const char *nodeid, const struct verdict_row *verdict, double duration)
{
	store_set_verdict(loop.store, run->scope, run->counts, verdict);
	if (run->traits.is_hidden)
		return;
	const cJSON *failure =
		outcome_is_unresolved(verdict->decision.outcome) ? note_failure(run, nodeid, verdict) : NULL;

	RUN_EVENT(run, "node_finished", verdict->node, EVENT_TEXT("outcome", outcome_name(verdict->decision.outcome)),
		  EVENT_NUMBER("duration", duration), EVENT_FLAG("flaky", verdict->decision.flaky),
		  EVENT_FLAG("retry_waived", verdict->retry_waived),
		  EVENT_TEXT(failure ? "signature" : NULL, json_str(failure, "signature")),
		  EVENT_TEXT(failure ? "excerpt" : NULL, json_str(failure, "excerpt")));
}

static double duration_in(const struct message *message)
{
	return message->observation.outcome == OUTCOME_MISSED ? NAN : message->attempt.duration;
}

static int most_gpus(const struct run *run)
{
	return run->record.placement.kind == DEVICE_CPU ? 0 : pool_widest(&run->pool);
}

static struct worker_report *report_new(struct run *run, struct slot_context *context, struct ended_attempt attempt,
					const struct message *message)
{
	struct worker_report *report = xcalloc(1, sizeof *report);
	const struct observation *seen = &message->observation;

	attempt.seen.outcome = OUTCOME_ERROR;
	if (attempt.kind == ATTEMPT_OF_TEST) {
		attempt.seen = (struct judged){ .outcome = seen->outcome, .cause = seen->cause };
		attempt.inner_runs = (int)message->attempt.reruns.count;
		attempt.has_duration = !isnan(duration_in(message));
		attempt.is_stuck = message->attempt.stuck;
		attempt.disk_full = message->disk_full;
		attempt.domains = context ? domains_of(context) : 0;
	}
	if (context && attempt.seen.outcome == OUTCOME_SKIPPED)
		attempt.gpus_needed = gpu_skip_needs(&run->work->judge.skip_matcher, seen->message, seen->output,
						     context->gpu ? context->grant->width : 0, most_gpus(run));
	if (context && context->nodes_started == 1 && attempt.seen.cause == CAUSE_WINDOW) {
		attempt.had_longest_interval = context->whole_window > 0;
		attempt.began_late = message->attempt.duration < context->whole_window / 2;
	} else if (context && context->nodes_started == 1 && attempt.seen.cause == CAUSE_ALLOCATION) {
		attempt.had_longest_interval = context->had_whole_allocation;
	}
	*report = (struct worker_report){ .attempt = attempt, .run = run, .context = context, .message = message };
	return report;
}

static void report_free(struct worker_report *report)
{
	message_drop(&report->copy);
	free(report);
}

static void add_hives(struct judge_facts *facts, device_set devices)
{
	device_set hives = 0;

	GPU_EACH(entry, devices & ~hives) {
		hives |= hive_of(device_bit(entry));
		facts->hive_faults[facts->hive_count++] = hive_history(device_bit(entry)).faults;
	}
	facts->shares_hive = hives != devices;
	facts->hive_watched = hive_history(devices).watched;
}

static struct judge_facts facts_of(const struct worker_report *report)
{
	const struct run *run = report->run;
	struct judge_facts facts = { .now = mono_now(),
				     .policy = run->settings.policy,
				     .limits = run->settings.breaker_limits,
				     .waives = run->settings.waives,
				     .wants_retries = run->settings.wants_retries,
				     .retries_last = run->settings.retries_last,
				     .has_several_domains = run_has_several_domains(run),
				     .first_attempts = run->pace.first_attempts,
				     .most_gpus = most_gpus(run) };

	add_hives(&facts, report->attempt.gpu ? report->context->grant->devices : 0);
	return facts;
}

static long store_attempt(const struct worker_report *report, struct observation observation, bool settled, bool inner)
{
	const struct slot_context *context = report->context;
	struct attempt row = { .node = report->run->work->nodes[report->attempt.node].key,
			       .batch = report->attempt.batch,
			       .outcome = observation.outcome,
			       .cause = CAUSE_NAMES[observation.cause],
			       .settled = settled,
			       .inner = inner,
			       .started = report->message->attempt.started,
			       .duration = inner ? NAN : duration_in(report->message),
			       .slot = context ? context->name : NULL,
			       .host = context ? context->host : NULL,
			       .message = observation.message,
			       .traceback = observation.traceback,
			       .output = observation.output,
			       .timeout = report->message->timeout };

	return store_add_attempt(loop.store, report->run->scope, &row);
}

/* The test is no longer running, so a restart must not take it for one that was interrupted. */
static void store_end_of_execution(const struct run *run, int node)
{
	store_set_lease(loop.store, run->scope, run->work->nodes[node].key,
			run->work->queue.nodes[node].leased ? LEASE_GIVEN : LEASE_FREE, 0);
}

static void hold(struct worker_report *report)
{
	struct ended_attempt *attempt = &report->attempt;
	struct message kept = *report->message;
	struct message *earlier_copy = report->copy;

	if (attempt->kind == ATTEMPT_OF_TEST && !attempt->row) {
		attempt->row = store_attempt(report, kept.observation, false, false);
		queue_set_pending(&report->run->work->queue, attempt->node, true);
		store_end_of_execution(report->run, attempt->node);
	}
	/* Hundreds may wait for a sample, and the store has their long texts already. */
	if (attempt->waited == WAITED_FOR_SAMPLE) {
		kept.observation.traceback = kept.observation.output = NULL;
		report->context = NULL;
	}
	report->message = report->copy = message_copy(&kept);
	message_drop(&earlier_copy);
}

/* When the judge overrules the worker, the stored message says why, and keeps what the worker saw. */
static char *message_for(const struct observation *seen, struct judged judged)
{
	static const char *const reasons[CAUSE_COUNT] = { [CAUSE_GPU_FAULT] = "the GPU failed after it",
							  [CAUSE_GPU_UNHEALTHY] = "the GPU was unhealthy",
							  [CAUSE_UNCHECKED] =
								  "the run stopped before the GPU could be checked",
							  [CAUSE_DISK_FULL] = "the disk was full",
							  [CAUSE_NO_NETWORK] = "its process had no network",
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

static void store_judged(struct worker_report *report, struct judged judged)
{
	struct observation observation = report->message->observation;
	SCOPED(str) char *message = message_for(&observation, judged);

	if (report->attempt.row) {
		store_settle_attempt(loop.store, report->attempt.row, judged, message);
		queue_set_pending(&report->run->work->queue, report->attempt.node, false);
		return;
	}
	/* Among the attempts that did not count, the store knows a failure by its traceback (see store/unfinished.h).
	 */
	if (!outcome_is_verdict(judged.outcome) && observation.outcome == OUTCOME_XFAILED)
		observation.traceback = NULL;
	if (!outcome_is_verdict(judged.outcome) && outcome_is_failure(observation.outcome) &&
	    !str_or(observation.traceback, NULL))
		observation.traceback = observation.message;
	observation.outcome = judged.outcome;
	observation.cause = judged.cause;
	observation.message = message;
	report->attempt.row = store_attempt(report, observation, true, false);
}

static void log_attempt(const struct run *run, int node, const struct ruling *ruling, const char *message)
{
	/* `wait --for failure` returns at such an event. */
	bool is_provisional = (ruling->actions & JUDGE_DO_FLAG_FAILURE) && !run->traits.expects_failures;
	bool is_retried = !ruling->decision.is_verdict && outcome_is_failure(ruling->judged.outcome);
	SCOPED(str) char *excerpt = is_retried ? text_excerpt(message) : NULL;

	RUN_EVENT(run, "attempt_finished", run->work->nodes[node].key,
		  EVENT_TEXT("outcome", outcome_name(ruling->judged.outcome)),
		  EVENT_TEXT(ruling->judged.cause ? "cause" : NULL, CAUSE_NAMES[ruling->judged.cause]),
		  EVENT_TEXT(excerpt ? "excerpt" : NULL, excerpt), EVENT_FLAG("again", !ruling->decision.is_verdict),
		  EVENT_FLAG("provisional_failure", is_provisional));
}

static void close_node(const struct worker_report *report, const struct ruling *ruling)
{
	struct run *run = report->run;
	int index = report->attempt.node;
	const struct queue_node *node = &run->work->queue.nodes[index];
	const char *nodeid = work_nodeid(run->work, index), *arch = run->record.placement.arch;
	double duration = duration_in(report->message);
	bool ran = ruling->decision.outcome != OUTCOME_MISSED && !isnan(duration);

	work_close(run->work, index, ran ? duration : -1);
	verdict_record(
		run, nodeid,
		&(struct verdict_row){ .node = run->work->nodes[index].key,
				       .decision = ruling->decision,
				       .attempts = node->ledger.recorded,
				       .time = wall_now(),
				       .expected = node->is_listed ? -1 : node->history,
				       .retry_waived = report->attempt.is_waived && run->settings.policy.retries },
		duration);
	if (run->traits.ignores_history)
		return;
	if (ran)
		store_remember_duration(loop.store, run->setting, nodeid, duration);
	if (ruling->actions & JUDGE_DO_MARK_HAZARD)
		store_set_hazard(loop.store, arch, nodeid, CAUSE_NAMES[ruling->judged.cause]);
	if (ruling->actions & JUDGE_DO_CLEAR_HAZARD)
		store_set_hazard(loop.store, arch, nodeid, NULL);
	if (ruling->actions & JUDGE_DO_MARK_NEEDS_OWN_GPU)
		store_set_needs_own_gpu(loop.store, arch, nodeid);
}

static struct streak *streak_of(struct run_record *record, const char *slot)
{
	ARRAY_EACH(known, record->streaks.items, record->streaks.count)
		if (str_equal(known->slot, slot))
			return &known->streak;
	ARRAY_PUSH(record->streaks.items, record->streaks.count)->slot = xstrdup(slot);
	return &record->streaks.items[record->streaks.count - 1].streak;
}

/* A trip that does not halt the run defers the suite, so that one bad file does not keep the others from running. */
static void trip_breaker(struct slot_context *context, int node, const struct ruling *ruling)
{
	static const char *const rules[] = {
		[TRIP_ABORTS] = "aborts", [TRIP_TIMEOUTS] = "timeouts", [TRIP_PATTERN] = "stop_pattern"
	};
	struct run *run = context->run;
	struct work *work = run->work;
	int suite = work->queue.nodes[node].suite;
	bool aborted = ruling->trip == TRIP_ABORTS;
	SCOPED(str) char *evidence =
		ruling->trip == TRIP_PATTERN
			? xasprintf("%s printed '%.200s'", work_nodeid(work, node), work->nodes[node].stop_line)
			: xasprintf("%d tests in a row %s, the last %s",
				    aborted ? run->settings.breaker_limits.aborts
					    : run->settings.breaker_limits.timeouts,
				    aborted ? "aborted" : "timed out", work_nodeid(work, node));
	SCOPED(str) char *message = xasprintf("a safety rule stopped tests on %s: %s", context->name, evidence);

	RUN_EVENT(run, "trip", 0, EVENT_TEXT("message", message), EVENT_TEXT("rule", rules[ruling->trip]));
	context->has_tripped = true;
	context->tripped_at = node;
	if (ruling->actions & JUDGE_DO_HALT) {
		run_halt(run, REASON_SAFETY_RULE, "%s; look at the device and the build, then 'campaign resume %ld'",
			 evidence, run->scope.campaign);
	} else if (work->suites[suite].path) {
		queue_defer_suite(&work->queue, suite);
		if (!strv_contains(&run->record.deferred, work->suites[suite].path))
			strv_push(&run->record.deferred, work->suites[suite].path);
	}
}

/* A long test that no run has seen the end of would otherwise seem new and quick, and use up each run's time again. */
static void remember_least_duration(const struct worker_report *report)
{
	const struct run *run = report->run;
	int node = report->attempt.node;
	double seconds = report->message->attempt.duration;

	if (seconds > fmax(run->work->queue.nodes[node].history, LONG_SHARE_OF_LIMIT * run->spec.time_limit))
		store_remember_duration(loop.store, run->setting, work_nodeid(run->work, node), seconds);
}

static void count(const struct worker_report *report, struct judged judged, struct judge_facts facts)
{
	struct run *run = report->run;
	struct work *work = run->work;
	int node = report->attempt.node;

	if (outcome_is_failure(judged.outcome) && !work->nodes[node].stop_line)
		work->nodes[node].stop_line = signatures_stop_line(run, &report->message->observation);
	facts.printed_stop_pattern = work->nodes[node].stop_line;
	facts.streak = report->context && !run->traits.expects_failures ? streak_of(&run->record, report->context->name)
									: NULL;
	facts.trips = &run->record.trips;
	SCOPED(mem) struct known_domain *domains =
		work->queue.nodes[node].ledger.failed_in ? domains_known(run, &facts.domain_count) : NULL;

	facts.domains = domains;
	struct ruling ruling = judge_count(&work->judge, &report->attempt, judged, &facts);

	if (ruling.actions & JUDGE_DO_SAVE_RECORD)
		run_edit(run);
	if (ruling.explained_faults && report->context)
		domains_explain_faults(run, work->nodes[node].key, ruling.explained_faults,
				       report->context->grant->devices);
	if (ruling.actions & JUDGE_DO_FENCE_DOMAIN)
		domains_fence(run, ruling.faulty, report->attempt.row);
	signatures_log_waiver(run, node, &ruling);
	log_attempt(run, node, &ruling, report->message->observation.message);
	if (report->attempt.disk_full)
		disk_space_note_failure(run, false);
	if (ruling.actions & JUDGE_DO_CLOSE)
		close_node(report, &ruling);
	if (judged.cause == CAUSE_TIME_LIMIT)
		remember_least_duration(report);
	if (ruling.trip)
		trip_breaker(report->context, node, &ruling);
	if (ruling.actions & JUDGE_DO_REQUEUE) {
		store_end_of_execution(run, node);
		work_requeue(work, node, judged, report->message->attempt.duration);
	}
}

static void store_session_failure(const struct worker_report *report)
{
	const struct observation *failure = &report->message->observation;
	const char *file = report->run->work->suites[report->attempt.suite].path;
	const char *message = str_or(failure->message, "?");

	if (store_add_session_failure(loop.store, report->run->scope, file, message, failure->traceback))
		run_log(report->run, "a failure outside the tests%s%s: %s", file ? " of " : "", str_or(file, ""),
			message);
}

static void settle(struct worker_report *report);

/* Gives each idle test of the suite an attempt with the error of the process that died. */
static void fail_suite(const struct worker_report *death)
{
	const struct queue *queue = &death->run->work->queue;
	struct message message = { .type = MESSAGE_ATTEMPT,
				   .observation = death->message->observation,
				   .attempt = { .started = NAN, .duration = NAN } };
	struct ended_attempt attempt = { .process.on_shared_gpu = death->attempt.process.on_shared_gpu };

	message.observation.outcome = OUTCOME_ERROR;
	message.observation.cause = CAUSE_COLLECTION;
	ARRAY_EACH(node, queue->nodes, queue->node_count) {
		if (node->suite != death->attempt.suite || node->piece == NO_PIECE || node->leased || node->pending)
			continue;
		attempt.node = (int)(node - queue->nodes);
		settle(report_new(death->run, death->context, attempt, &message));
		message.observation.output = NULL; /* One copy of the output is enough. */
	}
}

/* Asks the judge about an attempt that is new or has been released. The report is freed unless it has to wait. */
static void settle(struct worker_report *report)
{
	struct judge_facts facts = facts_of(report);
	struct ruling ruling = judge_rule(&report->run->work->judge, &report->attempt, &facts);

	if (ruling.actions & JUDGE_DO_HOLD) {
		hold(report);
		return;
	}
	if (report->attempt.kind == ATTEMPT_OF_TEST) {
		store_judged(report, ruling.judged);
		count(report, ruling.judged, facts);
	} else if (ruling.actions & JUDGE_DO_STORE) {
		store_session_failure(report);
	} else if (ruling.actions & JUDGE_DO_FAIL_SUITE) {
		fail_suite(report);
	}
	report_free(report);
}

bool verdict_take(struct slot_context *context, struct ended_attempt attempt, const struct message *message)
{
	struct run *run = context->run;
	struct worker_report *report = report_new(run, context, attempt, message);
	struct judge_facts facts = facts_of(report);
	unsigned actions = 0;

	report->attempt.gpu = context->gpu;
	if (attempt.kind == ATTEMPT_OF_TEST) {
		signatures_add_facts(run, &message->observation, &report->attempt);
		report->attempt.shows_lasting_damage |= message->attempt.waits == WAITING_UNUSABLE;
		actions = judge_arrive(&run->work->judge, &report->attempt, &facts);
		ARRAY_EACH(rerun, message->attempt.reruns.items, message->attempt.reruns.count)
			store_attempt(report, *rerun, true, true);
	}
	if (actions & JUDGE_DO_WARN_OF_COMMON_FAILURE)
		signatures_warn_of_common(run);
	settle(report);
	return actions & JUDGE_DO_WAIVE_RESTART;
}

void verdict_lose_node(struct run *run, struct slot_context *context, struct ended_attempt attempt, double started,
		       enum cause cause)
{
	bool host_lost = cause == CAUSE_HOST_LOST;
	SCOPED(str) char *text = host_lost ? xstrdup("the host went down while it ran")
					   : xasprintf("interrupted: %s", CAUSE_NAMES[cause]);
	struct message message = { .type = MESSAGE_ATTEMPT,
				   .observation = { .outcome = host_lost ? OUTCOME_MISSED : OUTCOME_INTERRUPTED,
						    .cause = cause,
						    .message = text },
				   .attempt = { .started = started, .duration = NAN } };

	queue_report(&run->work->queue, attempt.node, -1);
	settle(report_new(run, context, attempt, &message));
}

void verdict_settle(struct ended_attempt *released)
{
	LIST_EACH(attempt, released)
		settle((struct worker_report *)attempt);
}

void verdict_discard(struct ended_attempt *released)
{
	LIST_EACH(attempt, released)
		report_free((struct worker_report *)attempt);
}

void verdict_abandon_samples(struct run *run)
{
	if (run->work)
		verdict_discard(judge_abandon_samples(&run->work->judge));
}
