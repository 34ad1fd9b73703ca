/* totals.h - a file's own counts of results, and how they differ from the results that it names. */
#pragma once

#include "common/strv.h"

enum total {
	TOTAL_TESTS, /* only JUnit counts these */
	TOTAL_FAILED,
	TOTAL_PASSED,
	TOTAL_SKIPPED,
	TOTAL_XFAILED,
	TOTAL_XPASSED,
	TOTAL_ERRORS,
	TOTAL_RERUNS,
	TOTAL_COUNT
};

/* pytest's last line. The groups are its frame, if it has one, and the text for totals_parse. */
#define TOTALS_LINE                                                                                                    \
	"^(=++ )?((?:\\d+ [a-z][a-z ]*?, )*(?:\\d+ (?:subtests )?(?:passed|failed|skipped|deselected|xfailed|xpassed|" \
	"warnings?|errors?|reruns?)|no tests ran)(?:, \\d+ [a-z][a-z ]*?)*) in [\\d.]+(?:s| seconds)"                  \
	"(?: \\([\\w:, ]+\\))?(?: =+)?$"

/* How that line begins after --collect-only. */
#define COLLECTED_LINE "(?:=+ )?(?:no|\\d+|\\d+/\\d+) tests? collected.* in [\\d.]+s"

enum { NOT_COUNTED = -1 };

struct totals {
	long of[TOTAL_COUNT];
};

struct mismatch {
	char *file, *message;
	struct totals counted, found;
};

struct mismatches {
	struct mismatch *items;
	size_t count;
	size_t left_out; /* how many did not fit within the list's limit */
};

const char *total_name(enum total total);

/* Every total is NOT_COUNTED. */
struct totals totals_unknown(void);

/* The failures and errors, as far as they are counted. */
long totals_failures(const struct totals *totals);

/* Reads "1 failed, 2 passed, 3 warnings". */
struct totals totals_parse(const char *text);

/* "1 failed, 2 passed", of the totals that are at least `least`; or "none". The caller frees it. */
char *totals_describe(const struct totals *totals, long least);

void mismatches_add(struct mismatches *list, const char *file, const struct totals *counted, const struct totals *found,
		    char *owned_message);

/* Adds a mismatch if the totals differ, or if `counted` is NULL as the log has none. `where` begins the message. */
void mismatches_check_log(struct mismatches *list, const char *file, const char *where, const struct totals *counted,
			  const struct totals *named, bool is_verbose);

/* Appends the messages. */
void mismatches_list(const struct mismatches *list, struct strv *messages);
void mismatches_drop(struct mismatches *list);
