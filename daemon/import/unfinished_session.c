#include "daemon/import/unfinished_session.h"

void unfinished_close(struct unfinished *unfinished, struct imported *imported)
{
	if (unfinished->complaint && !unfinished->is_made_good)
		import_fail_job(imported, xstrdup(unfinished->complaint), NULL);
	free(unfinished->complaint);
	string_index_drop(&unfinished->tests);
	*unfinished = (struct unfinished){ 0 };
}

static bool goes_on(const struct unfinished *unfinished, const struct imported *imported, const struct ending *ending)
{
	for (size_t i = ending->first_attempt; i < imported->attempt_count; i++)
		if (string_index_get(&unfinished->tests, imported->attempts[i].nodeid))
			return true;
	return ending->resumes;
}

void unfinished_follow(struct unfinished *unfinished, struct imported *imported, const struct ending *ending)
{
	if (unfinished->is_made_good || !goes_on(unfinished, imported, ending))
		unfinished_close(unfinished, imported);
	bool is_first = !unfinished->complaint;

	if (is_first && !ending->complaint)
		return;
	if (is_first)
		*unfinished =
			(struct unfinished){ .complaint = xstrdup(ending->complaint), .collected = ending->collected };
	for (size_t i = ending->first_attempt; i < imported->attempt_count; i++)
		unfinished->seen += !(*string_index_at(&unfinished->tests, imported->attempts[i].nodeid))++;
	unfinished->is_made_good =
		!is_first && ending->has_totals && unfinished->collected && unfinished->seen >= unfinished->collected;
}
