/* limits.h - the bounds that docs/reference/limits.md states. */
#pragma once

enum {
	MAX_NODES = 2000000, /* in one campaign */
	MAX_NODEID_BYTES = 16 << 10,
	MAX_MESSAGE_BYTES = 4 << 10, /* an attempt's message; longer ones are cut, like the two below */
	MAX_TRACEBACK_BYTES = 64 << 10,
	MAX_OUTPUT_BYTES = 128 << 10,
	MAX_PASSING_OUTPUT_BYTES = 8 << 10,
	MAX_LIVE_STACKS_BYTES = 1 << 20,
	MAX_SESSION_DETAIL_BYTES = 16 << 10,    /* the traceback of a failure that is no test's */
	MAX_SESSION_FAILURES = 20,              /* different ones that a run keeps; its log has them all */
	MAX_REQUEST_BYTES = 16 << 20,           /* one line from a client */
	MAX_BUFFERED_REQUEST_BYTES = 128 << 20, /* unfinished lines of all clients together */
	MAX_WORKER_LINE_BYTES = 64 << 20,
	MAX_JSON_VALUES = 500000,       /* in a request or a file */
	MAX_JSON_FILE_BYTES = 16 << 20, /* a spec, or disabled tests */
	MAX_LIST_BYTES = 32 << 20,
	MAX_LISTED_IDS = 250000,
	MAX_RULES_BYTES = 1 << 20, /* also of switches */
	MAX_NOTE_BYTES = 8 << 20,
	MAX_LOG_BYTES = 256 << 20, /* to import */
	MAX_IMPORTED_ATTEMPTS = 4 * MAX_NODES,
	MAX_PIPED_BYTES = 1 << 30,
	MAX_CLIENTS = 4096,
	MAX_GPUS = 64,    /* on one host */
	MAX_SLOTS = 1024, /* of one run */
};
