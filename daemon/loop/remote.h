/* remote.h - a worker process, as the daemon sees it: on this host, or behind srun. */
#pragma once

#include "common/proctree.h"
#include "proto/message.h"
#include "proto/order.h"

struct remote;

struct remote_end {
	bool asked; /* remote_close was called before it ended. */
	bool fell_silent;
	const char *errors;   /* what srun printed last */
	struct process stuck; /* The pid is 0, unless one of its processes could not be killed. */
};

/* They are called in a cycle. */
struct remote_handlers {
	void (*message)(void *owner, const struct message *message);
	/* The last call: the worker and all that it started have ended, and the remote is about to be freed. */
	void (*gone)(void *owner, const struct remote_end *end);
};

/* `srun` is the whole command line and `srun_env` its environment; both NULL for a local worker. */
struct remote *remote_start(const struct strv *srun, const struct strv *srun_env,
			    const struct remote_handlers *handlers, void *owner);

/* The order is sent by remotes_flush, at the end of the cycle. `remote` may be NULL. */
void remote_send(struct remote *remote, const struct order *order);

/* Makes the worker exit by closing its input. `gone` follows. */
void remote_close(struct remote *remote);

/* Closes it, and calls no handler again. */
void remote_abandon(struct remote *remote);

void remotes_flush(void);
bool remotes_alive(void);
