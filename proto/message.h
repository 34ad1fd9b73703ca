/*
 * message.h - what a worker says to the daemon. docs/protocol.md describes it.
 *
 * The tables in message.c say which fields each type has.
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
	MESSAGE_SEEN,
	/* About one of its test processes. */
	MESSAGE_COLLECTING,
	MESSAGE_UNCOLLECTABLE,
	MESSAGE_SUITE,
	MESSAGE_COLLECTED,
	MESSAGE_READY,
	MESSAGE_STARTED,
	MESSAGE_VITALS,
	MESSAGE_ATTEMPT,
	MESSAGE_WANTS_ALL,
	MESSAGE_WIDEN,
	MESSAGE_UNREAD,
	MESSAGE_SESSION_FAILURE,
	MESSAGE_DONE,
	MESSAGE_ENDED,
};

enum ending { ENDING_DIED, ENDING_FINISHED, ENDING_INTERRUPTED, ENDING_HUNG, ENDING_STALE };

/* After a failure, a process may ask whether to go on. An error that sticks to its GPU context spoils it. */
enum waiting {
	NOT_WAITING,
	WAITING_FIT,
	WAITING_SPOILED,
	WENT_ON, /* without asking, since a failure in the same words was excused: each answer costs a commit */
};

/* What was seen of one execution of a node, or of a process that failed. */
struct account {
	enum outcome outcome;
	enum cause cause;
	char *message, *traceback, *output;
};

struct message {
	enum message_type type;
	long process;
	const char *text, *file;
	struct account account;
	bool disk_full;
	bool is_reset;    /* of a fault: the driver is resetting a GPU */
	bool sees_no_gpu; /* of a process that has collected, and should see one */
	double seconds, memory;
	int pid;
	double timeout;          /* that a node really has */
	long stuck, stuck_start; /* a process that cannot be killed */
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
			LIST_OF(struct account) reruns; /* the executions that the framework itself repeated */
		} attempt;
		struct {
			enum ending how;
			struct strv leaked;
			long blocked;
		} ended;
		struct {
			long number;
			const char *earlier, *cursor; /* the first is output from before the present node */
		} seen;
		struct {
			double cores, quiet; /* `cores` is below 0 until it has been measured */
		} vitals;
		struct strv unread; /* variables */
		const char *marks;  /* of a process that is ready */
	};
};

/* The caller frees what these return. */
cJSON *message_encode(const struct message *message);
struct message *message_decode(const cJSON *object);
struct message *message_copy(const struct message *message);
void message_drop(struct message **message);
