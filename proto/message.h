/*
 * message.h - the messages that a worker sends to the daemon.
 *
 * docs/internals/worker-protocol.md describes them, and the table in message.c says which fields each type has.
 */
#pragma once

#include "proto/cause.h"
#include "proto/codec.h"
#include "proto/outcome.h"

enum message_type {
	/* About the worker. */
	MESSAGE_UNKNOWN,
	MESSAGE_HEARTBEAT,
	MESSAGE_HELLO,
	MESSAGE_FIT,
	MESSAGE_UNFIT,
	MESSAGE_STALE,
	MESSAGE_REWRITTEN,
	MESSAGE_FAULT,
	MESSAGE_COMMAND_DONE,
	MESSAGE_INSPECTED,
	/* About one of its test processes. */
	MESSAGE_COLLECTING,
	MESSAGE_UNCOLLECTABLE,
	MESSAGE_SUITE,
	MESSAGE_COLLECTED,
	MESSAGE_NO_NAMESPACE,
	MESSAGE_READY,
	MESSAGE_STARTED,
	MESSAGE_VITALS,
	MESSAGE_ATTEMPT,
	MESSAGE_WANTS_ALL,
	MESSAGE_WIDEN,
	MESSAGE_UNREAD,
	MESSAGE_LOGS,
	MESSAGE_SESSION_FAILURE,
	MESSAGE_DONE,
	MESSAGE_ENDED,
};

enum ending { ENDING_DIED, ENDING_FINISHED, ENDING_INTERRUPTED, ENDING_HUNG, ENDING_STALE };

/* After a failure, a process may wait for permission to go on. */
enum waiting {
	NOT_WAITING,
	WAITING_USABLE,
	WAITING_UNUSABLE,  /* It must not go on: its GPU context, or the ranks of its class, are unusable. */
	CONTINUED_UNASKED, /* The worker let it go on, since it repeated a waived failure, and asking costs a commit. */
};

/* What the worker saw of one execution of a test, or of a failed process, before the daemon has judged it. */
struct observation {
	enum outcome outcome;
	enum cause cause;
	char *message, *traceback, *output;
};

struct message {
	enum message_type type;
	long process;
	const char *text, *file;
	struct observation observation;
	bool disk_full;
	bool is_reset;    /* The fault line says that the driver is resetting a GPU. */
	bool sees_no_gpu; /* The process should see a GPU, and has found none. */
	double seconds, memory;
	int pid;
	double timeout;          /* the limit that really applies to the test */
	long stuck, stuck_start; /* the pid and start time of a process that cannot be killed */
	union {
		struct {
			const char *version, *host, *job;
			int cores;
		} hello;
		struct {
			bool ok, cancelled;
			const char *problem, *out;
		} command;
		struct {
			struct strv nodes;
			cJSON *positions, *serial, *disabled, *traits;
			cJSON *lifted; /* the skips that an audit has lifted from these tests */
			const char *note;
		} suite;
		struct {
			struct strv conftests, warnings;
			bool selective, own_loop;
			const char *test_folder;
			cJSON *requests; /* what the project asks for at the end of the run, such as a JUnit file */
		} collected;
		struct {
			int key;
			double started, duration;
			bool stuck;
			enum waiting waits;
			LIST_OF(struct observation) reruns; /* the executions that the framework itself repeated */
		} attempt;
		struct {
			enum ending how;
			struct strv leaked;
			long blocked; /* the pid of a process that stayed in state D */
		} ended;
		struct {
			long number;
			const char *earlier,
				*cursor; /* `earlier` is the output of tests that have ended since the cursor */
		} inspected;
		struct {
			double cores, quiet; /* CPU use, below 0 until it is measured; seconds without output */
		} vitals;
		struct strv unread; /* environment variables that no library of the process mentions */
		cJSON *logs;        /* see daemon/model/library_logs.h */
		const char *marks;  /* of a process that is ready */
	};
};

/* The caller frees what these return. */
cJSON *message_encode(const struct message *message);
struct message *message_decode(const cJSON *object);
struct message *message_copy(const struct message *message);
void message_drop(struct message **message);
