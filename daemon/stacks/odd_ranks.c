#include "daemon/stacks/odd_ranks.h"

enum { MOST_ODD_PLACES = 3 };

/* These ascend with the likelihood that such a rank is what holds the others up. */
enum doing { WAITS_FOR_RANKS, HAS_FINISHED, IS_ELSEWHERE };

/* The ranks that are in one place. */
struct place {
	const struct process_stacks *process; /* one of them; NULL if they have finished */
	enum doing doing;
	int first, size;
	struct buf numbers;
};

struct places {
	struct place *items;
	size_t count;
};

static void places_drop(struct places *places)
{
	ARRAY_EACH(place, places->items, places->count)
		buf_drop(&place->numbers);
	free(places->items);
}

/* A rank has finished the test if it has exited, or if it belongs to a continuous class and waits for the next test. */
static const struct process_stacks *process_at_work(const struct stacks *stacks, int pid)
{
	ARRAY_EACH(process, stacks->processes.items, stacks->processes.count)
		if (process->pid == pid)
			return process_is_idle(process) ? NULL : process;
	return NULL;
}

/*
 * Returns the innermost Python frame of `process` that `other` does not share, or NULL. The line of the innermost frame
 * is ignored, since ranks that poll in one loop are caught on different lines of it.
 */
static const struct frame *own_frame(const struct process_stacks *process, const struct process_stacks *other)
{
	const struct stack *own = stack_of_main_thread(&process->python),
			   *others = stack_of_main_thread(&other->python);

	for (size_t i = 0; own && others && i < own->frames.count && i < others->frames.count; i++) {
		const struct frame *left = &own->frames.items[i], *right = &others->frames.items[i];

		if (!str_equal(left->function, right->function) || !str_equal(left->file, right->file) ||
		    (i && left->line != right->line))
			return left;
	}
	return NULL;
}

static bool have_same_location(const struct process_stacks *a, const struct process_stacks *b)
{
	SCOPED(str) char *left = location_of_process(a);
	SCOPED(str) char *right = location_of_process(b);

	return str_equal(left, right);
}

/* Ranks that spin in one call are caught in different native functions, so for busy ones only Python's frames count. */
static bool are_together(const struct process_stacks *a, const struct process_stacks *b, bool is_busy)
{
	if (!a || !b)
		return a == b;
	return !own_frame(a, b) && ((is_busy && a->python.count && b->python.count) || have_same_location(a, b));
}

static void add_rank(struct places *places, int number, const struct process_stacks *process, bool is_busy)
{
	size_t at = 0;

	while (at < places->count && !are_together(places->items[at].process, process, is_busy))
		at++;
	if (at == places->count) {
		enum doing doing = process && process_waits_for_ranks(process) ? WAITS_FOR_RANKS : IS_ELSEWHERE;

		*ARRAY_PUSH(places->items, places->count) =
			(struct place){ .process = process, .doing = process ? doing : HAS_FINISHED, .first = number };
	}
	struct place *place = &places->items[at];

	buf_printf(&place->numbers, "%s%d", place->size++ ? ", " : "", number);
}

/* The place of "the others" comes last. It has the most ranks, and among equals those that are least to blame. */
static int compare_places(const void *a, const void *b)
{
	const struct place *left = a, *right = b;

	if (left->size != right->size)
		return left->size - right->size;
	return left->doing != right->doing ? (int)right->doing - (int)left->doing : right->first - left->first;
}

/* Ranks in different collectives wait in one native function, so then the Python frame that differs names the place. */
static void print_place(struct buf *out, const struct place *place, const struct place *other, bool is_plural)
{
	if (!place->process) {
		buf_puts(out, is_plural ? "have finished" : "has finished");
		return;
	}
	bool is_ambiguous = other->process && have_same_location(place->process, other->process);
	const struct frame *frame = is_ambiguous ? own_frame(place->process, other->process) : NULL;
	const struct frame *others = frame ? own_frame(other->process, place->process) : NULL;
	SCOPED(str) char *location = location_of_process(place->process);

	buf_puts(out, is_plural ? "are in " : "is in ");
	if (!frame || !others)
		buf_puts(out, location);
	else if (str_equal(frame->function, others->function))
		buf_printf(out, "%s (%s:%d)", frame->function, basename(frame->file), frame->line);
	else
		buf_printf(out, "%s (%s)", frame->function, basename(frame->file));
}

static bool has_stack(const struct process_stacks *process)
{
	const struct stack *native = stack_of_main_thread(&process->native);

	return process->python.count || (native && !native->problem);
}

char *odd_ranks_describe(const struct rank *ranks, size_t count, const struct stacks *stacks,
			 struct rank_activity activity)
{
	SCOPED(places) struct places places = { 0 };
	struct buf text = { 0 };

	ARRAY_EACH(rank, ranks, count) {
		const struct process_stacks *process = process_at_work(stacks, rank->pid);

		/* If stacks are missing, a rank without one may not have finished. */
		if (process ? !has_stack(process) : stacks->problem != NULL)
			return NULL;
		add_rank(&places, rank->number, process, activity.is_busy);
	}
	if (places.count < 2)
		return NULL;
	ARRAY_SORT(places.items, places.count, compare_places);
	const struct place *others = &places.items[places.count - 1];

	if ((activity.has_moved || activity.was_printing) && others->size == 1 && others->doing == IS_ELSEWHERE)
		return NULL;
	for (const struct place *odd = places.items; odd < others && odd < places.items + MOST_ODD_PLACES; odd++) {
		buf_printf(&text, "rank%s %s ", plural(odd->size), odd->numbers.data);
		/* The place of a rank that is on the move would give each attempt another signature. */
		if (activity.has_moved && odd->doing == IS_ELSEWHERE)
			buf_puts(&text, odd->size > 1 ? "are still working" : "is still working");
		else
			print_place(&text, odd, others, odd->size > 1);
		buf_puts(&text, ", ");
	}
	buf_puts(&text, places.count > MOST_ODD_PLACES + 1 ? "some others " : "the others ");
	print_place(&text, others, places.items, true);
	return buf_take(&text);
}
