/*
 * likelihood.h - the chance that a test fails anew, which means that it fails and did not fail the last time.
 *
 * docs/reference/performance.md has the replay of a public history, and says how the constants were chosen.
 */
#pragma once

#include <stdbool.h>

enum { VERDICTS_REMEMBERED = 16 };

/* How a test has fared in earlier runs. It is zeroed for a new test. */
struct track_record {
	bool is_known;    /* An earlier run had the test, although it may not have reached it. */
	int verdicts;     /* how many are remembered */
	int failures;     /* a bit for each of those, the newest lowest */
	int waits;        /* how many runs in a row have reached their time limit without a verdict for it */
	double cut_after; /* the longest that it ran in those, in seconds */
};

/* What a test has to do with the changes since --changed. The closest relation is the last. */
enum relation {
	RELATION_NONE,
	RELATION_WORD,   /* Its id shares a word with the path of a changed file. */
	RELATION_USES,   /* Its file imports a changed file, or is named after one, or its conftest.py has changed. */
	RELATION_EDITED, /* Its own file has changed. */
};

/* Verdicts, of which the older ones count for less. */
struct failure_count {
	double failures, verdicts;
};

static inline bool is_known_failure(const struct track_record *record)
{
	return record->failures & 1;
}

/* Whether the test has failed in one of its last few runs. */
bool has_failed_lately(const struct track_record *record);

/* Adds the test to the count of a whole run, which says what to expect of a test that has little history. */
void likelihood_count(struct failure_count *all, const struct track_record *record);

/* It is 0 for a known failure. Only its size beside that of other tests has a meaning. */
double likelihood_of(const struct track_record *record, enum relation relation, const struct failure_count *all);
