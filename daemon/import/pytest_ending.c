#include "daemon/import/pytest_ending.h"

#include <sys/param.h>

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

void ending_check_totals(struct imported *imported, const char *file, const char *where, const struct totals *counted,
			 const struct totals *named, bool is_verbose)
{
	SCOPED(str) char *names = totals_describe(named, 1);
	struct totals unnamed = { 0 }, uncounted = { 0 }, unknown = totals_unknown();
	SCOPED(buf) struct buf details = { 0 };

	if (!counted) {
		import_mismatch(imported, file, &unknown, named,
				"%s: there is no totals line, so results may be missing (the log is cut short, "
				"or pytest died or ran with -qq); the log names %s",
				where, names);
		return;
	}
	long missing = excess(counted, named, &unnamed), extra = excess(named, counted, &uncounted);
	SCOPED(str) char *counts = totals_describe(counted, 1);
	SCOPED(str) char *too_few = totals_describe(&unnamed, 1);
	SCOPED(str) char *too_many = totals_describe(&uncounted, 1);

	if (missing)
		buf_printf(&details, "; not named, so not imported: %s (%s)", too_few,
			   why_unnamed(&unnamed, missing, is_verbose));
	if (extra)
		buf_printf(&details, "; imported, but not counted by pytest: %s", too_many);
	if (details.len)
		import_mismatch(imported, file, counted, named,
				"%s: the totals differ: pytest counts %s, but the log names %s%s", where, counts, names,
				details.data);
}

void unfinished_close(struct unfinished *unfinished, struct imported *imported)
{
	if (unfinished->problem && !unfinished->is_completed)
		import_fail_job(imported, "%s", unfinished->problem);
	free(unfinished->problem);
	string_index_drop(&unfinished->tests);
	*unfinished = (struct unfinished){ 0 };
}

static bool continues_its_work(const struct unfinished *unfinished, const struct imported *imported,
			       const struct ending *ending)
{
	for (size_t i = ending->first_attempt; i < imported->attempt_count; i++)
		if (string_index_get(&unfinished->tests, imported->attempts[i].nodeid))
			return true;
	return ending->resumes;
}

static long count_results(const struct totals *totals)
{
	long sum = 0;

	for (enum total total = TOTAL_FAILED; total < TOTAL_RERUNS; total++)
		sum += totals->of[total];
	return sum;
}

void unfinished_check(struct unfinished *unfinished, struct imported *imported, const struct ending *ending,
		      const struct totals *counted, const struct totals *named, const char *where)
{
	SCOPED(str) char *problem = NULL;

	for (size_t i = ending->first_attempt; (!counted || ending->broken) && i < imported->attempt_count; i++)
		if (imported->attempts[i].outcome == OUTCOME_INTERRUPTED)
			import_mark_cut_short(&imported->attempts[i]);
	if (ending->broken)
		import_fail_job(imported, "%s: pytest says: %.500s", where, ending->broken);
	else if (!counted)
		problem = xasprintf("%s ends before pytest's totals, so tests may not have run", where);
	else if (ending->has_stopped && (!ending->collected || count_results(counted) < ending->collected))
		problem = xasprintf("%s: pytest stopped at a failure, so later tests did not run", where);
	if (counted && totals_failures(counted) > totals_failures(named))
		import_fail_job(imported, "%s: pytest counts a failure or an error that the log does not name", where);

	if (unfinished->is_completed || !continues_its_work(unfinished, imported, ending))
		unfinished_close(unfinished, imported);
	bool is_first = !unfinished->problem;

	if (is_first && !problem)
		return;
	if (is_first)
		*unfinished = (struct unfinished){ .problem = xstrdup(problem), .collected = ending->collected };
	for (size_t i = ending->first_attempt; i < imported->attempt_count; i++)
		if (++*string_index_at(&unfinished->tests, imported->attempts[i].nodeid) == 1)
			unfinished->seen++;
	unfinished->is_completed =
		!is_first && counted && unfinished->collected && unfinished->seen >= unfinished->collected;
}
