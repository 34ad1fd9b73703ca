/* call_log.h - reduces a library's log, while it is written, to its distinct commands. Its memory is bounded. */
#pragma once

#include "common/index.h"
#include "daemon/model/library_logs.h"

enum { MOST_LOGGED_LINES = 2000, MOST_LOGGED_BYTES = 1 << 20, LONGEST_LOGGED_LINE = 8 << 10 };

/* Start with a zeroed one that has the two names. */
struct call_log {
	const char *library, *tool;
	struct buf partial; /* the line that has not ended yet */
	LIST_OF(struct logged_call) calls;
	struct string_index positions; /* for each line, 1 + its position in `calls` */
	size_t bytes;
	long omitted;
	struct logged_call last; /* Its count is that of the repeats in a row. */
};

/* Takes the next bytes of the log. Lines without a command of the tool are ignored. */
void call_log_add(struct call_log *log, const char *bytes, size_t length);

/* Adds the calls so far to `logs`, if there are any. The last is among them even if there was no room for it. */
void call_log_summarise(const struct call_log *log, const struct strv *secrets, struct library_logs *logs);
void call_log_drop(struct call_log *log);
