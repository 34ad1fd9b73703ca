#include "daemon/stacks/print.h"

#include "common/regex.h"
#include "common/text.h"

enum { MOST_NATIVE_LINES = 40, MOST_PIDS = 8 };

struct fold {
	const struct stack *stack;
	const struct process_stacks *first, *last;
	int threads, processes;
	struct buf pids;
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

static void print_fold(struct buf *out, const struct fold *fold, bool is_native)
{
	buf_printf(out, "\n%s stack of ", is_native ? "Native" : "Python");
	if (fold->stack->is_main)
		buf_puts(out, "the main thread");
	else
		buf_printf(out, "%d thread%s", fold->threads, plural(fold->threads));
	if (fold->processes == 1)
		buf_printf(out, " of process %d, %s", fold->first->pid, fold->first->name);
	else
		buf_printf(out, " of %d processes (%s%s)", fold->processes, fold->pids.data + 1,
			   fold->processes > MOST_PIDS ? " ..." : "");
	buf_puts(out, is_native ? ":\n" : " (most recent call first):\n");
	(is_native ? print_native_frames : print_python_frames)(out, fold->stack);
}

static void add_to_folds(struct fold **folds, size_t *count, const struct process_stacks *process,
			 const struct stack *stack)
{
	size_t at = 0;

	while (at < *count &&
	       !((*folds)[at].stack->is_main == stack->is_main && stacks_are_alike((*folds)[at].stack, stack)))
		at++;
	if (at == *count)
		*ARRAY_PUSH(*folds, *count) = (struct fold){ .stack = stack, .first = process };
	struct fold *fold = &(*folds)[at];

	fold->threads++;
	if (fold->last != process && ++fold->processes <= MOST_PIDS)
		buf_printf(&fold->pids, " %d", process->pid);
	fold->last = process;
}

static void print_folded(struct buf *out, const struct stacks *stacks, bool is_native, bool of_main_threads)
{
	SCOPED(mem) struct fold *folds = NULL;
	size_t count = 0;

	for (size_t i = 0; i < stacks->processes.count; i++) {
		const struct process_stacks *process = &stacks->processes.items[i];
		const struct stack_list *list = is_native ? &process->native : &process->python;

		for (size_t j = 0; j < list->count; j++)
			if (list->items[j].is_main == of_main_threads)
				add_to_folds(&folds, &count, process, &list->items[j]);
	}
	while (count--) {
		print_fold(out, &folds[count], is_native);
		buf_drop(&folds[count].pids);
	}
}

void print_native_stacks(struct buf *out, const struct stacks *stacks)
{
	if (stacks->problem)
		buf_printf(out, "\nStacks are missing: %s.\n", stacks->problem);
	print_folded(out, stacks, true, true);
	print_folded(out, stacks, true, false);
}

void print_python_stacks(struct buf *out, const struct stacks *stacks)
{
	print_folded(out, stacks, false, false);
	print_folded(out, stacks, false, true);
}

void trim_runner_frames(struct buf *text)
{
	SCOPED(regex) struct regex *runner = regex_of(
		"(?m)^  File \".*\\n\\K(?:  File \"(?:[^\"\\n]*/(?:_pytest|pluggy)/|<campaignd>|/proc/\\d+/fd/).*\\n)+");

	regex_replace(runner, text, "");
}
