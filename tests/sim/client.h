/* client.h - makes JSON-RPC calls over the daemon's socket, with a new connection for each call. */
#pragma once

#include "tests/sim/record.h"

struct call {
	struct call *next;
	const char *method;
	cJSON *params;
	struct run *run; /* The run that the call is about, or NULL. */
	double sent;

	/* Called at the end, unless it is NULL. `result` is NULL if the call was refused or the daemon hung up. */
	void (*ended)(struct call *call, const cJSON *result);
	struct pipe *pipe;
	long last_seq; /* The number of the last event that this client was sent. */
};

/* The calls that have not ended yet. */
extern struct call *calls;

/* Sends a call, and takes ownership of `params`. Returns NULL if no daemon is listening. */
struct call *client_call(const char *method, cJSON *params, struct run *run,
			 void (*ended)(struct call *call, const cJSON *result));

/* Returns new params that name the run's campaign, or with `exactly` the run itself. */
cJSON *params_for(const struct run *run, bool exactly);
