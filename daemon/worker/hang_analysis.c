/* hang_analysis.c - finds out whether a process that has missed its deadline is stuck, spinning or only slow. */
#include "common/clock.h"
#include "daemon/worker/process.h"

/* A busy process needs more samples, since one long call looks like a spin at first. */
enum { GAP_MS = 250, BUSY_TICKS = 3, SAMPLES_IF_IDLE = 2, SAMPLES_IF_BUSY = 6 };

static long ticks_of(const struct process_list *list, pid_t pid)
{
	ARRAY_EACH(process, list->items, list->count)
		if (process->pid == pid)
			return process->cpu_ticks;
	return 0;
}

/* Decides whether the tree is using CPU, and moves the focus to the process that has used most. */
static void find_busiest(struct hang_analysis *analysis, const struct tree *tree)
{
	SCOPED(process_list) struct process_list now = tree_processes(tree);
	const struct process_list *before = &analysis->before;
	const struct process_stacks *deepest = analysis->focus;
	long most = BUSY_TICKS - 1;

	analysis->is_busy = proctree_cpu_ticks(&now) - proctree_cpu_ticks(before) >= BUSY_TICKS;
	ARRAY_EACH(process, analysis->stacks.processes.items, analysis->stacks.processes.count) {
		long ticks = ticks_of(&now, process->pid) - ticks_of(before, process->pid);

		/* When several ranks spin together, chance must not decide which one is named. */
		if (process == deepest && ticks >= BUSY_TICKS)
			ticks *= 2;
		if (ticks > most) {
			most = ticks;
			analysis->focus = process;
		}
	}
	/* Many idle ranks that poll add up to a few ticks. That is work only if a new process has started. */
	if (most < BUSY_TICKS && now.count && before->count &&
	    now.items[now.count - 1].pid == before->items[before->count - 1].pid)
		analysis->is_busy = false;
}

static void on_sample(void *owner, struct stacks *stacks);

static void on_gap_over(uv_timer_t *timer)
{
	struct test_process *process = timer->data;
	struct hang_analysis *analysis = &process->analysis;

	if (analysis->samples == 1)
		find_busiest(analysis, process->tree);
	if (!analysis->focus || analysis->was_printing)
		analysis->done(process);
	else
		tree_sample(process->tree, analysis->focus->pid, on_sample, process);
}

static void on_sample(void *owner, struct stacks *stacks)
{
	struct test_process *process = owner;
	struct hang_analysis *analysis = &process->analysis;

	if (++analysis->samples == 1) {
		analysis->stacks = stacks_take(stacks);
		rank_watch_label(&process->execution.ranks, &analysis->stacks);
		analysis->focus = deepest_waiting(&analysis->stacks);
		analysis->before = tree_processes(process->tree);
	} else if (stacks->processes.count) {
		analysis->has_moved = process_has_moved(analysis->focus, stacks->processes.items, analysis->is_busy);
	} else {
		analysis->has_moved = !stacks->problem; /* The process has exited, which is progress. */
	}
	if (analysis->has_moved || analysis->samples == (analysis->is_busy ? SAMPLES_IF_BUSY : SAMPLES_IF_IDLE))
		analysis->done(process);
	else
		uv_timer_start(&process->end_timer, on_gap_over, GAP_MS, 0);
}

void hang_analysis_begin(struct test_process *process, bool is_overdue, void (*done)(struct test_process *process))
{
	double limit = rank_watch_limit(&process->execution.ranks, process_limit(process));
	/* Only recent output shows progress. A test may print a line as it starts, and then hang. */
	bool was_printing = is_overdue && mono_now() - process->printed_at < fmin(limit / 4, 30);

	hang_analysis_drop(&process->analysis);
	process->analysis = (struct hang_analysis){ .was_printing = was_printing, .done = done };
	tree_sample(process->tree, 0, on_sample, process);
}

const char *hang_analysis_summary(const struct hang_analysis *analysis)
{
	if (analysis->is_busy)
		return analysis->has_moved || analysis->was_printing ? "still using CPU (slow)"
								     : "still using CPU (spinning)";
	if (analysis->was_printing)
		return "still printing (slow)";
	return analysis->has_moved ? "still moving (slow)" : "using no CPU (hung, or waiting)";
}

void hang_analysis_print_finding(const struct hang_analysis *analysis, struct buf *out)
{
	const struct process_stacks *focus = analysis->focus;
	const struct stack *native = focus ? stack_of_main_thread(&focus->native) : NULL;

	if (analysis->has_moved || analysis->was_printing) {
		buf_printf(out, "Slow: it was still %s.\n",
			   analysis->was_printing ? "printing" : "moving from place to place");
	} else if (focus && (focus->python.count || !native || !native->problem)) {
		SCOPED(str) char *location = location_of_process(focus);

		buf_printf(out, "%s in %s, in process %d.\n", analysis->is_busy ? "Spinning" : "Stuck", location,
			   focus->pid);
	}
}

void hang_analysis_drop(struct hang_analysis *analysis)
{
	stacks_drop(&analysis->stacks);
	process_list_drop(&analysis->before);
	*analysis = (struct hang_analysis){ 0 };
}
