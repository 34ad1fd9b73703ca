/*
 * session.h - what one pytest process reported, gathered from its log.
 *
 * pytest may name a result twice, as the test ends and in the summary, and prints tracebacks under titles that lack
 * the file. A session makes attempts of all this, and counts each report once, as pytest's totals do.
 */
#pragma once

#include "daemon/import/import.h"

enum word {
	WORD_PASSED,
	WORD_SKIPPED,
	WORD_XFAIL,
	WORD_XPASS,
	WORD_FAILED,
	WORD_ERROR,
	WORD_RERUN,
	WORD_SUBFAILED,
	WORD_SUBSKIPPED,
	WORD_SUBXFAIL,
	WORD_SUBPASSED,
	WORD_COUNT
};

#define WORD_BIT(word) (1U << (word))

struct reported {
	enum word word;
	char *message;  /* or NULL */
	double seconds; /* or NAN */
};

struct session;

struct session *session_new(struct imported *imported);
void session_drop(struct session **session);

void session_begin_node(struct session *session, const char *nodeid);
void session_add_result(struct session *session, const char *nodeid, const struct reported *result);

/*
 * For a test after which the log has several `words`, because the test or its fixtures printed some. session_finish
 * decides which is pytest's. If nothing tells, it believes `likeliest` only if that `has_progress` behind it.
 */
void session_add_doubt(struct session *session, const char *nodeid, const struct reported *likeliest, unsigned words,
		       bool has_progress);
void session_add_summary(struct session *session, const char *nodeid, const struct reported *result);
void session_add_crash(struct session *session, const char *nodeid, const char *signal, const char *message);

/* `word` is WORD_FAILED, WORD_ERROR or WORD_RERUN. The buffer is for the traceback, and valid until the next call. */
struct buf *session_add_traceback(struct session *session, enum word word, const char *title);
struct buf *session_add_traceback_of(struct session *session, const char *nodeid);
struct buf *session_add_uncollected(struct session *session, const char *path);

/* Whether a result or the title of a traceback has named it. */
bool session_knows(const struct session *session, const char *nodeid);

/*
 * Decides the doubts, gives the attempts their tracebacks, and returns what the log has named. `counted` is NULL if
 * pytest printed no totals. `where` begins a message.
 */
struct totals session_finish(struct session *session, const struct totals *counted, const char *where);
