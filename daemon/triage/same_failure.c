#include "daemon/triage/same_failure.h"

#include "common/text.h"

/* This ends a signature that was too long. */
static const char CUT[] = " ...";

void failure_comparer_drop(struct failure_comparer *comparer)
{
	regex_drop(&comparer->places);
	regex_drop(&comparer->statement);
}

static struct buf without_places(struct failure_comparer *comparer, const char *signature)
{
	struct buf text = { 0 };

	if (!comparer->places)
		comparer->places = regex_of("<tmp>|<hash>|(?<![\\w.])(?:\\.\\.?)?/[^\\s'\":,)\\]]+|"
					    "\\b(?:git|g|N)?(?=[a-f]*\\d)[0-9a-f]{7,}\\b");
	buf_add(&text, signature, strlen(signature) - (str_ends(signature, CUT) ? strlen(CUT) : 0));
	regex_replace(comparer->places, &text, "*");
	return text;
}

bool signatures_are_alike(struct failure_comparer *comparer, const char *a, const char *b)
{
	if (str_equal(a, b))
		return true;
	SCOPED(buf) struct buf left = without_places(comparer, a);
	SCOPED(buf) struct buf right = without_places(comparer, b);

	return str_equal(buf_str(&left), buf_str(&right)) ||
	       (str_ends(a, CUT) && str_starts(buf_str(&right), buf_str(&left))) ||
	       (str_ends(b, CUT) && str_starts(buf_str(&left), buf_str(&right)));
}

char *failed_assertion(struct failure_comparer *comparer, const struct result_row *row)
{
	if (!row->message || !str_starts_any(row->message, "assert |AssertionError: assert "))
		return NULL;
	/* In each style of traceback, it is the last line of source with an `assert`. Lines that explain it begin
	 * otherwise. */
	if (!comparer->statement)
		comparer->statement = regex_of("(?m)\\A(?s:.*)^[> ](?! *\\+).*?\\b(assert\\b.*)");
	return regex_search(comparer->statement, row->traceback) ? regex_group(comparer->statement, row->traceback, 1)
								 : NULL;
}
