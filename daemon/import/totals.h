/* totals.h - a file's own counts of results. */
#pragma once

#include "common/json.h"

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

/* The total of that name, such as "passed" or "error", in any case; or TOTAL_COUNT. */
enum total total_named(const char *name);

/* An object with those that are counted. */
cJSON *totals_to_json(const struct totals *totals);

/* Every total is NOT_COUNTED. */
struct totals totals_unknown(void);

/* The failures and errors, as far as they are counted. */
long totals_failures(const struct totals *totals);

/* Reads "1 failed, 2 passed, 3 warnings". */
struct totals totals_parse(const char *text);

/* "1 failed, 2 passed", of the totals that are at least `least`; or "none". The caller frees it. */
char *totals_describe(const struct totals *totals, long least);
