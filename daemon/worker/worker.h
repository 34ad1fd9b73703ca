/*
 * worker.h - `campaignd worker`: starts and times the processes of one slot.
 *
 * It needs nothing but its stdio, so it also runs under srun. docs/protocol.md lists the messages.
 */
#pragma once

#include "daemon/gpu/kernlog.h"
#include "daemon/worker/env_watch.h"
#include "daemon/worker/recent.h"
#include "daemon/worker/scratch.h"
#include "proto/link.h"
#include "proto/message.h"
#include "proto/order.h"

struct worker {
	uv_loop_t *loop;
	struct link *daemon; /* NULL once the worker is leaving */
	struct order *first_order;
	const struct setup *setup; /* from that order */
	struct strv env, secrets;
	struct scratch scratch;
	struct doubts doubts;
	struct kernlog kernlog;
	struct buf kernel_lines; /* since the last attempt was reported */
	struct test_process *processes;
	struct recent recent;
	int plugin_fd, catcher_fd;
};

void worker_send(struct worker *worker, const struct message *message);

/* Reads the kernel log, and tells the daemon of any GPU fault in it. */
void worker_read_kernlog(struct worker *worker);

/* Tells the daemon if this output shows a GPU fault. */
void worker_scan_output(struct worker *worker, const char *output, bool test_failed);

int worker_main(void);
