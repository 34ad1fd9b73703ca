#include "daemon/worker/autopsy.h"

#include "daemon/stacks/place.h"

/* A busy process needs more samples, since a long call looks like a spin. */
enum { GAP_MS = 250, BUSY_TICKS = 3, SAMPLES_IF_IDLE = 2, SAMPLES_IF_BUSY = 6 };

static void conclude(struct autopsy *autopsy, bool has_moved)
{
	autopsy->condition = has_moved || autopsy->was_printing ? CONDITION_SLOW
			     : autopsy->is_busy                 ? CONDITION_SPINNING
								: CONDITION_STUCK;
	autopsy->done(autopsy);
}

static void on_first_sample(void *owner, struct stacks *stacks)
{
	struct autopsy *autopsy = owner;

	autopsy->stacks = *stacks;
	*stacks = (struct stacks){ 0 };
	autopsy->samples = 1;
	autopsy->focus = deepest_waiting(&autopsy->stacks);
	tree_processes(autopsy->tree, &autopsy->before);
	uv_timer_start(autopsy->timer, autopsy->on_timer, GAP_MS, 0);
}

static void on_later_sample(void *owner, struct stacks *stacks)
{
	struct autopsy *autopsy = owner;
	bool has_moved = stacks->processes.count
				 ? process_has_moved(autopsy->focus, stacks->processes.items, autopsy->is_busy)
				 : !stacks->problem;

	if (has_moved || ++autopsy->samples == (autopsy->is_busy ? SAMPLES_IF_BUSY : SAMPLES_IF_IDLE))
		conclude(autopsy, has_moved);
	else
		uv_timer_start(autopsy->timer, autopsy->on_timer, GAP_MS, 0);
}

void autopsy_begin(struct autopsy *autopsy)
{
	tree_sample(autopsy->tree, 0, on_first_sample, autopsy);
}

static long ticks_of(const struct process_list *list, pid_t pid)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].pid == pid)
			return list->items[i].cpu_ticks;
	return 0;
}

/* Ranks that spin together are one case, so the deepest that waits keeps the focus if it is busy too. */
static void find_busiest(struct autopsy *autopsy)
{
	SCOPED(process_list) struct process_list now = { 0 };
	const struct process_stacks *deepest = autopsy->focus;
	long most = BUSY_TICKS - 1;

	tree_processes(autopsy->tree, &now);
	autopsy->is_busy = proctree_cpu_ticks(&now) - proctree_cpu_ticks(&autopsy->before) >= BUSY_TICKS;
	for (size_t i = 0; i < autopsy->stacks.processes.count; i++) {
		const struct process_stacks *process = &autopsy->stacks.processes.items[i];
		long ticks = ticks_of(&now, process->pid) - ticks_of(&autopsy->before, process->pid);

		ticks *= process == deepest && ticks >= BUSY_TICKS ? 2 : 1;
		if (ticks > most) {
			most = ticks;
			autopsy->focus = process;
		}
	}
	/* Many ranks that poll add up to a few ticks. A new process's ticks are work. */
	if (most < BUSY_TICKS && now.count && autopsy->before.count &&
	    now.items[now.count - 1].pid == autopsy->before.items[autopsy->before.count - 1].pid)
		autopsy->is_busy = false;
}

void autopsy_step(struct autopsy *autopsy)
{
	if (autopsy->samples == 1)
		find_busiest(autopsy);
	if (!autopsy->focus || autopsy->was_printing)
		conclude(autopsy, false);
	else
		tree_sample(autopsy->tree, autopsy->focus->pid, on_later_sample, autopsy);
}

void autopsy_print_finding(const struct autopsy *autopsy, struct buf *out)
{
	const struct process_stacks *focus = autopsy->focus;
	const struct stack *native = focus ? stack_of_main_thread(&focus->native) : NULL;

	if (autopsy->condition == CONDITION_SLOW) {
		buf_printf(out, "Slow: it was still %s.\n",
			   autopsy->was_printing ? "printing" : "moving from place to place");
	} else if (focus && (focus->python.count || !native || !native->problem)) {
		SCOPED(str) char *place = place_of_process(focus);

		buf_printf(out, "%s in %s, in process %d.\n",
			   autopsy->condition == CONDITION_STUCK ? "Stuck" : "Spinning", place, focus->pid);
	}
}

void autopsy_drop(struct autopsy *autopsy)
{
	stacks_drop(&autopsy->stacks);
	process_list_drop(&autopsy->before);
}
