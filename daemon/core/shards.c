#include "daemon/core/shards.h"

enum { UNPLACED = -1, EVENING_ROUNDS = 3, MOST_COMPARISONS = 10000000 };

/* What an attempt keeps whole. */
enum unit { UNIT_FILE, UNIT_CLASS, UNIT_ITEM };

/*
 * An attempt first packs the large units, each wherever there is most room. It then fills the shards up with the rest,
 * file by file, which cuts at most one file for each shard. The more it packs, the more even the shards can be, and
 * the more files are scattered.
 */
static const struct attempt_plan {
	enum unit unit;
	int large_above; /* In percent of a shard's share. */
} ATTEMPTS[] = {
	{ UNIT_FILE, 0 },  { UNIT_CLASS, 100 }, { UNIT_CLASS, 12 }, { UNIT_ITEM, 100 }, { UNIT_ITEM, 50 },
	{ UNIT_ITEM, 25 }, { UNIT_ITEM, 12 },   { UNIT_ITEM, 6 },   { UNIT_ITEM, 3 },   { UNIT_ITEM, 0 },
};

/* The items from `first` up to `end`, of the file that begins at the item `file`. */
struct part {
	size_t first, end, file;
	long cost;
	int shard;
};

struct parts {
	struct part *items;
	size_t count;
};

struct division {
	const struct shard_item *items;
	size_t count;
	int shards, tolerance;
	int *shard_of; /* For each item. */

	/* For each shard. `last_file` is the first item of the latest file that it has paid for, plus one. */
	long *loads;
	size_t *last_file;
	bool *is_full; /* It is to get no more. Those that are not full are open. */

	long comparisons; /* How many exchanges this attempt has weighed. Counting them bounds its time. */
};

struct spread {
	long shortest, longest;
};

static long percent_of(long amount, int percent)
{
	return amount / 100 * percent + amount % 100 * percent / 100;
}

static void open_all(struct division *division)
{
	memset(division->is_full, 0, (size_t)division->shards * sizeof *division->is_full);
}

static struct spread spread_of_open(const struct division *division)
{
	const long *loads = division->loads;
	struct spread spread = { .shortest = LONG_MAX };

	for (int shard = 0; shard < division->shards; shard++) {
		if (division->is_full[shard])
			continue;
		spread.shortest = loads[shard] < spread.shortest ? loads[shard] : spread.shortest;
		spread.longest = loads[shard] > spread.longest ? loads[shard] : spread.longest;
	}
	return spread;
}

static bool is_within(struct spread spread, int percent)
{
	return spread.longest - spread.shortest <= percent_of(spread.shortest, percent);
}

static int lightest_open(const struct division *division)
{
	int lightest = UNPLACED;

	for (int shard = 0; shard < division->shards; shard++)
		if (!division->is_full[shard] &&
		    (lightest == UNPLACED || division->loads[shard] < division->loads[lightest]))
			lightest = shard;
	return lightest;
}

static void place(struct division *division, const struct part *part, int shard)
{
	for (size_t i = part->first; i < part->end; i++)
		division->shard_of[i] = shard;
}

/* Sets the loads from the items that are placed, with a process for each file that a shard has any of. */
static void weigh(struct division *division)
{
	memset(division->loads, 0, (size_t)division->shards * sizeof *division->loads);
	memset(division->last_file, 0, (size_t)division->shards * sizeof *division->last_file);
	for (size_t i = 0, file = 0; i < division->count; i++) {
		const struct shard_item *item = &division->items[i];
		int shard = division->shard_of[i];

		file = item->starts_file ? i : file;
		if (shard == UNPLACED)
			continue;
		division->loads[shard] +=
			item->cost + (division->last_file[shard] == file + 1 ? 0 : item->process_cost);
		division->last_file[shard] = file + 1;
	}
}

static int by_falling_cost(const void *a, const void *b)
{
	const struct part *left = a, *right = b;

	return left->cost != right->cost ? COMPARE(right->cost, left->cost) : COMPARE(left->first, right->first);
}

/* `given` goes to the other shard, and `taken`, unless it is NULL, comes back from there. */
struct exchange {
	struct part *given, *taken;
	int other;
	long gain; /* By how much the longer of the two shards gets shorter. */
};

static void consider(const struct division *division, struct exchange exchange, struct exchange *best)
{
	long moved = exchange.given->cost - (exchange.taken ? exchange.taken->cost : 0);
	long gap = division->loads[exchange.given->shard] - division->loads[exchange.other];

	exchange.gain = moved < gap - moved ? moved : gap - moved;
	if (exchange.gain > best->gain)
		*best = exchange;
}

/* Only exchanges with the longest or the shortest shard are tried, since those two make the spread. */
static struct exchange best_exchange(struct division *division, const struct parts *parts)
{
	struct spread spread = spread_of_open(division);
	int lightest = lightest_open(division);
	struct exchange best = { 0 };

	ARRAY_EACH(part, parts->items, parts->count) {
		long load = division->loads[part->shard];

		consider(division, (struct exchange){ .given = part, .other = lightest }, &best);
		if ((load != spread.longest && part->shard != lightest) || division->comparisons > MOST_COMPARISONS)
			continue;
		division->comparisons += (long)parts->count;
		ARRAY_EACH(other, parts->items, parts->count) {
			struct part *given = load == spread.longest ? part : other,
				    *taken = given == part ? other : part;

			consider(division, (struct exchange){ .given = given, .taken = taken, .other = taken->shard },
				 &best);
		}
	}
	return best;
}

static void move(struct division *division, struct part *part, int shard)
{
	if (part->shard != UNPLACED)
		division->loads[part->shard] -= part->cost;
	division->loads[shard] += part->cost;
	part->shard = shard;
}

/* Evens out the open shards, by moving and swapping parts that they have. */
static void even_out(struct division *division, struct parts *parts)
{
	while (division->comparisons <= MOST_COMPARISONS && !is_within(spread_of_open(division), 1)) {
		struct exchange exchange = best_exchange(division, parts);

		if (!exchange.given)
			break;
		if (exchange.taken)
			move(division, exchange.taken, exchange.given->shard);
		move(division, exchange.given, exchange.other);
	}
	ARRAY_EACH(part, parts->items, parts->count)
		place(division, part, part->shard);
}

/* The longest part goes first, each to the shortest shard. */
static void pack(struct division *division, struct parts *parts)
{
	ARRAY_SORT(parts->items, parts->count, by_falling_cost);
	ARRAY_EACH(part, parts->items, parts->count)
		move(division, part, lightest_open(division));
	even_out(division, parts);
}

/* The shards that share a file can exchange its items without starting another process. */
static void even_out_cut_files(struct division *division)
{
	for (size_t at = 0; at < division->count;) {
		struct parts parts = { 0 };

		memset(division->is_full, true, (size_t)division->shards * sizeof *division->is_full);
		do {
			*ARRAY_PUSH(parts.items, parts.count) = (struct part){ .first = at,
									       .end = at + 1,
									       .cost = division->items[at].cost,
									       .shard = division->shard_of[at] };
			division->is_full[division->shard_of[at++]] = false;
		} while (at < division->count && !division->items[at].starts_file);
		even_out(division, &parts);
		free(parts.items);
	}
}

static struct spread assess(struct division *division)
{
	weigh(division);
	open_all(division);
	return spread_of_open(division);
}

/*
 * The load that the open shards will have once `left` is spread over them, if a file must be cut wherever one of them
 * is full. Those that have reached it are marked as full. *open gets the number of the others.
 */
static long level_of(struct division *division, long left, long process_cost, int *open)
{
	int lightest = lightest_open(division);

	for (;;) {
		long sum = left + division->loads[lightest];
		bool has_closed = false;

		*open = 1;
		for (int shard = 0; shard < division->shards; shard++) {
			if (shard != lightest && !division->is_full[shard]) {
				sum += division->loads[shard] + process_cost;
				++*open;
			}
		}
		for (int shard = 0; shard < division->shards; shard++)
			if (shard != lightest && !division->is_full[shard] && division->loads[shard] >= sum / *open)
				has_closed = division->is_full[shard] = true;
		if (!has_closed)
			return sum / *open;
	}
}

/* Notes in `last_file` which shards have a part of the file already. */
static void find_holders(struct division *division, size_t file)
{
	for (size_t i = file; i < division->count && (i == file || !division->items[i].starts_file); i++)
		if (division->shard_of[i] != UNPLACED)
			division->last_file[division->shard_of[i]] = file + 1;
}

/* Places what is left of one file. `rest` gives its range in `small`, and `left` is the cost of all such rests. */
static void fill_with(struct division *division, const struct parts *small, struct part rest, long left)
{
	long process_cost = division->items[rest.file].process_cost;

	find_holders(division, rest.file);
	while (rest.first < rest.end) {
		int shard = lightest_open(division), open;
		long level = level_of(division, left, process_cost, &open), taken = 0;

		division->loads[shard] += division->last_file[shard] == rest.file + 1 ? 0 : process_cost;
		long room = level - division->loads[shard];
		bool fits = open == 1 || rest.cost <= room + percent_of(level, division->tolerance) / 3;

		do {
			taken += small->items[rest.first].cost;
			place(division, &small->items[rest.first++], shard);
		} while (rest.first < rest.end && (fits || taken + small->items[rest.first].cost / 2 <= room));
		division->loads[shard] += taken;
		division->is_full[shard] = !fits;
		rest.cost -= taken;
		left -= taken;
	}
}

static void fill(struct division *division, const struct parts *small)
{
	SCOPED(mem) struct part *rests = NULL;
	size_t count = 0;
	long left = 0;

	for (size_t i = 0; i < small->count; i++) {
		const struct part *part = &small->items[i];

		if (!count || rests[count - 1].file != part->file) {
			*ARRAY_PUSH(rests, count) = (struct part){ .first = i, .file = part->file };
			left += division->items[part->file].process_cost;
		}
		rests[count - 1].end = i + 1;
		rests[count - 1].cost += part->cost;
		left += part->cost;
	}
	ARRAY_SORT(rests, count, by_falling_cost);
	ARRAY_EACH(rest, rests, count) {
		fill_with(division, small, *rest, left);
		left -= rest->cost + division->items[rest->file].process_cost;
	}
}

static bool starts_unit(const struct shard_item *item, enum unit unit)
{
	return item->starts_file || unit == UNIT_ITEM || (unit == UNIT_CLASS && item->starts_class);
}

static struct spread attempt(struct division *division, struct attempt_plan plan, long share)
{
	struct parts large = { 0 }, small = { 0 };

	for (size_t at = 0, file = 0; at < division->count;) {
		file = division->items[at].starts_file ? at : file;
		struct part part = { .first = at, .file = file, .shard = UNPLACED };

		part.cost = plan.unit == UNIT_FILE ? division->items[at].process_cost : 0;
		do
			part.cost += division->items[at++].cost;
		while (at < division->count && !starts_unit(&division->items[at], plan.unit));
		part.end = at;
		place(division, &part, UNPLACED);
		struct parts *kind = part.cost > percent_of(share, plan.large_above) ? &large : &small;

		*ARRAY_PUSH(kind->items, kind->count) = part;
	}
	division->comparisons = 0;
	weigh(division);
	pack(division, &large);
	weigh(division);
	fill(division, &small);
	free(large.items);
	free(small.items);
	for (int round = 0;
	     plan.unit == UNIT_ITEM && round < EVENING_ROUNDS && !is_within(assess(division), division->tolerance);
	     round++)
		even_out_cut_files(division);
	return assess(division);
}

/* A later attempt cuts more, so it must end clearly sooner, or be clearly more even without ending later. */
static bool is_better(struct spread spread, struct spread best)
{
	long margin = percent_of(best.longest, 1);

	return spread.longest < best.longest - margin ||
	       (spread.longest <= best.longest + margin && spread.shortest > best.shortest + margin);
}

void shards_divide(struct shard_item *items, size_t count, int shards, int tolerance, long *loads)
{
	SCOPED(mem) int *shard_of = xcalloc(count, sizeof *shard_of);
	SCOPED(mem) long *trial_loads = xcalloc((size_t)shards, sizeof *trial_loads);
	SCOPED(mem) size_t *last_file = xcalloc((size_t)shards, sizeof *last_file);
	SCOPED(mem) bool *is_full = xcalloc((size_t)shards, sizeof *is_full);
	struct division division = { .items = items,
				     .count = count,
				     .shards = shards,
				     .tolerance = tolerance,
				     .shard_of = shard_of,
				     .loads = trial_loads,
				     .last_file = last_file,
				     .is_full = is_full };
	struct spread best = { 0 };
	long total = 0, longest_item = 0;

	ARRAY_EACH(item, items, count) {
		total += item->cost + (item->starts_file ? item->process_cost : 0);
		if (item->cost + item->process_cost > longest_item)
			longest_item = item->cost + item->process_cost;
	}
	ARRAY_EACH(plan, ATTEMPTS, ARRAY_LEN(ATTEMPTS)) {
		struct spread spread = attempt(&division, *plan, total / shards);

		if (plan != ATTEMPTS && !is_better(spread, best))
			continue;
		best = spread;
		memcpy(loads, trial_loads, (size_t)shards * sizeof *loads);
		for (size_t i = 0; i < count; i++)
			items[i].shard = shard_of[i];
		/* No division ends sooner than the longest item does. */
		if (is_within(best, tolerance) || best.longest <= longest_item + percent_of(longest_item, 1))
			return;
	}
}
