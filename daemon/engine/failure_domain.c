#include "daemon/engine/failure_domain.h"

#include "daemon/device/gpus.h"
#include "daemon/engine/run_private.h"
#include "daemon/store/results.h"

/* Up to release 1.2, an entry could have all the GPUs of a job. */
static domain_set set_of(const struct run *run, const struct failure_domain *domain)
{
	if (domain->buses.count)
		return domains_of_gpus(gpus_named(&domain->buses));
	return domains_of_host((size_t)(domain - run->record.domains.items) + 1);
}

#define DOMAIN_EACH(domain, run) ARRAY_EACH(domain, (run)->record.domains.items, (run)->record.domains.count)

static struct failure_domain *add_domain(struct run *run, const char *name)
{
	struct run_record *record = run_edit(run);
	struct failure_domain *domain = ARRAY_PUSH(record->domains.items, record->domains.count);

	domain->name = xstrdup(name);
	return domain;
}

static domain_set enter_host(struct run *run, const char *host)
{
	DOMAIN_EACH(domain, run)
	if (!domain->buses.count && str_equal(domain->name, host))
		return set_of(run, domain);
	return set_of(run, add_domain(run, host));
}

static domain_set enter_gpus(struct run *run, const struct grant *grant)
{
	device_set known = 0;
	char name[sizeof grant->name];

	DOMAIN_EACH(domain, run)
	known |= gpus_named(&domain->buses);
	GPU_EACH(entry, grant->devices & ~known) {
		local_name(device_bit(entry), name, sizeof name);
		strv_push(&add_domain(run, name)->buses, gpu_bus(entry));
	}
	return domains_of_gpus(grant->devices);
}

domain_set domains_of(struct slot_context *context)
{
	if (!context->domains && context->grant->devices)
		context->domains = enter_gpus(context->run, context->grant);
	else if (!context->domains && context->grant->is_remote && context->host)
		context->domains = enter_host(context->run, context->host);
	return context->domains;
}

struct known_domain *domains_known(struct run *run, size_t *count)
{
	struct known_domain *known = NULL;

	*count = 0;
	DOMAIN_EACH(domain, run)
	*ARRAY_PUSH(known, *count) = (struct known_domain){ .set = set_of(run, domain), .evidence = &domain->evidence };
	return known;
}

static void fence(struct run *run, struct failure_domain *domain, long attempt)
{
	static const char problem[] = "it passes its check, but tests that fail on it keep passing elsewhere";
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

void domains_fence(struct run *run, domain_set faulty, long attempt)
{
	DOMAIN_EACH(domain, run)
	if (domains_common(set_of(run, domain), faulty))
		fence(run, domain, attempt);
}

bool domains_must_be_left(struct slot_context *context)
{
	domain_set own = domains_of(context);

	DOMAIN_EACH(domain, context->run)
	if (domain->must_be_left && domains_common(set_of(context->run, domain), own))
		return true;
	return false;
}

struct domain_names domain_names_of(const struct run *run)
{
	struct domain_names names = { 0 };

	DOMAIN_EACH(domain, run)
	*ARRAY_PUSH(names.items, names.count) = (struct domain_name){ .name = xstrdup(domain->name),
								      .set = set_of(run, domain),
								      .forgiven_up_to = domain->forgiven_up_to };
	return names;
}

void domain_names_drop(struct domain_names *names)
{
	ARRAY_EACH(domain, names->items, names->count)
		free(domain->name);
	free(names->items);
	*names = (struct domain_names){ 0 };
}

static domain_set find_named(const struct domain_names *names, const char *name)
{
	ARRAY_EACH(domain, names->items, names->count)
		if (str_equal(domain->name, name))
			return domain->set;
	return 0;
}

/* A slot is named after its allocation and its number, as in "gpu0+1.0" or "slurm3.0". */
static domain_set find_of_slot(const struct domain_names *names, const char *slot, const char *host)
{
	if (!str_starts(slot, "gpu"))
		return str_starts(slot, "slurm") ? find_named(names, host) : 0;
	SCOPED(str) char *allocation = xstrndup(slot, strcspn(slot, "."));
	domain_set set = find_named(names, allocation);

	PIECE_EACH(index, allocation + strlen("gpu"), "+") {
		SCOPED(str) char *name = xasprintf("gpu%s", index);

		set |= find_named(names, name);
	}
	return domains_of_gpus(set);
}

void domain_names_replay(const struct domain_names *names, struct ledger *ledger, struct retry_policy policy,
			 const struct past_attempt *attempt)
{
	domain_set set = find_of_slot(names, attempt->slot, attempt->host);
	bool is_forgiven = false;

	ARRAY_EACH(domain, names->items, names->count)
		is_forgiven |= domains_common(domain->set, set) && attempt->id <= domain->forgiven_up_to;
	ledger_restore(ledger, policy, attempt->judged, attempt->id, set, is_forgiven);
}

/* A suspect moves from GPU to GPU. A fault left on an earlier one would make the next culprit harder to convict. */
void domains_explain_faults(struct run *run, long node, int count, device_set last)
{
	SCOPED(json) cJSON *attempts = store_attempts(loop.store, run->scope, node);
	SCOPED(domain_names) struct domain_names names = domain_names_of(run);

	JSON_EACH(attempt, attempts) {
		device_set broken = domains_gpus(find_of_slot(&names, json_str(attempt, "slot"), NULL));

		if (broken && count > 0 && cause_parse(json_str(attempt, "cause")) == CAUSE_GPU_FAULT) {
			hive_explain_faults(broken, 1);
			count--;
		}
	}
	if (count > 0)
		hive_explain_faults(last, count);
}
