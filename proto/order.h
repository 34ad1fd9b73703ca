/* order.h - what the daemon says to a worker. docs/protocol.md describes it. */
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
	const char *plugin; /* a text that the process can read at that path */
	cJSON *job;         /* what all jobs have in common */
	const char *dir, *name, *temporary, *caches;
	const char *identity; /* the probe's list of the files whose change means other code */
	struct strv watched;  /* instead, for a host that cannot read it: their paths */
	struct strv env, scratch_variables, buses;
	struct strv changes; /* to `env`, for test processes alone; a bare name unsets */
	bool gpu, cluster;
	double daemon_silence; /* after which it leaves; 0 for never */
};

struct command_order {
	struct strv argv, env;
	const char *input;
	bool neutral; /* away from the project's folder and its caches */
	double timeout;
};

struct leased {
	int key;
	const char *id;
	double timeout;
	bool sync_start;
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
		} start;
		struct {
			LIST_OF(struct leased) nodes;
			const char *upcoming; /* with the first: the ids that are likely to follow, from its own on */
			int upcoming_count;   /* of them all, since a very long list is cut short */
			bool may_widen, last;
		} lease;
		struct {
			enum cause cause;
			bool gently;
		} interrupt;
		bool is_excused; /* the failure that it may proceed after */
		struct {
			double closes;  /* when work is to stop, by the wall clock; read as 0 if it never is */
			double kill_at; /* when fixtures have had their time, just before the GPU must be free */
		} window;
		struct {
			long number;
			bool stacks;        /* or else output */
			const char *cursor; /* of an earlier answer */
		} look;
	};
};

/* The caller frees what these return. */
cJSON *order_encode(const struct order *order);
struct order *order_decode(const cJSON *object);
void order_drop(struct order **order);
