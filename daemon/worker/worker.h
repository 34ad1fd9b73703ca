/*
 * worker.h - `campaignd worker`, which starts and times the test processes of one slot.
 *
 * It talks to the daemon on its stdio and needs nothing else, so it also runs under srun.
 * docs/internals/worker-protocol.md lists the messages. worker_main.c has the loop that takes the daemon's orders, and
 * worker.c the other functions below.
 */
#pragma once

#include "daemon/gpu/kernlog.h"
#include "daemon/worker/capture.h"
#include "daemon/worker/env_watch.h"
#include "daemon/worker/scratch.h"
#include "proto/link.h"
#include "proto/message.h"

struct worker {
	uv_loop_t *loop;
	struct link *daemon; /* NULL once the worker is shutting down */
	struct order *setup_order;
	const struct setup *setup; /* NULL until that order has come */
	struct strv env, secrets;
	struct scratch scratch;
	struct env_watch env_watch;
	struct kernlog kernlog;
	struct buf kernel_lines; /* to add to the output of the next attempt */
	struct test_process *processes;
	struct recent recent;
	int plugin_fd, catcher_fd;
};

/* Applies the `setup` order, and tells the daemon whether tests can run on this host. */
void worker_set_up(struct worker *worker, const cJSON *order);
void worker_drop(struct worker *worker);
void worker_send(struct worker *worker, const struct message *message);

/* Reads the kernel log, and tells the daemon of any GPU fault in it. */
void worker_read_kernlog(struct worker *worker);

int worker_main(void);
