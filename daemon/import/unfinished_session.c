#include "daemon/import/unfinished_session.h"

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
