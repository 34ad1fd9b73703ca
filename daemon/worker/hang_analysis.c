#include "daemon/worker/hang_analysis.h"

#include "daemon/stacks/location.h"

/* A busy process needs more samples, since a long call looks like a spin. */
enum { GAP_MS = 250, BUSY_TICKS = 3, SAMPLES_IF_IDLE = 2, SAMPLES_IF_BUSY = 6 };

static void conclude(struct hang_analysis *hang_analysis, bool has_moved)
{
	hang_analysis->condition = has_moved || hang_analysis->was_printing ? CONDITION_SLOW
				   : hang_analysis->is_busy                 ? CONDITION_SPINNING
									    : CONDITION_STUCK;
	hang_analysis->done(hang_analysis);
}

static void on_first_sample(void *owner, struct stacks *stacks)
{
	struct hang_analysis *hang_analysis = owner;

	hang_analysis->stacks = *stacks;
	*stacks = (struct stacks){ 0 };
	hang_analysis->samples = 1;
	hang_analysis->focus = deepest_waiting(&hang_analysis->stacks);
	tree_processes(hang_analysis->tree, &hang_analysis->before);
	uv_timer_start(hang_analysis->timer, hang_analysis->on_timer, GAP_MS, 0);
}

static void on_later_sample(void *owner, struct stacks *stacks)
{
	struct hang_analysis *hang_analysis = owner;
	bool has_moved = stacks->processes.count ? process_has_moved(hang_analysis->focus, stacks->processes.items,
								     hang_analysis->is_busy)
						 : !stacks->problem;

	if (has_moved || ++hang_analysis->samples == (hang_analysis->is_busy ? SAMPLES_IF_BUSY : SAMPLES_IF_IDLE))
		conclude(hang_analysis, has_moved);
	else
		uv_timer_start(hang_analysis->timer, hang_analysis->on_timer, GAP_MS, 0);
}

void hang_analysis_begin(struct hang_analysis *hang_analysis)
{
	tree_sample(hang_analysis->tree, 0, on_first_sample, hang_analysis);
}

static long ticks_of(const struct process_list *list, pid_t pid)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].pid == pid)
			return list->items[i].cpu_ticks;
	return 0;
}

/* Ranks that spin together are one case, so the deepest that waits keeps the focus if it is busy too. */
static void find_busiest(struct hang_analysis *hang_analysis)
{
	SCOPED(process_list) struct process_list now = { 0 };
	const struct process_stacks *deepest = hang_analysis->focus;
	long most = BUSY_TICKS - 1;

	tree_processes(hang_analysis->tree, &now);
	hang_analysis->is_busy = proctree_cpu_ticks(&now) - proctree_cpu_ticks(&hang_analysis->before) >= BUSY_TICKS;
	for (size_t i = 0; i < hang_analysis->stacks.processes.count; i++) {
		const struct process_stacks *process = &hang_analysis->stacks.processes.items[i];
		long ticks = ticks_of(&now, process->pid) - ticks_of(&hang_analysis->before, process->pid);

		ticks *= process == deepest && ticks >= BUSY_TICKS ? 2 : 1;
		if (ticks > most) {
			most = ticks;
			hang_analysis->focus = process;
		}
	}
	/* Many ranks that poll add up to a few ticks. A new process's ticks are work. */
	if (most < BUSY_TICKS && now.count && hang_analysis->before.count &&
	    now.items[now.count - 1].pid == hang_analysis->before.items[hang_analysis->before.count - 1].pid)
		hang_analysis->is_busy = false;
}

void hang_analysis_step(struct hang_analysis *hang_analysis)
{
	if (hang_analysis->samples == 1)
		find_busiest(hang_analysis);
	if (!hang_analysis->focus || hang_analysis->was_printing)
		conclude(hang_analysis, false);
	else
		tree_sample(hang_analysis->tree, hang_analysis->focus->pid, on_later_sample, hang_analysis);
}

void hang_analysis_print_finding(const struct hang_analysis *hang_analysis, struct buf *out)
{
	const struct process_stacks *focus = hang_analysis->focus;
	const struct stack *native = focus ? stack_of_main_thread(&focus->native) : NULL;

	if (hang_analysis->condition == CONDITION_SLOW) {
		buf_printf(out, "Slow: it was still %s.\n",
			   hang_analysis->was_printing ? "printing" : "moving from place to place");
	} else if (focus && (focus->python.count || !native || !native->problem)) {
		SCOPED(str) char *location = location_of_process(focus);

		buf_printf(out, "%s in %s, in process %d.\n",
			   hang_analysis->condition == CONDITION_STUCK ? "Stuck" : "Spinning", location, focus->pid);
	}
}

void hang_analysis_drop(struct hang_analysis *hang_analysis)
{
	stacks_drop(&hang_analysis->stacks);
	process_list_drop(&hang_analysis->before);
}
