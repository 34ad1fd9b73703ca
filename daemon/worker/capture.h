/* capture.h - keeps the head and tail of a stream of any length, in bounded memory. */
#pragma once

#include "common/buf.h"
#include "daemon/worker/recent.h"

struct capture {
	size_t limit, total;
	struct buf head, tail;
	bool is_answer; /* A program reads it, so what only looks like a secret must stay as it is. */
};

void capture_add(struct capture *capture, const char *bytes, size_t length);

/* At most about `limit` bytes of UTF-8, secrets masked and the cut marked. The caller frees it. */
char *capture_text(const struct capture *capture, size_t limit, const struct strv *secrets);

/* Empties it and keeps its limit. */
void capture_drop(struct capture *capture);

/* The same treatment for a string. NULL stays NULL. */
char *bounded_text(const char *text, size_t limit, const struct strv *secrets);

/* A stream that its writer cuts into segments with a marker, which may arrive in pieces. */
struct segments {
	const char *marker;
	struct recent *copy;  /* may be NULL */
	struct buf undecided; /* might be the start of a marker */
	struct capture open, *closed;
	size_t closed_count, taken;
};

void segments_add(struct segments *segments, const char *bytes, size_t length);

/* The oldest closed segment; with none, whatever has come so far. The caller drops it. */
struct capture segments_take(struct segments *segments);
void segments_drop(struct segments *segments);
