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

void unfinished_follow(struct unfinished *unfinished, struct imported *imported, const struct ending *ending)
{
	if (unfinished->is_completed || !continues_its_work(unfinished, imported, ending))
		unfinished_close(unfinished, imported);
	bool is_first = !unfinished->problem;

	if (is_first && !ending->problem)
		return;
	if (is_first)
		*unfinished =
			(struct unfinished){ .problem = xstrdup(ending->problem), .collected = ending->collected };
	for (size_t i = ending->first_attempt; i < imported->attempt_count; i++)
		if (++*string_index_at(&unfinished->tests, imported->attempts[i].nodeid) == 1)
			unfinished->seen++;
	unfinished->is_completed =
		!is_first && ending->has_totals && unfinished->collected && unfinished->seen >= unfinished->collected;
}
