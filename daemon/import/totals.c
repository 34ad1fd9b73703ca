#include "daemon/import/totals.h"

#include <string.h>
#include <sys/param.h>

#include "common/text.h"

enum { MOST_MISMATCHES = 100, HIGHEST_COUNT = 1000000000 };

static const char *const NAMES[] = { "tests", "failed", "passed", "skipped", "xfailed", "xpassed", "errors", "reruns" };
static const char *const NAMES_OF_ONE[] = { "test",    "failed",  "passed", "skipped",
					    "xfailed", "xpassed", "error",  "rerun" };

const char *total_name(enum total total)
{
	return NAMES[total];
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
	SCOPED(strv) struct strv parts = { 0 };
	struct totals totals = { .of[TOTAL_TESTS] = NOT_COUNTED };

	strv_split(&parts, text, ",");
	STRV_EACH(part, &parts) {
		char *word;
		long count = strtol(part, &word, 10);

		word += *word == ' ';
		/* Whether a subtest that failed or was skipped is counted apart depends on the version. */
		if (str_starts(word, "subtests ") && !str_ends(word, "passed"))
			word += strlen("subtests ");
		for (size_t i = TOTAL_FAILED; i < TOTAL_COUNT; i++)
			if (str_equal(word, NAMES[i]) || str_equal(word, NAMES_OF_ONE[i]))
				totals.of[i] += within_limits(count);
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

void mismatches_add(struct mismatches *list, const char *file, const struct totals *counted, const struct totals *found,
		    char *owned_message)
{
	if (list->count < MOST_MISMATCHES) {
		*ARRAY_PUSH(list->items, list->count) = (struct mismatch){
			.file = xstrdup(file), .message = owned_message, .counted = *counted, .found = *found
		};
		return;
	}
	list->left_out++;
	free(owned_message);
}

/* Returns by how much `a` exceeds `b` in all. */
static long excess(const struct totals *a, const struct totals *b, struct totals *each)
{
	long sum = 0;

	for (size_t i = TOTAL_FAILED; i < TOTAL_COUNT; i++) {
		each->of[i] = MAX(a->of[i] - b->of[i], 0);
		sum += each->of[i];
	}
	return sum;
}

static const char *why_unnamed(const struct totals *unnamed, long count, bool is_verbose)
{
	if (count == unnamed->of[TOTAL_SKIPPED])
		return is_verbose ? "a skipped file or subtest has no line" : "pytest -v names skips";
	return is_verbose ? "lines are missing or garbled" : "pytest -v names them all";
}

void mismatches_check_log(struct mismatches *list, const char *file, const char *where, const struct totals *counted,
			  const struct totals *named, bool is_verbose)
{
	SCOPED(str) char *names = totals_describe(named, 1);
	struct totals unnamed = { 0 }, uncounted = { 0 }, unknown = totals_unknown();
	struct buf message = { 0 };

	if (!counted) {
		mismatches_add(
			list, file, &unknown, named,
			xasprintf("%s: there is no totals line, so results may be missing (the log is cut short, "
				  "or pytest died or ran with -qq); the log names %s",
				  where, names));
		return;
	}
	long missing = excess(counted, named, &unnamed), extra = excess(named, counted, &uncounted);

	if (!missing && !extra)
		return;
	SCOPED(str) char *counts = totals_describe(counted, 1);
	SCOPED(str) char *too_few = totals_describe(&unnamed, 1);
	SCOPED(str) char *too_many = totals_describe(&uncounted, 1);

	buf_printf(&message, "%s: the totals differ: pytest counts %s, but the log names %s", where, counts, names);
	if (missing)
		buf_printf(&message, "; not named, so not imported: %s (%s)", too_few,
			   why_unnamed(&unnamed, missing, is_verbose));
	if (extra)
		buf_printf(&message, "; imported, but not counted by pytest: %s", too_many);
	mismatches_add(list, file, counted, named, buf_take(&message));
}

void mismatches_list(const struct mismatches *list, struct strv *messages)
{
	for (size_t i = 0; i < list->count; i++)
		strv_push(messages, list->items[i].message);
	if (list->left_out)
		strv_push_owned(messages, xasprintf("and the totals differ or are missing in %zu more place%s",
						    list->left_out, plural((long)list->left_out)));
}

void mismatches_drop(struct mismatches *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].file);
		free(list->items[i].message);
	}
	free(list->items);
}
