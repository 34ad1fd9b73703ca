/* methods.h - the daemon's methods, one for each command. Each method_*.c has a table of them. */
#pragma once

#include "daemon/control/request.h"

enum method_flag {
	WRITES = 1,              /* It runs in a cycle, and is refused while the store cannot be written. */
	FREES_SPACE = 2,         /* It runs in a cycle too, but is not refused then. */
	NEEDS_NO_STORE = 4,      /* It is answered at once, even while the daemon stops. */
	NEEDS_NO_VIEW = 8,       /* It does not wait until the campaign's latest view is up to date. */
	NEEDS_JUDGEMENT = 16,    /* It waits until the series is judged, or all series if it names no campaign. */
	NEEDS_STATUS = 32,       /* Its query gets the campaign's status. */
	NEEDS_SCAN = 64,         /* The GPUs are scanned first. */
	NEEDS_NO_CAMPAIGN = 128, /* If the params name none, its scope is empty and not the default campaign. */
};

/* A method has a handler or a query. Either gets checked params, and the campaign that they name as its scope. */
struct method {
	const char *name;
	request_step *handle;
	query_function *query;
	unsigned flags;
};

/* The last method of each has no name. */
extern const struct method RUN_METHODS[], FOLLOW_METHODS[], INSPECT_METHODS[], RESULT_METHODS[], EDIT_METHODS[],
	SERIES_METHODS[], HOST_METHODS[], BORROW_METHODS[], BUNDLE_METHODS[], PAGE_METHODS[];

/* Parses a line that a client has sent, and calls its method. This is in dispatch_request.c. */
void dispatch_request(struct connection *connection, const char *line, size_t length);
