/* location.c - names the code that a process is in, and picks the process of a tree that best explains a hang. */
#include "common/regex.h"
#include "daemon/stacks/stacks.h"

enum depth_of_wait { WAITS_AS_HELPER, WAITS_ELSEWHERE, WAITS_IN_LIBRARY, WAITS_IN_KERNEL };

/* A stripped library names only its exported functions, so the nearest caller that has a name is used. */
static char *describe_library_frame(const struct stack *stack, size_t first)
{
	const struct frame *frames = stack->frames.items;

	for (size_t i = first; i < stack->frames.count && str_equal(frames[i].file, frames[first].file); i++)
		if (frames[i].function && frames[i].origin == FRAME_LIBRARY)
			return xasprintf("%s (%s)", frames[i].function, frames[i].file);
	return xasprintf("+0x%lx (%s)", frames[first].offset, frames[first].file);
}

/* The search stops at Python code, since a library further out has merely called that code. */
static char *library_location(const struct stack *stack, bool may_pass_interpreter)
{
	for (size_t i = 0; stack && i < stack->frames.count; i++) {
		const struct frame *frame = &stack->frames.items[i];

		if (frame->origin == FRAME_LIBRARY)
			return describe_library_frame(stack, i);
		if (frame->origin == FRAME_INTERPRETER &&
		    (!may_pass_interpreter || str_starts(frame->function, "_PyEval_Eval")))
			break;
	}
	return NULL;
}

char *location_of_crash(const struct stacks *crash)
{
	return crash->processes.count ? library_location(crash->processes.items->native.items, true) : NULL;
}

static bool runs_python(const struct stack *stack)
{
	ARRAY_EACH(frame, stack->frames.items, stack->frames.count)
		if (frame->origin == FRAME_INTERPRETER)
			return true;
	return false;
}

static const char *wait_channel_of(const struct process_stacks *process)
{
	ARRAY_EACH(stack, process->native.items, process->native.count)
		if (stack->wait_channel)
			return stack->wait_channel;
	return NULL;
}

/* Whether the innermost frames of the main thread, as lines of "FILE:FUNCTION", match. */
static bool python_is_in(const struct process_stacks *process, const char *pattern)
{
	const struct stack *stack = stack_of_main_thread(&process->python);
	SCOPED(regex) struct regex *regex = regex_of(pattern);
	SCOPED(buf) struct buf lines = { 0 };

	for (size_t i = 0; stack && i < stack->frames.count && i < 6; i++)
		buf_printf(&lines, "%s:%s\n", stack->frames.items[i].file, stack->frames.items[i].function);
	return regex_search(regex, lines.data);
}

/* Libraries have threads that always wait, so other threads count only if the main one is waiting for a thread. */
static char *library_location_of_process(const struct process_stacks *process)
{
	char *location = library_location(stack_of_main_thread(&process->native), false);
	bool waits_for_thread = !location && python_is_in(process, "^.*/threading\\.py:");

	for (size_t i = 0; waits_for_thread && !location && i < process->native.count; i++)
		if (runs_python(&process->native.items[i]))
			location = library_location(&process->native.items[i], false);
	return location;
}

char *location_of_process(const struct process_stacks *process)
{
	const struct stack *python = stack_of_main_thread(&process->python);

	if (wait_channel_of(process))
		return xasprintf("%s (kernel)", wait_channel_of(process));
	char *location = library_location_of_process(process);

	if (location)
		return location;
	if (!python)
		return xasprintf("the program %s", process->name);
	return xasprintf("%s (%s)", python->frames.items->function, basename(python->frames.items->file));
}

bool process_is_idle(const struct process_stacks *process)
{
	return str_starts(process->name, "torch_shm_manag") ||
	       python_is_in(
		       process,
		       "/multiprocessing/(?:resource_tracker|forkserver)\\.py:main\\n(?!.*_serve_one)|"
		       "/queues\\.py:get\\n.*:(?:_process_worker|worker|_worker_loop)\\n|/subproc_pool\\.py:_recv_msg");
}

bool process_waits_for_ranks(const struct process_stacks *process)
{
	SCOPED(str) char *library = library_location_of_process(process);

	return (library && regex_occurs("(?i)c10d::|gloo|[nr]ccl", library)) ||
	       python_is_in(process,
			    "/torch/distributed/(?:distributed_c10d|rendezvous|_functional_collectives)\\.py:");
}

static enum depth_of_wait depth_of_wait(const struct process_stacks *process)
{
	SCOPED(str) char *library = library_location_of_process(process);

	if (wait_channel_of(process))
		return WAITS_IN_KERNEL;
	if (process->depth && process_is_idle(process))
		return WAITS_AS_HELPER;
	return library ? WAITS_IN_LIBRARY : WAITS_ELSEWHERE;
}

/* Ties are broken by the name of the location, so that it does not matter which rank started first. */
static bool is_deeper(const struct process_stacks *process, const struct process_stacks *other)
{
	enum depth_of_wait own = depth_of_wait(process), others = depth_of_wait(other);

	if (own != others)
		return own > others;
	if (process->depth != other->depth)
		return process->depth > other->depth;
	SCOPED(str) char *location = location_of_process(process);
	SCOPED(str) char *other_location = location_of_process(other);

	return strcmp(location, other_location) < 0;
}

const struct process_stacks *deepest_waiting(const struct stacks *stacks)
{
	const struct process_stacks *deepest = NULL;

	ARRAY_EACH(process, stacks->processes.items, stacks->processes.count)
		if (!deepest || is_deeper(process, deepest))
			deepest = process;
	return deepest;
}

static bool passes_through(const struct process_stacks *process, const char *location)
{
	const struct stack *stack = stack_of_main_thread(&process->native);

	for (size_t i = 0; stack && i < stack->frames.count; i++)
		if (stack->frames.items[i].function && str_starts(location, stack->frames.items[i].function))
			return true;
	return false;
}

/* A spinning loop may be sampled inside something that it calls, such as a clock. That is not a move. */
static bool is_elsewhere(const struct process_stacks *before, const struct process_stacks *after)
{
	SCOPED(str) char *then = location_of_process(before);
	SCOPED(str) char *now = location_of_process(after);

	return !str_equal(then, now) && !passes_through(before, now) && !passes_through(after, then);
}

bool process_has_moved(const struct process_stacks *before, const struct process_stacks *after, bool is_busy)
{
	const struct stack *then = stack_of_main_thread(&before->python), *now = stack_of_main_thread(&after->python);

	if (then && now && !is_busy)
		return then->frames.count != now->frames.count ||
		       !str_equal(then->frames.items->function, now->frames.items->function);
	return (then && now && !stacks_are_alike(then, now)) || is_elsewhere(before, after);
}
