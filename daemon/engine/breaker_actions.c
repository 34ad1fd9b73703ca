#include "daemon/engine/breaker_actions.h"

#include <string.h>

#include "common/text.h"
#include "daemon/engine/work.h"

static void trip(struct slot_context *context, int node, enum trip rule)
{
	struct run *run = context->run;
	struct work *work = run->work;
	int suite = work->queue.nodes[node].suite;
	SCOPED(str) char *evidence =
		rule == TRIP_PATTERN
			? xasprintf("%s printed '%.200s'", work_nodeid(work, node), work->nodes[node].stop_line)
			: xasprintf("%d nodes in a row %s, the last %s",
				    rule == TRIP_ABORTS ? run->settings.safety.aborts : run->settings.safety.timeouts,
				    rule == TRIP_ABORTS ? "aborted" : "timed out", work_nodeid(work, node));
	SCOPED(str) char *message = xasprintf("a safety rule tripped on %s: %s", context->name, evidence);
	cJSON *data = cJSON_CreateObject();

	json_set_str(data, "message", message);
	json_set_str(data, "rule", rule == TRIP_PATTERN ? "stop_pattern" : rule == TRIP_ABORTS ? "aborts" : "timeouts");
	run_event(run, "trip", 0, data);
	context->has_tripped = true;
	context->tripped_at = node;
	if (safety_halts(&run->settings.safety, ++run_edit(run)->trips)) {
		run_halt(run, REASON_SAFETY_RULE, "%s; look at the device and the build, then 'campaign resume %ld'",
			 evidence, run->scope.campaign);
		return;
	}
	if (!work->suites[suite].path)
		return;
	queue_defer_suite(&work->queue, suite);
	if (!strv_contains(&run->record.deferred, work->suites[suite].path))
		strv_push(&run->record.deferred, work->suites[suite].path);
}

void breaker_defer_file(const struct slot_context *context)
{
	struct work *work = context->run->work;
	int node = context->tripped_at, end = node + 1;
	const char *id = work_nodeid(work, node), *name = strstr(id, "::");

	if (work->suites[work->queue.nodes[node].suite].path || !name ||
	    !context->run->settings.framework->ids_name_files)
		return;
	while (end < (int)work->node_count && !strncmp(work_nodeid(work, end), id, (size_t)(name - id) + strlen("::")))
		end++;
	queue_defer_nodes(&work->queue, node + 1, end);
}

static struct streak *streak_of(struct run_record *record, const char *slot)
{
	for (size_t i = 0; i < record->streaks.count; i++)
		if (str_equal(record->streaks.items[i].slot, slot))
			return &record->streaks.items[i].streak;
	ARRAY_PUSH(record->streaks.items, record->streaks.count)->slot = xstrdup(slot);
	return &record->streaks.items[record->streaks.count - 1].streak;
}

void breaker_consider(struct slot_context *context, int node, enum outcome outcome)
{
	struct run *run = context->run;
	struct streak *streak = streak_of(&run->record, context->name), before = *streak;
	const struct work_node *known = &run->work->nodes[node];
	enum trip rule = safety_judge(streak, &run->settings.safety, &run->work->queue.nodes[node].ledger,
				      known->precedent, known->stop_line);

	if (outcome == OUTCOME_PASSED && run->record.trips)
		run_edit(run)->trips = 0;
	if (streak->aborts != before.aborts || streak->timeouts != before.timeouts)
		run_edit(run);
	if (rule != TRIP_NONE)
		trip(context, node, rule);
}
