/* gtest_stream.h - the events that GoogleTest streams to a port. */
#pragma once

#include "common/buf.h"

/* A socket on the loopback address; or -1. */
int stream_listen(int *port);

/* -1 if nobody has called, or another user has. */
int stream_accept(int listener);

/* A field of an event's line, decoded; "" if it has none. The caller frees it. */
char *stream_field(const char *line, const char *key);

/* GoogleTest streams an assertion's result without saying of which kind it is. */
enum part_kind { PART_NONE, PART_SKIP, PART_UNKNOWN, PART_FAILURE };

/* The results of one test, or of a stretch outside the tests. */
struct parts {
	enum part_kind kind; /* the worst, whose message this is */
	char *message;
	struct buf traceback;
	bool is_told; /* a verdict or a failure of the session has it */
};

/* A `kind` that is unknown is told from the message, and from `printed`: the program's output up to that event. */
void parts_add(struct parts *parts, const char *line, enum part_kind kind, const struct buf *printed);
void parts_move(struct parts *to, struct parts *from);
void parts_drop(struct parts *parts);

/* An assertion's message, whose first line alone would be the same for every comparison. The caller frees it. */
char *gtest_one_line(const char *message);

/* The bytes of a text that was read as Latin-1, or from GoogleTest's JSON, which escapes each byte as a character. Any
 * other text is only copied. The caller frees it. */
char *gtest_bytes_of(const char *text);
