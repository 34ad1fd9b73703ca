/* capture.h - keeps the output of tests and commands in bounded memory, and masks the secrets in it. */
#pragma once

#include "common/buf.h"
#include "common/strv.h"

/* The start and the end of a stream of any length. */
struct capture {
	size_t limit, total;
	struct buf head, tail;
	bool is_answer; /* A program parses it, so text that only looks like a secret must stay as it is. */
};

void capture_add(struct capture *capture, const char *bytes, size_t length);

/* Returns at most about `limit` bytes of UTF-8, with any cut marked. The caller frees it. */
char *capture_text(const struct capture *capture, size_t limit, const struct strv *secrets);

/* Empties it and keeps its limit. */
void capture_drop(struct capture *capture);

/* Like capture_text, for a string. NULL stays NULL. */
char *bounded_text(const char *text, size_t limit, const struct strv *secrets);

/* The latest output of a worker's tests, for `campaign tail`. A position counts all bytes since the worker began. */
struct recent {
	struct buf bytes;
	size_t end, test_begins;
};

/*
 * Returns the text from *position to `end`, which the caller frees, and advances *position. With `may_go_on`, an
 * ending that may be half a secret or half a character is left for the next call.
 */
char *recent_text(const struct recent *recent, size_t *position, size_t end, bool may_go_on,
		  const struct strv *secrets);

/* A stream that its writer divides by printing a marker, which may arrive in pieces. */
struct segments {
	const char *marker;
	struct recent *copy;  /* also gets the bytes, unless it is NULL */
	struct buf undecided; /* might be the start of a marker */
	struct capture open, *closed;
	size_t closed_count, taken;
};

void segments_add(struct segments *segments, const char *bytes, size_t length);

/* Takes the oldest complete segment, or else whatever has arrived so far. The caller drops it. */
struct capture segments_take(struct segments *segments);
void segments_drop(struct segments *segments);
