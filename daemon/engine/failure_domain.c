#include "daemon/engine/failure_domain.h"

#include <limits.h>
#include <string.h>

#include "common/text.h"
#include "daemon/device/gpus.h"
#include "daemon/device/pool.h"
#include "daemon/engine/work.h"

short domain_of(struct slot_context *context)
{
	struct run_record *record = &context->run->record;
	const char *name = context->grant->kind == DEVICE_CLUSTER ? context->host : context->grant->name;

	if (context->domain || !name || !context->pending)
		return context->domain;
	for (size_t i = 0; i < record->domains.count; i++)
		if (str_equal(record->domains.items[i].name, name))
			return context->domain = (short)(i + 1);
	ARRAY_PUSH(record->domains.items, record->domains.count)->name = xstrdup(name);
	GPU_EACH(entry, context->grant->devices)
		strv_push(&run_edit(context->run)->domains.items[record->domains.count - 1].buses, gpu_bus(entry));
	return context->domain = (short)record->domains.count;
}

short domain_find(const struct strv *names, const char *slot, const char *host)
{
	SCOPED(str) char *allocation = xstrndup(str_or(slot, ""), strcspn(str_or(slot, ""), "."));

	return (short)(1 + str_index((const char *const *)names->items, names->count,
				     str_starts(allocation, "slurm") ? host : allocation));
}

static int least_of_others(const struct run_record *record, const struct failure_domain *domain)
{
	int least = INT_MAX;

	ARRAY_EACH(other, record->domains.items, record->domains.count)
		if (other != domain && other->evidence.passed_elsewhere < least)
			least = other->evidence.passed_elsewhere;
	return least;
}

static void distrust(struct run *run, short number, long attempt)
{
	static const char problem[] = "it passes its check, but tests that fail on it keep passing elsewhere";
	struct failure_domain *domain = &run->record.domains.items[number - 1];
	struct queue *queue = &run->work->queue;
	SCOPED(str) char *message =
		xasprintf("%s is not used any more, and its failures are run again: %s", domain->name, problem);
	cJSON *data = cJSON_CreateObject();

	*domain = (struct failure_domain){
		.name = domain->name, .buses = domain->buses, .forgiven_up_to = attempt, .must_be_left = true
	};
	pool_fence(&run->pool, run->record.placement.kind,
		   &(struct device_fault){ .kind = WRONG_RESULTS,
					   .devices = gpus_named(&domain->buses),
					   .host = domain->name,
					   .problem = problem });
	json_set_str(data, "device", domain->name);
	json_set_str(data, "message", message);
	run_event(run, "distrust", 0, data);
	for (size_t node = 0; node < queue->node_count; node++)
		if (queue->nodes[node].piece != NO_PIECE && queue->nodes[node].ledger.domain == number)
			ledger_forgive_failures(&queue->nodes[node].ledger);
}

void domain_note_attempt(struct slot_context *context, int node, struct judged judged, long attempt,
			 bool is_first_in_process)
{
	struct run *run = context->run;
	struct ledger *ledger = &run->work->queue.nodes[node].ledger;
	short failed_at = ledger->domain;

	ledger_note_domain(ledger, judged, domain_of(context), is_first_in_process);
	if (judged.outcome != OUTCOME_PASSED || failed_at <= 0 || run->settings.policy.repeat > 1)
		return;
	struct failure_domain *domain = &run_edit(run)->domains.items[failed_at - 1];

	domain_note_pass(&domain->evidence, ledger, failed_at != context->domain);
	if (failed_at != context->domain && domain_is_faulty(domain->evidence, least_of_others(&run->record, domain)))
		distrust(run, failed_at, attempt);
}
