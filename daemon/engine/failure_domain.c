#include "daemon/engine/failure_domain.h"

#include "daemon/device/gpus.h"
#include "daemon/engine/run_private.h"

short domain_of(struct slot_context *context)
{
	struct run_record *record = &context->run->record;
	const char *name = grant_failure_domain(context->grant, context->host);

	if (context->domain || !name || !context->gpu)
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

void domain_add_facts(struct run *run, short failed_at, struct judge_facts *facts)
{
	if (failed_at <= 0)
		return;
	facts->failed_at = &run->record.domains.items[failed_at - 1].evidence;
	facts->least_of_other_domains = INT_MAX;
	ARRAY_EACH(other, run->record.domains.items, run->record.domains.count)
		if (&other->evidence != facts->failed_at &&
		    other->evidence.passed_elsewhere < facts->least_of_other_domains)
			facts->least_of_other_domains = other->evidence.passed_elsewhere;
}

void domain_fence(struct run *run, short number, long attempt)
{
	static const char problem[] = "it passes its check, but tests that fail on it keep passing elsewhere";
	struct failure_domain *domain = &run->record.domains.items[number - 1];
	SCOPED(str) char *message =
		xasprintf("%s is not used any more, and its failures are run again: %s", domain->name, problem);

	domain->forgiven_up_to = attempt;
	domain->must_be_left = true;
	pool_fence(&run->pool, run->record.placement.kind,
		   &(struct device_fault){ .kind = WRONG_RESULTS,
					   .devices = gpus_named(&domain->buses),
					   .host = domain->name,
					   .problem = problem });
	RUN_EVENT(run, "distrust", 0, EVENT_TEXT("device", domain->name), EVENT_TEXT("message", message));
}
