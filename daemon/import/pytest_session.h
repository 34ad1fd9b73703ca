/*
 * pytest_session.h - what one pytest process reported, gathered from its log.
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

#define WORD_MASK(word) (1U << (word))

struct reported {
	enum word word;
	char *message;  /* or NULL */
	double seconds; /* or NAN */
};

struct session;

struct session *session_new(struct imported *imported);
void session_drop(struct session **session);

void session_begin_test(struct session *session, const char *nodeid);
void session_add_result(struct session *session, const char *nodeid, const struct reported *result);

/*
 * Adds a test after which the log has several `words`, because the test or its fixtures printed some. session_finish
 * decides which one is pytest's. If the log has no other evidence, it believes `likeliest` only if a progress mark
 * followed that word.
 */
void session_add_ambiguous(struct session *session, const char *nodeid, const struct reported *likeliest,
			   unsigned words, bool has_progress);
void session_add_summary(struct session *session, const char *nodeid, const struct reported *result);
void session_add_crash(struct session *session, const char *nodeid, const char *signal, const char *message);

/* These return a buffer for the traceback, valid until the next call. `word` is FAILED, ERROR or RERUN. */
struct buf *session_add_traceback(struct session *session, enum word word, const char *title);
struct buf *session_add_traceback_of(struct session *session, const char *nodeid);
struct buf *session_add_uncollected(struct session *session, const char *path);

/* Whether a result or the title of a traceback has named this test. */
bool session_knows(const struct session *session, const char *nodeid);

/*
 * Resolves the ambiguous results, gives the attempts their tracebacks, and counts what the log has named. `counted` is
 * NULL if pytest printed no totals. `where` begins a message.
 */
struct totals session_finish(struct session *session, const struct totals *counted, const char *where);
