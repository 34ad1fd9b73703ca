/* inspect_process.c - shows the output or the stacks of a test that is still running. */
#include <string.h>
#include <unistd.h>

#include "common/text.h"
#include "daemon/stacks/print.h"
#include "daemon/worker/process.h"
#include "proto/limits.h"

struct stack_request {
	struct worker *worker;
	long number;
};

static void send_stacks(void *owner, struct stacks *stacks)
{
	SCOPED(mem) struct stack_request *request = owner;
	SCOPED(buf) struct buf text = { 0 };

	print_native_stacks(&text, stacks);
	print_python_stacks(&text, stacks);
	trim_runner_frames(&text);
	SCOPED(str) char *shown =
		bounded_text(text.len ? text.data + 1 : "", MAX_LIVE_STACKS_BYTES, &request->worker->secrets);

	worker_send(request->worker,
		    &(struct message){ .type = MESSAGE_INSPECTED, .text = shown, .inspected.number = request->number });
}

/* A cursor is "PID:POSITION". The pid is the worker's, so that a cursor from an earlier worker is ignored. */
static void send_output(struct worker *worker, const struct order *order)
{
	const struct recent *recent = &worker->recent;
	SCOPED(str) char *prefix = xasprintf("%d:", getpid());
	SCOPED(str) char *earlier = NULL;
	size_t position = recent->test_begins;

	if (str_starts(order->inspect.cursor, prefix))
		position = (size_t)fmin((double)strtoul(order->inspect.cursor + strlen(prefix), NULL, 10),
					(double)recent->end);
	if (position < recent->test_begins)
		earlier = recent_text(recent, &position, recent->test_begins, false, &worker->secrets);
	SCOPED(str) char *text = recent_text(recent, &position, recent->end, true, &worker->secrets);
	SCOPED(str) char *cursor = xasprintf("%s%zu", prefix, position);

	worker_send(worker,
		    &(struct message){
			    .type = MESSAGE_INSPECTED,
			    .text = text,
			    .inspected = { .number = order->inspect.number, .earlier = earlier, .cursor = cursor } });
}

void process_inspect(struct worker *worker, struct test_process *process, const struct order *order)
{
	if (process)
		process_drain(process);
	if (!order->inspect.stacks) {
		send_output(worker, order);
		return;
	}
	struct stack_request *request = xcalloc(1, sizeof *request);

	*request = (struct stack_request){ worker, order->inspect.number };
	if (process)
		tree_sample(process->tree, 0, send_stacks, request);
	else
		send_stacks(request, &(struct stacks){ .problem = "the process has ended" });
}
