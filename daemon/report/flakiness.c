#include "daemon/report/flakiness.h"

#include <string.h>

#include "common/text.h"
#include "daemon/report/groups.h"
#include "daemon/store/digest.h"

enum {
	PASSED = 1,
	FAILED = 2,
	MIXED = PASSED | FAILED,
	MIXED_ON_A_HOST = 4,
	SEVERAL_HOSTS = 8,
	OF_ONE_HOST = 16,
	MOST_SETTINGS = 64
};

/* A map by hash, with open addressing. Its size is a power of two. */
struct table {
	struct cell {
		uint64_t key;
		uint32_t flags, value;
	} * cells;
	size_t size, count;
};

static struct cell *cell_for(const struct table *table, uint64_t key)
{
	size_t at = (key * 0x9e3779b97f4a7c15) >> 32;

	while (table->cells[at &= table->size - 1].key && table->cells[at].key != key)
		at++;
	return &table->cells[at];
}

static struct cell *table_at(struct table *table, uint64_t key)
{
	if (2 * table->count >= table->size) {
		size_t size = table->size ? 2 * table->size : 64;
		struct table larger = { xcalloc(size, sizeof *table->cells), size, table->count };

		for (size_t i = 0; i < table->size; i++)
			if (table->cells[i].key)
				*cell_for(&larger, table->cells[i].key) = table->cells[i];
		free(table->cells);
		*table = larger;
	}
	struct cell *cell = cell_for(table, key);

	table->count += !cell->key;
	cell->key = key;
	return cell;
}

#define ENTRY_EACH(entry, part)                                                                                        \
	for (const struct digest_entry *entry = (const void *)(part)->entries.data,                                    \
				       *entry##_end = (entry) + (part)->entries.len / sizeof *(entry);                 \
	     (entry) < entry##_end; (entry)++)

static void note_outcomes(struct table *seen, const struct digest_part *part)
{
	uint64_t host = part->host ? digest_hash(part->host) | 1 : 0;

	ENTRY_EACH(entry, part)
	{
		uint32_t flags = (entry->passes ? PASSED : 0) | (entry->failures ? FAILED : 0);

		/* Imported hosts may differ in anything, so a pass on one says nothing of a failure on another. */
		if (host && ((table_at(seen, entry->name + host)->flags |= flags | OF_ONE_HOST) & MIXED) == MIXED)
			flags |= MIXED_ON_A_HOST;
		struct cell *cell = table_at(seen, entry->name);

		cell->flags |= flags | (host && cell->value && cell->value != (uint32_t)host ? SEVERAL_HOSTS : 0);
		cell->value = host ? (uint32_t)host : cell->value;
	}
}

/* Empties `seen`. Returns whether any node was. */
static bool take_mixed(struct table *seen, uint64_t code, struct table *mixed)
{
	size_t before = mixed->count;

	for (struct cell *cell = seen->cells; cell < seen->cells + seen->size; cell++) {
		if (cell->flags == MIXED || cell->flags & MIXED_ON_A_HOST)
			table_at(mixed, cell->key + code);
		*cell = (struct cell){ 0 };
	}
	seen->count = 0;
	return mixed->count > before;
}

/* Fills `mixed` by node and code, and yields the runs of the codes that have any. */
static cJSON *find_mixed(struct store *store, struct table *mixed)
{
	SCOPED(json) cJSON *runs = store_runs_with_code(store);
	cJSON *telling = cJSON_CreateArray();
	const cJSON *first_of_code = json_first(runs);
	struct table seen = { 0 };

	for (const cJSON *run = json_first(runs); run && !store_is_abandoned(store); run = run->next) {
		SCOPED(digest_parts) struct digest_parts parts = { 0 };

		store_digest_of(store, run, &parts);
		for (size_t i = 0; i < parts.count; i++)
			note_outcomes(&seen, &parts.items[i]);
		if (str_equal(json_str(run, "code"), json_str(run->next, "code")))
			continue;
		for (bool any = take_mixed(&seen, digest_hash(json_str(run, "code")), mixed);
		     first_of_code != run->next; first_of_code = first_of_code->next)
			if (any)
				cJSON_AddItemToArray(telling, json_copy(first_of_code));
	}
	free(seen.cells);
	return telling;
}

struct summing {
	struct flaky_list *list;
	struct table mixed, places; /* a node's place in the list, from 1 */
	struct progress {
		long campaign;
		double failed_at;
	} * progress;
};

static uint64_t bit_of_setting(struct strv *settings, const char *setting)
{
	if (!strv_contains(settings, setting) && settings->count < MOST_SETTINGS)
		strv_push(settings, setting);
	int index = str_index((const char *const *)settings->items, settings->count, setting);

	return index < 0 ? 0 : 1ULL << index;
}

static void add_up(struct summing *summing, const cJSON *run, const struct digest_part *part)
{
	struct flaky_list *list = summing->list;
	uint64_t code = digest_hash(json_str(run, "code")),
		 setting = bit_of_setting(&list->settings, json_str(run, "setting"));
	long campaign = json_int(run, "campaign", 0), number = json_int(run, "number", 0);

	ENTRY_EACH(entry, part)
	{
		if (!cell_for(&summing->mixed, entry->name + code)->key)
			continue;
		struct cell *place = table_at(&summing->places, entry->name);

		if (!place->value) {
			summing->progress = array_grow(summing->progress, list->count, sizeof *summing->progress);
			ARRAY_PUSH(list->nodes, list->count)->node = entry->node;
			place->value = (uint32_t)list->count;
		}
		struct flaky_node *node = &list->nodes[place->value - 1];
		struct progress *progress = &summing->progress[place->value - 1];

		node->passes += entry->passes;
		node->failures += entry->failures;
		node->settings |= setting;
		node->campaigns += progress->campaign != campaign;
		progress->campaign = campaign;
		if (entry->failures && part->latest > progress->failed_at) {
			progress->failed_at = part->latest;
			node->node = entry->node;
			node->run = (int)number;
		}
	}
}

static int by_failures(const void *a, const void *b)
{
	const struct flaky_node *left = a, *right = b;

	return left->failures != right->failures ? (left->failures < right->failures ? 1 : -1)
						 : strcmp(left->nodeid, right->nodeid);
}

void flaky_list_find(struct store *store, struct flaky_list *list)
{
	struct summing summing = { list };
	SCOPED(json) cJSON *runs = find_mixed(store, &summing.mixed);

	json_sort_by(runs, "campaign");
	for (const cJSON *run = json_first(runs); run && !store_is_abandoned(store); run = run->next) {
		SCOPED(digest_parts) struct digest_parts parts = { 0 };

		store_digest_of(store, run, &parts);
		for (size_t i = 0; i < parts.count; i++)
			add_up(&summing, run, &parts.items[i]);
	}
	for (size_t i = 0; i < list->count; i++)
		list->nodes[i].nodeid = store_nodeid(store, list->nodes[i].node);
	if (list->count)
		qsort(list->nodes, list->count, sizeof *list->nodes, by_failures);
	free(summing.mixed.cells);
	free(summing.places.cells);
	free(summing.progress);
}

void flaky_list_drop(struct flaky_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->nodes[i].nodeid);
	free(list->nodes);
	strv_drop(&list->settings);
}
