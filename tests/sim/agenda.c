#include "tests/sim/agenda.h"

#include <math.h>

struct entry {
	double due;
	long serial;
	struct alarm *alarm;
	action *act;
	void *owner;
};

static double now, suspended;
static struct entry *heap; /* A binary heap with the earliest entry first. */
static size_t count, capacity;
static long last_serial;

double mono_now(void)
{
	return now;
}

double wall_now(void)
{
	return FIRST_MIDNIGHT + suspended + now;
}

void clock_spend(double seconds)
{
	now += seconds;
}

void clock_suspend(double seconds)
{
	suspended += seconds;
}

static bool is_before(const struct entry *a, const struct entry *b)
{
	return a->due != b->due ? a->due < b->due : a->serial < b->serial;
}

static void push(struct entry entry)
{
	size_t at = count++;

	if (count > capacity) {
		capacity = 2 * count;
		heap = xrealloc(heap, capacity * sizeof *heap);
	}
	for (; at && is_before(&entry, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = entry;
}

static struct entry pop(void)
{
	struct entry first = heap[0], last = heap[--count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && is_before(&heap[child + 1], &heap[child]))
			child++;
		if (!is_before(&heap[child], &last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return first;
}

void agenda_add(double delay, action *act, void *owner)
{
	push((struct entry){ .due = now + delay, .serial = ++last_serial, .alarm = NULL, .act = act, .owner = owner });
}

void alarm_set(struct alarm *alarm, double delay, action *act, void *owner)
{
	alarm->serial = ++last_serial;
	push((struct entry){ .due = now + delay, .serial = alarm->serial, .alarm = alarm, .act = act, .owner = owner });
}

void alarm_cancel(struct alarm *alarm)
{
	alarm->serial = 0;
}

bool agenda_step(double deadline)
{
	while (count && heap[0].due <= deadline) {
		struct entry entry = pop();

		if (entry.alarm && entry.alarm->serial != entry.serial)
			continue;
		if (entry.alarm)
			alarm_cancel(entry.alarm);
		now = fmax(now, entry.due);
		entry.act(entry.owner);
		return true;
	}
	now = fmax(now, deadline);
	return false;
}

void *seed_alloc(size_t size)
{
	/* The blocks stay reachable from this list, so that LeakSanitizer reports only the daemon's leaks. */
	static void **blocks;
	static size_t block_count;
	void *block = xcalloc(1, size);

	*ARRAY_PUSH(blocks, block_count) = block;
	return block;
}
