#include "daemon/import/totals.h"

#include <sys/param.h>

enum { HIGHEST_COUNT = 1000000000 };

static const char *const NAMES[] = { "tests", "failed", "passed", "skipped", "xfailed", "xpassed", "errors", "reruns" };
static const char *const NAMES_OF_ONE[] = { "test",    "failed",  "passed", "skipped",
					    "xfailed", "xpassed", "error",  "rerun" };

enum total total_named(const char *name)
{
	enum total total = TOTAL_FAILED;

	while (total < TOTAL_COUNT && strcasecmp(name, NAMES[total]) != 0 && strcasecmp(name, NAMES_OF_ONE[total]) != 0)
		total++;
	return total;
}

cJSON *totals_to_json(const struct totals *totals)
{
	cJSON *object = cJSON_CreateObject();

	for (enum total total = 0; total < TOTAL_COUNT; total++)
		if (totals->of[total] != NOT_COUNTED)
			json_set_int(object, NAMES[total], totals->of[total]);
	return object;
}

struct totals totals_unknown(void)
{
	struct totals totals;

	for (size_t i = 0; i < TOTAL_COUNT; i++)
		totals.of[i] = NOT_COUNTED;
	return totals;
}

static long within_limits(long count)
{
	return count < 0 ? 0 : MIN(count, HIGHEST_COUNT);
}

long totals_failures(const struct totals *totals)
{
	return within_limits(totals->of[TOTAL_FAILED]) + within_limits(totals->of[TOTAL_ERRORS]);
}

struct totals totals_parse(const char *text)
{
	struct totals totals = { .of[TOTAL_TESTS] = NOT_COUNTED };

	PIECE_EACH(part, text, ",") {
		char *word;
		long count = strtol(part, &word, 10);

		word += *word == ' ';
		/* Whether a subtest that failed or was skipped is counted apart depends on the version. */
		if (str_starts(word, "subtests ") && !str_ends(word, "passed"))
			word += strlen("subtests ");
		if (total_named(word) < TOTAL_COUNT)
			totals.of[total_named(word)] += within_limits(count);
	}
	return totals;
}

char *totals_describe(const struct totals *totals, long least)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < TOTAL_COUNT; i++)
		if (totals->of[i] >= least)
			buf_printf(&text, "%s%ld %s", text.len ? ", " : "", totals->of[i],
				   totals->of[i] == 1 ? NAMES_OF_ONE[i] : NAMES[i]);
	return text.len ? buf_take(&text) : xstrdup("none");
}
