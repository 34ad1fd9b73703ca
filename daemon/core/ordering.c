#include "daemon/core/ordering.h"

#include "common/mem.h"

/* What a test and a file cost beyond the durations that are reported, in seconds. */
static const double TEST_OVERHEAD = 0.001, FILE_OVERHEAD = 0.05;
/* The seconds of a test, if those of no test are known. */
static const double UNKNOWN_SECONDS = 1;

/* These are shares of the time that is left. */
static const double LIKELY_SHARE = 0.5; /* for the likely failures; and again for the overdue tests, if there are any */
static const double SURE_SHARE = 0.8;   /* will be reached, although durations vary and failures are retried */
static const double LONGEST_FILE = 0.5; /* A longer one is cut into blocks. */
static const double BLOCK_SHARE = 0.05; /* for one block, unless that is less than the start of a process */
static const double LONGEST_TEST = 0.95;   /* A longer one cannot be expected to finish. */
static const double HARMLESS_DELAY = 0.25; /* for a part that has overdue tests, if others are to run before those */

/* Why a block has its place. The groups run in this order. */
enum group {
	GROUP_OVERDUE, /* It has waited so long that the estimates must be wrong, or the next groups take all the time.
			*/
	GROUP_EDITED,
	GROUP_USES_CHANGE,
	GROUP_NEW,
	GROUP_LIKELY,
	GROUP_IN_TURN,
	GROUP_TOO_LONG,
};

/* A whole file, or consecutive tests of one. */
struct block {
	int file, part;
	size_t from, to; /* in `by_file` */
	enum group group;
	int open, waits;
	double seconds, chance; /* The seconds leave out the start of its first process. */
	float score;            /* It is rounded, so that blocks that are alike keep their usual order. */
	bool is_suspect;        /* There is a reason to think that it may fail. */
};

struct file {
	size_t from, to; /* in `by_file` */
	int timed;       /* how many of its tests `timed_seconds` is for */
	double timed_seconds, seconds;
	float score;
	int part; /* its latest, or -1 */
};

struct part {
	size_t end; /* of its last block, in `by_file` */
	double seconds;
	bool has_overdue, is_extra;
};

struct planner {
	const struct ordering_facts *facts;
	int *by_file; /* the indexes of the tests, sorted by file */
	struct file *files;
	struct block *blocks;
	struct part *parts;
	size_t block_count, part_count;
	struct failure_count all;
	double usual_seconds;
	double time_left; /* INFINITY if the limit has no bearing on the order */
	double budget;    /* the same for all slots together */
	double needed;    /* of the budget, for all tests */
};

static void planner_drop(struct planner *planner)
{
	free(planner->by_file);
	free(planner->files);
	free(planner->blocks);
	free(planner->parts);
}

static const struct ordering_test *test_at(const struct planner *planner, size_t at)
{
	return &planner->facts->tests[planner->by_file[at]];
}

static double start_seconds(const struct planner *planner, int file)
{
	return FILE_OVERHEAD + (planner->facts->files[file].batch_size ? planner->facts->start_cost : 0);
}

static double slots_taken(const struct planner *planner, int file)
{
	double slots = planner->facts->files[file].slots;

	return slots > 0 ? slots : 1;
}

/* A test of unknown length is taken to be like the others of its file. It bears its share of the further processes. */
static double test_seconds(const struct planner *planner, const struct ordering_test *test)
{
	const struct file *file = &planner->files[test->file];
	int batch_size = planner->facts->files[test->file].batch_size;
	double guess = file->timed ? file->timed_seconds / file->timed : planner->usual_seconds;
	bool needs_several = batch_size && file->to - file->from > (size_t)batch_size;

	if (test->is_done)
		return 0;
	return fmax(test->seconds >= 0 ? test->seconds : guess, test->record.cut_after) + TEST_OVERHEAD +
	       (needs_several ? planner->facts->start_cost / batch_size : 0);
}

static void sort_by_file(struct planner *planner)
{
	const struct ordering_facts *facts = planner->facts;
	size_t from = 0;

	ARRAY_EACH(test, facts->tests, facts->test_count)
		planner->files[test->file].to++;
	ARRAY_EACH(file, planner->files, facts->file_count) {
		size_t count = file->to;

		*file = (struct file){ .from = from, .to = from, .part = -1 };
		from += count;
	}
	for (size_t i = 0; i < facts->test_count; i++)
		planner->by_file[planner->files[facts->tests[i].file].to++] = (int)i;
}

/* Sums up the durations, and decides whether the limit has a bearing on the order. */
static void measure(struct planner *planner)
{
	const struct ordering_facts *facts = planner->facts;
	double timed = 0, timed_seconds = 0, slots = fmax(facts->slots, 1);
	bool has_waited = false;

	ARRAY_EACH(test, facts->tests, facts->test_count) {
		likelihood_count(&planner->all, &test->record);
		has_waited |= !test->is_done && test->record.waits;
		if (test->seconds < 0)
			continue;
		planner->files[test->file].timed++;
		planner->files[test->file].timed_seconds += test->seconds;
	}
	for (size_t i = 0; i < facts->file_count; i++) {
		struct file *file = &planner->files[i];

		if (!file->timed && facts->files[i].seconds > 0) {
			file->timed = (int)(file->to - file->from);
			file->timed_seconds = facts->files[i].seconds;
		}
		timed += file->timed;
		timed_seconds += file->timed_seconds;
	}
	planner->usual_seconds = timed > 0 ? timed_seconds / timed : UNKNOWN_SECONDS;
	ARRAY_EACH(test, facts->tests, facts->test_count)
		planner->files[test->file].seconds += test_seconds(planner, test);
	for (int i = 0; i < (int)facts->file_count; i++)
		if (planner->files[i].seconds > 0)
			planner->needed +=
				(planner->files[i].seconds + start_seconds(planner, i)) * slots_taken(planner, i);
	bool may_run_out = has_waited || (timed > 0 && planner->needed > SURE_SHARE * facts->time_left * slots);

	planner->time_left = may_run_out ? fmax(facts->time_left, FILE_OVERHEAD) : INFINITY;
	planner->budget = planner->time_left * slots;
}

static bool is_too_long(const struct planner *planner, const struct ordering_test *test)
{
	return fmax(test->seconds, test->record.cut_after) > LONGEST_TEST * planner->time_left;
}

/* A test may rely on those before it, so a file is cut only if it is too long, or if two runs have ended inside it. */
static bool must_be_cut(const struct planner *planner, int index)
{
	const struct file *file = &planner->files[index];
	int least_waits = INT_MAX, most_waits = 0;

	if (isinf(planner->time_left) || planner->facts->files[index].is_indivisible)
		return false;
	for (size_t at = file->from; at < file->to; at++) {
		const struct ordering_test *test = test_at(planner, at);

		if (test->is_done)
			continue;
		if (is_too_long(planner, test))
			return true;
		least_waits = test->record.waits < least_waits ? test->record.waits : least_waits;
		most_waits = test->record.waits > most_waits ? test->record.waits : most_waits;
	}
	return most_waits - least_waits >= 2 || (file->timed && file->seconds > LONGEST_FILE * planner->time_left);
}

static enum group group_of(const struct ordering_test *test)
{
	if (is_known_failure(&test->record))
		return GROUP_IN_TURN;
	if (test->relation >= RELATION_USES)
		return test->relation == RELATION_EDITED ? GROUP_EDITED : GROUP_USES_CHANGE;
	return test->record.is_known ? GROUP_IN_TURN : GROUP_NEW;
}

static bool ends_block(const struct planner *planner, const struct block *block, const struct ordering_test *test)
{
	if (test->is_done || !block->open)
		return false;
	if (is_too_long(planner, test) || block->group == GROUP_TOO_LONG)
		return is_too_long(planner, test) != (block->group == GROUP_TOO_LONG);
	return test->record.waits != block->waits ||
	       block->seconds >= fmax(BLOCK_SHARE * planner->time_left, start_seconds(planner, block->file));
}

static void add_to_block(const struct planner *planner, struct block *block, const struct ordering_test *test)
{
	enum group group = is_too_long(planner, test) ? GROUP_TOO_LONG : group_of(test);
	double chance = likelihood_of(&test->record, test->relation, &planner->all);

	block->to++;
	if (test->is_done)
		return;
	block->group = !block->open++ || group < block->group ? group : block->group;
	block->waits = test->record.waits > block->waits ? test->record.waits : block->waits;
	block->seconds += test_seconds(planner, test);
	block->chance += chance;
	block->score = (float)(block->chance / (block->seconds + start_seconds(planner, block->file)));
	block->is_suspect |= chance > 0 && (has_failed_lately(&test->record) || test->relation != RELATION_NONE);
}

static void make_blocks(struct planner *planner, int index)
{
	struct file *file = &planner->files[index];
	bool is_cut = must_be_cut(planner, index);
	struct block whole = { .file = index }, *block = NULL;

	for (size_t at = file->from; at < file->to; at++) {
		if (!block || (is_cut && ends_block(planner, block, test_at(planner, at)))) {
			block = ARRAY_PUSH(planner->blocks, planner->block_count);
			*block = (struct block){ .file = index, .from = at, .to = at, .group = GROUP_IN_TURN };
		}
		add_to_block(planner, block, test_at(planner, at));
		add_to_block(planner, &whole, test_at(planner, at));
	}
	file->score = whole.score;
}

static int by_score(const void *a, const void *b)
{
	const struct block *left = a, *right = b;

	return left->score != right->score ? COMPARE(right->score, left->score) : COMPARE(left->from, right->from);
}

static int by_wait(const void *a, const void *b)
{
	const struct block *left = a, *right = b;

	return left->waits != right->waits ? COMPARE(right->waits, left->waits) : by_score(a, b);
}

static int by_group(const void *a, const void *b)
{
	const struct block *left = a, *right = b;

	if (left->group != right->group)
		return COMPARE(left->group, right->group);
	return left->group == GROUP_OVERDUE || left->group >= GROUP_IN_TURN ? by_wait(a, b) : by_score(a, b);
}

static int by_part(const void *a, const void *b)
{
	const struct block *left = a, *right = b;

	return left->part != right->part ? COMPARE(left->part, right->part) : COMPARE(left->from, right->from);
}

/* Adds the block to what its group has `used`, if it fits. The first always does, or a long one would never be taken.
 */
static bool take_room(const struct planner *planner, const struct block *block, double *used)
{
	double cost = (block->seconds + start_seconds(planner, block->file)) * slots_taken(planner, block->file);

	if (*used > 0 && *used + cost > LIKELY_SHARE * planner->budget)
		return false;
	*used += cost;
	return true;
}

static void choose_overdue(struct planner *planner)
{
	/* This many runs get through all tests, even if the likely failures always use up their share. */
	double longest_wait = ceil(planner->needed / ((1 - LIKELY_SHARE) * planner->budget)) + 1, used = 0;

	ARRAY_SORT(planner->blocks, planner->block_count, by_wait);
	ARRAY_EACH(block, planner->blocks, planner->block_count)
		if (block->group != GROUP_TOO_LONG && block->waits >= longest_wait && take_room(planner, block, &used))
			block->group = GROUP_OVERDUE;
}

static void choose_likely(struct planner *planner)
{
	double used = 0;

	ARRAY_SORT(planner->blocks, planner->block_count, by_score);
	ARRAY_EACH(block, planner->blocks, planner->block_count)
		if (block->group == GROUP_IN_TURN &&
		    (isinf(planner->budget) || (block->is_suspect && take_room(planner, block, &used))))
			block->group = GROUP_LIKELY;
	/* Where only the wait speaks for them, the blocks of a file stay together, and in their order. */
	ARRAY_EACH(block, planner->blocks, planner->block_count)
		if (block->group == GROUP_OVERDUE || block->group >= GROUP_IN_TURN)
			block->score = planner->files[block->file].score;
}

/*
 * Whether the block may run in its file's latest part. That saves a process, and keeps the order of the file. But it
 * delays tests that were chosen before it, unless it simply follows them, and those must still be reached.
 */
static bool may_join(const struct planner *planner, const struct block *block, double used)
{
	int index = planner->files[block->file].part;

	if (index < 0)
		return false;
	const struct part *part = &planner->parts[index];
	double seconds = part->seconds + block->seconds;

	if ((size_t)index == planner->part_count - 1 && block->from >= part->end)
		return planner->facts->slots <= 1 || seconds <= SURE_SHARE * planner->time_left;
	return used + block->seconds * slots_taken(planner, block->file) <= SURE_SHARE * planner->budget &&
	       seconds <= (part->has_overdue ? HARMLESS_DELAY : SURE_SHARE) * planner->time_left;
}

static void make_parts(struct planner *planner)
{
	double used = 0;

	ARRAY_SORT(planner->blocks, planner->block_count, by_group);
	ARRAY_EACH(block, planner->blocks, planner->block_count) {
		struct file *file = &planner->files[block->file];
		double seconds = block->seconds;

		if (!may_join(planner, block, used)) {
			file->part = (int)planner->part_count;
			ARRAY_PUSH(planner->parts, planner->part_count)->is_extra = used > SURE_SHARE * planner->budget;
			seconds += block->open ? start_seconds(planner, block->file) : 0;
		}
		struct part *part = &planner->parts[file->part];

		block->part = file->part;
		part->end = block->to > part->end ? block->to : part->end;
		part->seconds += seconds;
		part->has_overdue |= block->group == GROUP_OVERDUE;
		used += seconds * slots_taken(planner, block->file);
	}
}

static struct ordering lay_out(struct planner *planner)
{
	struct ordering ordering = { .tests = xcalloc(planner->facts->test_count, sizeof *ordering.tests),
				     .parts = xcalloc(planner->part_count, sizeof *ordering.parts),
				     .part_count = planner->part_count };
	size_t count = 0;

	ARRAY_SORT(planner->blocks, planner->block_count, by_part);
	ARRAY_EACH(block, planner->blocks, planner->block_count) {
		struct ordering_part *part = &ordering.parts[block->part];

		if (!part->to)
			*part = (struct ordering_part){ .file = block->file,
							.from = count,
							.is_extra = planner->parts[block->part].is_extra };
		for (size_t at = block->from; at < block->to; at++)
			ordering.tests[count++] = planner->by_file[at];
		part->to = count;
	}
	return ordering;
}

struct ordering ordering_make(const struct ordering_facts *facts)
{
	SCOPED(planner) struct planner planner = { .facts = facts,
						   .by_file = xcalloc(facts->test_count, sizeof *planner.by_file),
						   .files = xcalloc(facts->file_count, sizeof *planner.files) };

	sort_by_file(&planner);
	measure(&planner);
	for (int file = 0; file < (int)facts->file_count; file++)
		make_blocks(&planner, file);
	if (isfinite(planner.budget))
		choose_overdue(&planner);
	choose_likely(&planner);
	make_parts(&planner);
	return lay_out(&planner);
}

void ordering_drop(struct ordering *ordering)
{
	free(ordering->tests);
	free(ordering->parts);
}
