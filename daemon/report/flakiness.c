#include "daemon/report/flakiness.h"

#include <string.h>

#include "common/hash.h"
#include "common/text.h"
#include "daemon/store/digest.h"

enum {
	PASSED = 1,
	FAILED = 2,
	MIXED = PASSED | FAILED,
	MIXED_ON_A_HOST = 4,
	SEVERAL_HOSTS = 8,
	OF_ONE_HOST = 16,
	MOST_SETTINGS = 64,
	MOST_KEPT_ENTRIES = 1 << 20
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
		struct table larger = { .cells = xcalloc(size, sizeof *table->cells),
					.size = size,
					.count = table->count };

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

/* To add to a name's hash. With a hash of that kind, names and hosts that differ in their last digit would collide. */
static uint64_t salt_of(const char *text)
{
	struct digest digest = sha256_of(text, strlen(text));

	digest.hex[16] = '\0';
	return strtoull(digest.hex, NULL, 16);
}

static void note_outcomes(struct table *seen, const struct digest_part *part)
{
	uint64_t host = part->host ? salt_of(part->host) | 1 : 0;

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

struct summing {
	struct flaky_list *list;
	struct table seen;    /* under the present code */
	struct table places;  /* a node's place in the list, from 1 */
	struct table counted; /* a node in a campaign that has run several codes */
	struct progress {
		long campaign;
		double failed_at;
	} * progress;
};

static bool is_mixed(const struct cell *cell)
{
	return cell->flags == MIXED || cell->flags & MIXED_ON_A_HOST;
}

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
	uint64_t setting = bit_of_setting(&list->settings, json_str(run, "setting"));
	long campaign = json_int(run, "campaign", 0), number = json_int(run, "number", 0);
	bool has_other_codes = json_bool(run, "has_other_codes");

	ENTRY_EACH(entry, part)
	{
		if (!is_mixed(cell_for(&summing->seen, entry->name)))
			continue;
		struct cell *place = table_at(&summing->places, entry->name);

		if (!place->value || !summing->progress) {
			summing->progress = array_grow(summing->progress, list->count, sizeof *summing->progress);
			ARRAY_PUSH(list->nodes, list->count)->node = entry->node;
			place->value = (uint32_t)list->count;
		}
		struct flaky_node *node = &list->nodes[place->value - 1];
		struct progress *progress = &summing->progress[place->value - 1];

		node->passes += entry->passes;
		node->failures += entry->failures;
		node->settings |= setting;
		if (progress->campaign != campaign)
			node->campaigns +=
				!has_other_codes ||
				!table_at(&summing->counted, (uint64_t)campaign << 32 | place->value)->value++;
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

/* Goes twice through the runs that have the first one's code, and returns the next. */
static const cJSON *take_code(struct store *store, struct summing *summing, const cJSON *first)
{
	SCOPED(mem) struct digest_parts *kept = NULL; /* the first few, so that they are read once */
	size_t count = 0, entries = 0, index = 0;
	const cJSON *end = first;

	for (; end && str_equal(json_str(end, "code"), json_str(first, "code")); end = end->next) {
		struct digest_parts parts = { 0 };

		store_digest_of(store, end, &parts);
		for (size_t i = 0; i < parts.count; i++) {
			note_outcomes(&summing->seen, &parts.items[i]);
			entries += parts.items[i].entries.len / sizeof(struct digest_entry);
		}
		if (entries <= MOST_KEPT_ENTRIES)
			*ARRAY_PUSH(kept, count) = parts;
		else
			digest_parts_drop(&parts);
	}
	for (const cJSON *run = first; run != end; run = run->next, index++) {
		SCOPED(digest_parts) struct digest_parts parts =
			index < count ? kept[index] : (struct digest_parts){ 0 };

		if (index >= count)
			store_digest_of(store, run, &parts);
		for (size_t i = 0; i < parts.count; i++)
			add_up(summing, run, &parts.items[i]);
	}
	if (summing->seen.count)
		memset(summing->seen.cells, 0, summing->seen.size * sizeof *summing->seen.cells);
	summing->seen.count = 0;
	return end;
}

void flaky_list_find(struct store *store, struct flaky_list *list)
{
	struct summing summing = { .list = list };
	SCOPED(json) cJSON *runs = store_runs_with_code(store);

	for (const cJSON *run = json_first(runs); run;)
		run = take_code(store, &summing, run);
	for (size_t i = 0; i < list->count; i++)
		list->nodes[i].nodeid = store_nodeid(store, list->nodes[i].node);
	if (list->count)
		qsort(list->nodes, list->count, sizeof *list->nodes, by_failures);
	free(summing.seen.cells);
	free(summing.counted.cells);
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
