#include "daemon/engine/verdict.h"

#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/core/spares.h"
#include "daemon/engine/work.h"
#include "daemon/store/notices.h"

enum { MOST_EARLY_DEATHS = 3, FAILURES_SHOWN = 5 };

/* An attempt on its way to being judged. */
struct report {
	struct run *run;
	struct slot *slot; /* NULL if it is found in the store after a restart */
	int node;
	long batch, row; /* `row` is 0 until it is stored */
	const cJSON *message;
};

static bool sign(void *context, const struct result_row *row)
{
	*(char **)context = signature_of(engine.signer, row);
	return false;
}

static void note_failure(struct run *run, const char *nodeid, const struct verdict_row *verdict, cJSON *event)
{
	SCOPED(str) char *signature = NULL;
	cJSON *failures = json_array_at(run->memory, "failures"), *failure = json_push_object(failures);

	store_each_result(engine.store, run->scope, verdict->node - 1, sign, &signature);
	json_set_str(event, "signature", signature);
	json_set_str(failure, "nodeid", nodeid);
	json_set_str(failure, "outcome", outcome_name(verdict->decision.outcome));
	json_set_str(failure, "signature", signature);
	if (cJSON_GetArraySize(failures) > FAILURES_SHOWN)
		cJSON_DeleteItemFromArray(failures, 0);
	run->memory_changed = true;
	if (run->settings.stop_on_failure && outcome_is_failure(verdict->decision.outcome))
		run_halt(run, "stop_on_failure", "%s did not pass; 'campaign resume %ld' goes on with the rest", nodeid,
			 run->scope.campaign);
}

void verdict_record(struct run *run, const char *nodeid, const struct verdict_row *verdict, double duration)
{
	cJSON *event = cJSON_CreateObject();

	store_set_verdict(engine.store, run->scope, run->counts, verdict);
	json_set_str(event, "outcome", outcome_name(verdict->decision.outcome));
	json_set_num(event, "duration", duration);
	if (verdict->decision.flaky)
		json_set_bool(event, "flaky", true);
	if (outcome_is_unresolved(verdict->decision.outcome))
		note_failure(run, nodeid, verdict, event);
	run_event(run, "node_finished", verdict->node, event);
}

static void trip(struct slot *slot, int node, enum trip rule)
{
	struct run *run = slot->run;
	struct work *work = run->work;
	int suite = work->queue.nodes[node].suite, trips = (int)json_int(run->memory, "trips", 0) + 1;
	SCOPED(str) char *evidence =
		rule == TRIP_PATTERN
			? xasprintf("%s printed '%.200s'", work_nodeid(work, node), work->nodes[node].stop_line)
			: xasprintf("%d nodes in a row %s, the last %s",
				    rule == TRIP_ABORTS ? run->settings.safety.aborts : run->settings.safety.timeouts,
				    rule == TRIP_ABORTS ? "aborted" : "timed out", work_nodeid(work, node));
	SCOPED(str) char *message = xasprintf("a safety rule tripped on %s: %s", slot->name, evidence);
	cJSON *data = cJSON_CreateObject();

	json_set_str(data, "message", message);
	json_set_str(data, "rule", rule == TRIP_PATTERN ? "stop_pattern" : rule == TRIP_ABORTS ? "aborts" : "timeouts");
	run_event(run, "trip", 0, data);
	run_remember(run, "trips", cJSON_CreateNumber(trips));
	if (slot->current)
		batch_stop(slot, slot->current);
	slot->check_due = slot->used_since_check = slot->holding->kind != ON_CPU;
	if (safety_halts(&run->settings.safety, trips)) {
		run_halt(run, "safety_rule", "%s; look at the device and the build, then 'campaign resume %ld'",
			 evidence, run->scope.campaign);
		return;
	}
	queue_defer_suite(&work->queue, suite);
	json_set_bool(json_object_at(run->memory, "deferred"), work->suites[suite].path, true);
	slot->gives_piece_up = true;
}

static void apply_safety_rules(struct slot *slot, int node, enum outcome outcome)
{
	struct run *run = slot->run;
	const cJSON *stored = json_get(json_get(run->memory, "streaks"), slot->name);
	struct streak before = { (int)json_int(stored, "aborts", 0), (int)json_int(stored, "timeouts", 0) },
		      streak = before;
	const struct work_node *known = &run->work->nodes[node];

	if (outcome == OUTCOME_PASSED && json_get(run->memory, "trips"))
		run_remember(run, "trips", NULL);
	enum trip rule = safety_judge(&streak, &run->settings.safety, &run->work->queue.nodes[node].ledger,
				      known->precedent, known->stop_line);

	if (streak.aborts != before.aborts || streak.timeouts != before.timeouts) {
		cJSON *kept = json_object_at(json_object_at(run->memory, "streaks"), slot->name);

		json_set_int(kept, "aborts", streak.aborts);
		json_set_int(kept, "timeouts", streak.timeouts);
		run->memory_changed = true;
	}
	if (rule != TRIP_NONE)
		trip(slot, node, rule);
}

static void close_node(const struct report *report, struct judged judged, struct decision decision)
{
	struct run *run = report->run;
	struct work *work = run->work;
	const struct queue_node *node = &work->queue.nodes[report->node];
	const char *nodeid = work_nodeid(work, report->node), *arch = json_str(run_placement(run), "arch");
	double duration = json_num(report->message, "duration", NAN);
	bool ran = decision.outcome != OUTCOME_MISSED && !isnan(duration);

	work_close(work, report->node, ran ? duration : -1);
	if (run->is_bisection) {
		trial_hear(run, report->node, decision);
		return;
	}
	verdict_record(run, nodeid,
		       &(struct verdict_row){ work->nodes[report->node].key, decision, node->ledger.recorded,
					      wall_now(), node->is_listed ? -1 : node->history },
		       duration);
	if (ran)
		store_remember_duration(engine.store, run->setting, nodeid, duration);
	if (str_equal(judged.cause, "gpu_fault") || str_equal(judged.cause, "host_lost"))
		store_set_hazard(engine.store, arch, nodeid, judged.cause);
	else if (node->hazard && decision.outcome == OUTCOME_PASSED)
		store_set_hazard(engine.store, arch, nodeid, NULL);
	if (report->slot && ran)
		apply_safety_rules(report->slot, report->node, decision.outcome);
}

static struct judged seen_in(const cJSON *message)
{
	return (struct judged){ outcome_parse(json_str(message, "outcome")), json_str(message, "cause") };
}

static long store_attempt(const struct report *report, const cJSON *source, struct judged judged, bool settled,
			  const char *message)
{
	const struct slot *slot = report->slot;
	struct attempt_row row = { .node = report->run->work->nodes[report->node].key,
				   .batch = report->batch,
				   .judged = judged,
				   .settled = settled,
				   .inner = source != report->message,
				   .started = json_num(report->message, "started", NAN),
				   .duration = json_num(source, "duration", NAN),
				   .slot = slot ? slot->name : NULL,
				   .host = slot ? slot->host : NULL,
				   .message = message,
				   .traceback = json_str(source, "traceback"),
				   .output = json_str(source, "output") };

	return store_add_attempt(engine.store, report->run->scope, &row);
}

/* When we overrule what was seen, the message says why and keeps what it was. */
static char *word_message(const struct report *report, struct judged judged)
{
	static const char *const reasons[][2] = { { "gpu_fault", "the GPU failed after it" },
						  { "gpu_unhealthy", "the GPU was unhealthy" },
						  { "unchecked", "the run stopped before the GPU could be checked" },
						  { "disk_full", "the disk was full" },
						  { "SIGKILL", "killed from outside, perhaps for memory" },
						  { "worker_lost", "it lost its worker three times" },
						  { "window", "it is longer than the longest window" },
						  { "allocation", "it outlasted a whole allocation" } };
	struct judged seen = seen_in(report->message);
	const char *message = json_str(report->message, "message");

	for (size_t i = 0;
	     (seen.outcome != judged.outcome || !str_equal(seen.cause, judged.cause)) && i < ARRAY_LEN(reasons); i++)
		if (str_equal(judged.cause, reasons[i][0]))
			return xasprintf("%s (the attempt: %s)", reasons[i][1],
					 str_or(message, outcome_name(seen.outcome)));
	return xstrdup(message);
}

static void look_for_stop_pattern(const struct report *report)
{
	static const char *const places[] = { "message", "traceback", "output" };
	char **line = &report->run->work->nodes[report->node].stop_line;

	for (size_t i = 0; !*line && i < ARRAY_LEN(places); i++)
		*line = settings_stop_line(&report->run->settings, json_str(report->message, places[i]));
}

static bool had_longest_stretch(const struct slot *slot, const char *cause)
{
	if (!slot || slot->nodes_started != 1)
		return false;
	return str_equal(cause, "window") ? slot->holding->has_whole_window
					  : str_equal(cause, "allocation") && slot->had_whole_allocation;
}

static void judge(struct report *report, enum gpu_finding finding)
{
	struct run *run = report->run;
	struct work *work = run->work;
	struct queue_node *node = &work->queue.nodes[report->node];
	struct attempt_facts facts = { seen_in(report->message), finding, json_bool(report->message, "disk_full") };

	facts.had_longest_stretch = had_longest_stretch(report->slot, facts.seen.cause);
	struct judged judged = ledger_judge(&node->ledger, &facts);
	SCOPED(str) char *message = word_message(report, judged);
	cJSON *event = cJSON_CreateObject();

	if (report->row)
		store_settle_attempt(engine.store, report->row, judged, message);
	else
		report->row = store_attempt(report, report->message, judged, true, message);
	node->unsettled = false;
	struct decision decision = ledger_apply(&node->ledger, run->settings.policy, judged, report->row);

	json_set_str(event, "outcome", outcome_name(judged.outcome));
	if (judged.cause)
		json_set_str(event, "cause", judged.cause);
	if (!decision.is_verdict)
		json_set_bool(event, "again", true);
	run_event(run, "attempt_finished", work->nodes[report->node].key, event);
	if (outcome_is_failure(judged.outcome))
		look_for_stop_pattern(report);
	if (facts.disk_full)
		run->disk_checked_at = -INFINITY;
	if (node->piece == NO_PIECE) /* it was excluded while it ran */
		return;
	if (decision.is_verdict) {
		close_node(report, judged, decision);
		return;
	}
	store_set_lease(engine.store, run->scope, work->nodes[report->node].key,
			node->leased ? LEASE_GIVEN : LEASE_FREE, 0);
	if (outcome_is_failure(judged.outcome) && run->settings.policy.repeat == 1)
		eta_note_retry(&work->eta, json_num(report->message, "duration", 0));
	if (!run->is_bisection)
		queue_place(&work->queue, report->node);
}

static void hold(struct report *report)
{
	cJSON *held = json_copy(report->message);
	struct work *work = report->run->work;

	json_set_int(held, "row",
		     store_attempt(report, report->message, seen_in(held), false, json_str(held, "message")));
	cJSON_AddItemToArray(report->slot->unsettled, held);
	work->queue.nodes[report->node].unsettled = true;
	store_set_lease(engine.store, report->run->scope, work->nodes[report->node].key, LEASE_FREE, 0);
}

static void weigh_for_spares(struct slot *slot, const struct queue_node *node, enum outcome outcome)
{
	struct run *run = slot->run;

	if (!node->ledger.counted && outcome_is_verdict(outcome))
		run->failure_rate =
			spares_next_rate(run->failure_rate, run->first_attempts++ + 1, outcome_is_failure(outcome));
	if (outcome_is_failure(outcome))
		slot->next_spares_at = 0;
}

void verdict_take_attempt(struct slot *slot, struct batch *batch, int index, const cJSON *message)
{
	struct run *run = slot->run;
	struct queue_node *node = &run->work->queue.nodes[index];
	struct report report = { run, slot, index, batch->row, 0, message };
	enum outcome outcome = seen_in(message).outcome;
	bool on_gpu = slot->holding->kind != ON_CPU;

	if (outcome == OUTCOME_UNKNOWN || (!node->leased && node->piece != NO_PIECE))
		return;
	run->fruitless_losses = 0;
	weigh_for_spares(slot, node, outcome);
	queue_report(&run->work->queue, index, outcome < OUTCOME_MISSED ? json_num(message, "duration", -1) : -1);
	/* The plugin ends the batch by itself. */
	batch->stopping |= outcome_is_failure(outcome) && !run->is_bisection && !run->settings.goes_on;
	JSON_EACH(rerun, json_get(message, "reruns")) {
		store_attempt(&report, rerun, seen_in(rerun), true, json_str(rerun, "message"));
		ledger_note_inner_failure(&node->ledger);
	}
	if (on_gpu && json_bool(message, "stuck"))
		judge(&report, GPU_HELD_BY_PROCESS);
	else if (slot->holding->failed && outcome >= OUTCOME_FAILED)
		judge(&report, GPU_FAILED);
	else if (on_gpu && ledger_awaits_check(&node->ledger, outcome))
		hold(&report);
	else
		judge(&report, GPU_HEALTHY);
}

void verdict_lose_node(struct run *run, struct slot *slot, int node, double started, const char *cause)
{
	SCOPED(json) cJSON *message = cJSON_CreateObject();
	bool host_lost = str_equal(cause, "host_lost");
	SCOPED(str) char *text =
		host_lost ? xstrdup("the host went down while it ran") : xasprintf("interrupted: %s", cause);

	json_set_str(message, "outcome", outcome_name(host_lost ? OUTCOME_MISSED : OUTCOME_INTERRUPTED));
	json_set_str(message, "cause", cause);
	json_set_str(message, "message", text);
	json_set_num(message, "started", started);
	queue_report(&run->work->queue, node, -1);
	judge(&(struct report){ run, slot, node, slot ? slot->current->row : 0, 0, message }, GPU_HEALTHY);
	if (slot)
		run->fruitless_losses = 0;
}

static void count_early_death(struct slot *slot, const cJSON *death)
{
	struct work *work = slot->run->work;
	int suite = (int)json_int(death, "suite", 0);

	if (++work->suites[suite].early_deaths < MOST_EARLY_DEATHS)
		return;
	SCOPED(json) cJSON *message = json_copy(death);

	json_set_str(message, "outcome", "error");
	json_set_str(message, "cause", "collection");
	for (int node = 0; node < (int)work->node_count; node++) {
		const struct queue_node *open = &work->queue.nodes[node];

		if (open->suite == suite && open->piece != NO_PIECE && !open->leased && !open->unsettled) {
			judge(&(struct report){ slot->run, slot, node, 0, 0, message }, GPU_HEALTHY);
			json_remove(message, "output"); /* one copy is enough */
		}
	}
}

void verdict_take_early_death(struct slot *slot, int suite, const cJSON *message)
{
	SCOPED(json) cJSON *death = json_copy(message);

	json_set_int(death, "suite", suite);
	if (slot->holding->kind == ON_CPU)
		count_early_death(slot, death);
	else if (!slot->holding->failed)
		cJSON_AddItemToArray(slot->unsettled, json_steal(&death));
}

static void record_session_failure(struct run *run, const cJSON *failure)
{
	const char *file = json_str(failure, "file"), *message = str_or(json_str(failure, "message"), "?");

	if (store_add_session_failure(engine.store, run->scope, file, message, json_str(failure, "traceback")))
		run_say(run, "pytest failed the session%s%s: %s", file ? " of " : "", str_or(file, ""), message);
}

void verdict_take_session_failure(struct slot *slot, const struct batch *batch, const cJSON *message)
{
	SCOPED(json) cJSON *failure = json_copy(message);

	json_set_str(failure, "file", batch->file);
	if (json_bool(message, "disk_full") || !batch->started || slot->run->is_bisection)
		return;
	if (slot->holding->kind == ON_CPU)
		record_session_failure(slot->run, failure);
	else if (!slot->holding->failed)
		cJSON_AddItemToArray(slot->unsettled, json_steal(&failure));
}

void verdict_settle(struct slot *slot, enum gpu_finding finding)
{
	for (cJSON *first; (first = cJSON_DetachItemFromArray(slot->unsettled, 0));) {
		SCOPED(json) cJSON *held = first;

		if (str_equal(json_str(held, "type"), "session_failure")) {
			if (finding != GPU_FAILED)
				record_session_failure(slot->run, held);
		} else if (!json_get(held, "suite"))
			judge(&(struct report){ slot->run, slot, (int)json_int(held, "key", 0), 0,
						json_int(held, "row", 0), held },
			      finding);
		else if (finding == GPU_HEALTHY)
			count_early_death(slot, held);
	}
	if (slot->piece != NO_PIECE && !slot->current)
		queue_rewind(&slot->run->work->queue, slot->piece);
}
