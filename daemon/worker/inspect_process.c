#include "daemon/worker/inspect_process.h"

#include <math.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/stacks/print.h"
#include "proto/limits.h"

enum { REST_PER_LOOK = 100 };

struct asked {
	struct worker *worker;
	long number;
};

static void send_stacks(void *owner, struct stacks *stacks)
{
	SCOPED(mem) struct asked *asked = owner;
	SCOPED(buf) struct buf text = { 0 };

	print_native_stacks(&text, stacks);
	print_python_stacks(&text, stacks);
	trim_runner_frames(&text);
	SCOPED(str) char *shown =
		bounded_text(text.len ? text.data + 1 : "", MAX_LIVE_STACKS_BYTES, &asked->worker->secrets);

	worker_send(asked->worker,
		    &(struct message){ .type = MESSAGE_SEEN, .text = shown, .seen.number = asked->number });
}

/* A cursor is "PID:POSITION", so that one from an earlier worker of the slot is known as such. */
static void send_output(struct worker *worker, const struct order *order)
{
	const struct recent *recent = &worker->recent;
	SCOPED(str) char *ours = xasprintf("%d:", getpid());
	char *rest;
	size_t position = recent->node_begins;

	if (str_starts(order->look.cursor, ours) && strtol(order->look.cursor, &rest, 10))
		position = (size_t)fmin((double)strtoul(rest + 1, NULL, 10), (double)recent->end);
	SCOPED(str) char *earlier = position < recent->node_begins ? recent_text(recent, &position, recent->node_begins,
										 false, &worker->secrets)
								   : NULL;
	SCOPED(str) char *text = recent_text(recent, &position, recent->end, true, &worker->secrets);
	SCOPED(str) char *cursor = xasprintf("%s%zu", ours, position);

	worker_send(worker, &(struct message){
				    .type = MESSAGE_SEEN,
				    .text = text,
				    .seen = { .number = order->look.number, .earlier = earlier, .cursor = cursor } });
}

void inspect_answer(struct worker *worker, struct test_process *process, const struct order *order)
{
	if (process)
		process_drain(process);
	if (!order->look.stacks) {
		send_output(worker, order);
		return;
	}
	struct asked *asked = xcalloc(1, sizeof *asked);

	*asked = (struct asked){ worker, order->look.number };
	if (process)
		tree_sample(process->tree, 0, send_stacks, asked);
	else
		send_stacks(asked, &(struct stacks){ .problem = "the process has ended" });
}

void inspect_send_vitals(struct test_process *process)
{
	struct vitals *last = &process->vitals;
	SCOPED(process_list) struct process_list processes = { 0 };
	double now = mono_now();

	if (process->phase != PHASE_IN_NODE || now < fmax(last->next_at, process->node_began + 0.5))
		return;
	tree_processes(process->tree, &processes);
	long ticks = proctree_cpu_ticks(&processes);
	double cores = fmax(0, (double)(ticks - last->ticks)) / (double)sysconf(_SC_CLK_TCK) / (now - last->at);

	worker_send(process->worker,
		    &(struct message){ .type = MESSAGE_VITALS,
				       .process = process->id,
				       .timeout = process->node_limit,
				       .vitals = { last->at > process->node_began ? cores : -1,
						   now - fmax(process->printed_at, process->node_began) } });
	*last = (struct vitals){ .at = now,
				 .next_at = now + fmax(1, REST_PER_LOOK * (mono_now() - now)),
				 .ticks = ticks };
}
