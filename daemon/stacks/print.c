#include "daemon/stacks/print.h"

#include "common/regex.h"

enum { MOST_NATIVE_LINES = 40, MOST_PIDS = 8 };

/* The threads that have the same stack. */
struct group {
	const struct stack *stack;
	const struct process_stacks *first, *last;
	int threads, processes, rank_count;
	struct buf pids, ranks;
};

static void print_native_frames(struct buf *out, const struct stack *stack)
{
	const struct frame *frame = stack->frames.items, *end = frame ? frame + stack->frames.count : NULL;

	if (stack->wait_channel)
		buf_printf(out, "  blocked in the kernel (state D), in %s\n", stack->wait_channel);
	if (stack->problem)
		buf_printf(out, "  not taken: %s\n", stack->problem);
	for (int lines = 0; frame < end && lines < MOST_NATIVE_LINES; lines++) {
		const struct frame *after = frame + 1;

		while (lines && after < end && frame->origin == FRAME_INTERPRETER && after->origin == FRAME_INTERPRETER)
			after++;
		if (after > frame + 1)
			buf_printf(out, "  %td frames of the interpreter (%s)\n", after - frame, frame->file);
		else if (frame->function)
			buf_printf(out, "  %s (%s)\n", frame->function, frame->file);
		else
			buf_printf(out, "  +0x%lx (%s)\n", frame->offset, frame->file);
		frame = after;
	}
	if (frame < end)
		buf_printf(out, "  and %td more\n", end - frame);
}

static void print_python_frames(struct buf *out, const struct stack *stack)
{
	ARRAY_EACH(frame, stack->frames.items, stack->frames.count)
		buf_printf(out, "  File \"%s\", line %d in %s\n", frame->file, frame->line, frame->function);
}

static void print_group(struct buf *out, const struct group *group, bool is_native)
{
	buf_printf(out, "\n%s stack of ", is_native ? "Native" : "Python");
	if (group->stack->is_main)
		buf_puts(out, "the main thread");
	else
		buf_printf(out, "%d thread%s", group->threads, plural(group->threads));
	if (group->rank_count == group->processes)
		buf_printf(out, " of rank%s %s (process%s%s%s)", plural(group->rank_count), group->ranks.data + 2,
			   group->processes == 1 ? "" : "es", group->pids.data,
			   group->processes > MOST_PIDS ? " ..." : "");
	else if (group->processes == 1)
		buf_printf(out, " of process %d, %s", group->first->pid, group->first->name);
	else
		buf_printf(out, " of %d processes (%s%s)", group->processes, group->pids.data + 1,
			   group->processes > MOST_PIDS ? " ..." : "");
	buf_puts(out, is_native ? ":\n" : " (most recent call first):\n");
	if (is_native)
		print_native_frames(out, group->stack);
	else
		print_python_frames(out, group->stack);
}

static void add_to_groups(struct group **groups, size_t *count, const struct process_stacks *process,
			  const struct stack *stack)
{
	size_t at = 0;

	while (at < *count &&
	       !((*groups)[at].stack->is_main == stack->is_main && stacks_are_alike((*groups)[at].stack, stack)))
		at++;
	if (at == *count)
		*ARRAY_PUSH(*groups, *count) = (struct group){ .stack = stack, .first = process };
	struct group *group = &(*groups)[at];

	group->threads++;
	if (group->last != process && ++group->processes <= MOST_PIDS)
		buf_printf(&group->pids, " %d", process->pid);
	if (group->last != process && process->is_rank) {
		group->rank_count++;
		buf_printf(&group->ranks, ", %d", process->rank);
	}
	group->last = process;
}

static void print_grouped(struct buf *out, const struct stacks *stacks, bool is_native, bool of_main_threads)
{
	SCOPED(mem) struct group *groups = NULL;
	size_t count = 0;

	ARRAY_EACH(process, stacks->processes.items, stacks->processes.count) {
		const struct stack_list *list = is_native ? &process->native : &process->python;

		ARRAY_EACH(stack, list->items, list->count)
			if (stack->is_main == of_main_threads)
				add_to_groups(&groups, &count, process, stack);
	}
	while (count--) {
		print_group(out, &groups[count], is_native);
		buf_drop(&groups[count].pids);
		buf_drop(&groups[count].ranks);
	}
}

void print_native_stacks(struct buf *out, const struct stacks *stacks)
{
	if (stacks->problem)
		buf_printf(out, "\nStacks are missing: %s.\n", stacks->problem);
	print_grouped(out, stacks, true, true);
	print_grouped(out, stacks, true, false);
}

void print_python_stacks(struct buf *out, const struct stacks *stacks)
{
	print_grouped(out, stacks, false, false);
	print_grouped(out, stacks, false, true);
}

void print_crash(struct buf *out, const struct stacks *crash, bool with_python)
{
	SCOPED(str) char *location = location_of_crash(crash);

	if (location)
		buf_printf(out, "Crashed in %s.\n", location);
	print_native_stacks(out, crash);
	if (with_python)
		print_python_stacks(out, crash);
}

void trim_runner_frames(struct buf *text)
{
	SCOPED(regex) struct regex *runner = regex_of(
		"(?m)^  File \".*\\n\\K(?:  File \"(?:[^\"\\n]*/(?:_pytest|pluggy)/|<campaignd>|/proc/\\d+/fd/).*\\n)+");

	regex_replace(runner, text, "");
}
