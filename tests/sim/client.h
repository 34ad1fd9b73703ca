/* client.h - JSON-RPC over the daemon's socket, a connection for each call. */
#pragma once

#include "tests/sim/record.h"

struct call {
	struct call *next;
	const char *method;
	cJSON *params;
	struct run *run; /* that it is about, if any */
	double sent;

	/* `result` is NULL if the call was refused or the daemon went. May be NULL. */
	void (*ended)(struct call *call, const cJSON *result);
	struct pipe *pipe;
	long last_seq; /* of the events that it has been sent */
};

/* Those that have not ended. */
extern struct call *calls;

/* Owns `params`. NULL if no daemon listens. */
struct call *client_call(const char *method, cJSON *params, struct run *run,
			 void (*ended)(struct call *call, const cJSON *result));

/* New params that name the run's campaign, and with `exactly` the run itself. */
cJSON *params_for(const struct run *run, bool exactly);
