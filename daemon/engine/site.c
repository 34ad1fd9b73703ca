#include "daemon/engine/site.h"

#include <limits.h>
#include <string.h>

#include "common/text.h"
#include "daemon/device/gpus.h"
#include "daemon/device/pool.h"
#include "daemon/engine/work.h"

short site_of(struct place *place)
{
	struct run_record *record = &place->run->record;
	const char *name = place->grant->kind == DEVICE_CLUSTER ? place->host : place->grant->name;

	if (place->site || !name || !place->unsettled)
		return place->site;
	for (size_t i = 0; i < record->sites.count; i++)
		if (str_equal(record->sites.items[i].name, name))
			return place->site = (short)(i + 1);
	ARRAY_PUSH(record->sites.items, record->sites.count)->name = xstrdup(name);
	GPU_EACH(entry, place->grant->devices)
		strv_push(&run_edit(place->run)->sites.items[record->sites.count - 1].buses, gpu_bus(entry));
	return place->site = (short)record->sites.count;
}

short site_find(const struct strv *names, const char *slot, const char *host)
{
	SCOPED(str) char *holding = xstrndup(str_or(slot, ""), strcspn(str_or(slot, ""), "."));

	return (short)(1 + str_index((const char *const *)names->items, names->count,
				     str_starts(holding, "slurm") ? host : holding));
}

static int least_of_others(const struct run_record *record, const struct site *site)
{
	int least = INT_MAX;

	ARRAY_EACH(other, record->sites.items, record->sites.count)
		if (other != site && other->evidence.passed_elsewhere < least)
			least = other->evidence.passed_elsewhere;
	return least;
}

static void distrust(struct run *run, short number, long attempt)
{
	static const char problem[] = "it passes its check, but tests that fail on it keep passing elsewhere";
	struct site *site = &run->record.sites.items[number - 1];
	struct queue *queue = &run->work->queue;
	SCOPED(str) char *message =
		xasprintf("%s is not used any more, and its failures are run again: %s", site->name, problem);
	cJSON *data = cJSON_CreateObject();

	*site = (struct site){ site->name, site->buses, .forgiven_up_to = attempt, .must_be_left = true };
	pool_fence(&run->pool, run->record.placement.kind,
		   &(struct sickness){ WRONG_RESULTS, gpus_named(&site->buses), site->name, problem });
	json_set_str(data, "device", site->name);
	json_set_str(data, "message", message);
	run_event(run, "distrust", 0, data);
	for (size_t node = 0; node < queue->node_count; node++)
		if (queue->nodes[node].piece != NO_PIECE && queue->nodes[node].ledger.site == number)
			ledger_forgive_failures(&queue->nodes[node].ledger);
}

void site_note_attempt(struct place *place, int node, struct judged judged, long attempt, bool is_first_in_process)
{
	struct run *run = place->run;
	struct ledger *ledger = &run->work->queue.nodes[node].ledger;
	short failed_at = ledger->site;

	ledger_note_site(ledger, judged, site_of(place), is_first_in_process);
	if (judged.outcome != OUTCOME_PASSED || failed_at <= 0 || run->settings.policy.repeat > 1)
		return;
	struct site *site = &run_edit(run)->sites.items[failed_at - 1];

	site_note_pass(&site->evidence, ledger, failed_at != place->site);
	if (failed_at != place->site && site_is_sick(site->evidence, least_of_others(&run->record, site)))
		distrust(run, failed_at, attempt);
}
