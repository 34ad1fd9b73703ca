/* gtest_stream.h - the connection that --gtest_stream_result_to makes, and the assertion results that come on it. */
#pragma once

#include "common/buf.h"

/* Returns a socket that listens on a free port of the loopback address, or -1. */
int stream_listen(int *port);

/* Returns a new connection, or -1 if none is waiting or it comes from another user. */
int stream_accept(int listener);

/* Returns a field of an event, decoded, or "" if it has none. The caller frees it. */
char *stream_field(const char *line, const char *key);

/* A "part" is GoogleTest's word for the result of one assertion. The stream does not say which kind it is. */
enum part_kind { PART_NONE, PART_SKIP, PART_UNKNOWN, PART_FAILURE };

/* The parts of one test, or of one set-up or teardown. */
struct parts {
	enum part_kind kind; /* the worst so far; `message` belongs to that part */
	char *message;
	struct buf traceback;
	bool is_reported; /* the worker has been sent this failure */
};

/* If `kind` is unknown, it is guessed from the message and from `printed`, the program's output so far. */
void parts_add(struct parts *parts, const char *line, enum part_kind kind, const struct buf *printed);
void parts_move(struct parts *to, struct parts *from);
void parts_drop(struct parts *parts);

/* Joins a message's lines, since the first is the same for every comparison. The caller frees the result. */
char *gtest_one_line(const char *message);

/*
 * Recovers the original bytes of text that was read as Latin-1, or from GoogleTest's JSON, which escapes each byte as a
 * character. Any other text is only copied. The caller frees the result.
 */
char *gtest_bytes_of(const char *text);
