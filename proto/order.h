/* order.h - the orders that the daemon sends to a worker. docs/internals/worker-protocol.md describes them. */
#pragma once

#include "proto/cause.h"
#include "proto/codec.h"

enum order_type {
	ORDER_UNKNOWN,
	ORDER_HEARTBEAT,
	ORDER_SETUP,
	ORDER_WINDOW,
	ORDER_COMMAND,
	ORDER_CANCEL_COMMANDS,
	ORDER_START,
	ORDER_LEASE,
	ORDER_PROCEED,
	ORDER_STOP,
	ORDER_INTERRUPT,
	ORDER_INSPECT,
};

struct setup {
	struct strv argv;   /* of a test process; the worker adds the plugin's path and a title */
	const char *plugin; /* the plugin's source, which the process can read at that path */
	cJSON *job;         /* the settings that all test processes get */
	const char *dir, *name, *temporary, *caches;
	const char *identity; /* the path of the list of files to watch (see identity.h) */
	struct strv watched;  /* the paths of those files, for a host that cannot read the list */
	struct strv env, scratch_variables, buses;
	struct strv changes; /* to `env`, for test processes only; a bare name unsets */
	bool gpu, cluster;
	double daemon_silence; /* The worker exits after this many seconds without an order; 0 for never. */
};

struct command_order {
	struct strv argv, env;
	const char *input;
	bool neutral; /* Run it outside the project's folder, and with caches of its own. */
	double timeout;
};

struct leased {
	int key;
	const char *id;
	double timeout;
	bool sync_start; /* The test must not begin until the daemon has stored its start. */
};

struct order {
	enum order_type type;
	long process;
	union {
		struct setup setup;
		struct command_order command;
		struct {
			cJSON *job;
			bool spare;
			double collect_timeout;
			const char *title; /* for ps */
			struct strv env;   /* changes to the worker's, for this process; a bare name unsets */
			int gpus;          /* It sees only the first so many of the worker's GPUs; 0 for all. */
			bool uses_ports;   /* Its tests listen on fixed ports. */
		} start;
		struct {
			LIST_OF(struct leased) nodes;
			const char *upcoming; /* in the first lease: all the ids that the process is likely to run */
			int upcoming_count;   /* their full number, since a very long list is cut short */
			bool may_widen, last;
		} lease;
		struct {
			enum cause cause;
			bool gently;
		} interrupt;
		bool is_waived; /* The failure is a known one, so the process need not ask again if it recurs. */
		struct {
			double closes;    /* when tests are interrupted, by the wall clock; 0 if never */
			double kill_at;   /* when any that are still tearing down are killed */
			enum cause cause; /* a window, or the time limit of the run */
		} window;
		struct {
			long number;
			bool stacks;        /* or else output */
			const char *cursor; /* from an earlier answer, to continue after it */
		} inspect;
	};
};

/* The caller frees what these return. */
cJSON *order_encode(const struct order *order);
struct order *order_decode(const cJSON *object);
void order_drop(struct order **order);
