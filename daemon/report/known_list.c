#include "daemon/report/known_list.h"

#include "daemon/framework/pytest/nodeid.h"

struct entry_use {
	size_t first; /* The first entry with the same id, which stands for this one. */
	bool matches_as_written, matches;
	bool has_other_than_pass;
};

struct matching {
	struct string_index by_id; /* The positions of the entries, counted from 1. */
	struct entry_use *uses;
};

/*
 * Notes the test in each entry that covers it: its id, and each beginning of that which could be a function, class,
 * file or folder. Returns the position of the narrowest, counted from 1, or 0.
 */
static size_t match(struct matching *matching, const struct diff_test *test, const char *nodeid, bool as_written)
{
	SCOPED(str) char *prefix = xstrdup(nodeid);
	size_t narrowest = 0;

	for (size_t end = strlen(nodeid); end > 0; end--) {
		bool is_file_of_outside = test->is_outside && nodeid[end] == ' ';

		if (nodeid[end] && !strchr("/:[.", nodeid[end]) && !is_file_of_outside)
			continue;
		prefix[end] = '\0';
		size_t position = string_index_get(&matching->by_id, prefix);

		if (!position || !(is_file_of_outside || nodeid_is_under(nodeid, prefix)))
			continue;
		struct entry_use *use = &matching->uses[position - 1];

		if (!as_written && use->matches_as_written)
			continue;
		use->matches = true;
		use->matches_as_written = as_written;
		use->has_other_than_pass |= test->outcome != OUTCOME_PASSED && test->outcome != OUTCOME_SKIPPED;
		narrowest = narrowest ? narrowest : position;
	}
	return narrowest;
}

/* PyTorch's CI spells ids from the folder test/, and a campaign spells them from the checkout. */
static size_t match_other_spelling(struct matching *matching, const struct diff_test *test)
{
	SCOPED(str) char *longer = xasprintf("test/%s", test->nodeid);

	return match(matching, test, str_starts(test->nodeid, "test/") ? test->nodeid + strlen("test/") : longer,
		     false);
}

static void index_entries(struct matching *matching, const struct baseline_file *list, const char *dir)
{
	for (size_t i = 0; i < list->entry_count; i++) {
		const char *given = list->entries[i].nodeid;
		SCOPED(str) char *relative = nodeid_relative(dir, given, &(struct err){ 0 });
		size_t *position = string_index_at(&matching->by_id, str_or(relative, given));

		*position = *position ? *position : i + 1;
		matching->uses[i].first = *position - 1;
	}
}

void known_list_apply(const struct baseline_file *list, const char *dir, const struct diff_side *now,
		      struct diff_side *before, cJSON *unmatched)
{
	SCOPED(mem) struct entry_use *uses = xcalloc(list->entry_count + 1, sizeof *uses);
	SCOPED(mem) size_t *positions = xcalloc(now->count + 1, sizeof *positions);
	struct matching matching = { .uses = uses };

	index_entries(&matching, list, dir);
	/* Ids as they are written come first, since a project may have both test/a.py and a.py. */
	for (size_t i = 0; i < now->count; i++)
		positions[i] = match(&matching, &now->tests[i], now->tests[i].nodeid, true);
	for (size_t i = 0; i < now->count; i++) {
		size_t other = match_other_spelling(&matching, &now->tests[i]);

		positions[i] = positions[i] ? positions[i] : other;
	}
	string_index_drop(&matching.by_id);
	for (size_t i = 0; i < now->count; i++) {
		const struct diff_test *test = &now->tests[i];

		/* An entry for a file says that some of its tests fail, so passes are news only once none does. */
		if (positions[i] && (diff_fails(test) || !uses[positions[i] - 1].has_other_than_pass))
			diff_side_add(before,
				      (struct diff_test){ .nodeid = xstrdup(test->nodeid),
							  .outcome = OUTCOME_FAILED,
							  .message = xstrdup(list->entries[positions[i] - 1].reason),
							  .is_outside = test->is_outside });
	}
	/* A shard, a rerun or a run that has collected nothing cannot show that a test is gone. */
	for (size_t i = 0; i < list->entry_count && now->has_all && !now->is_shard; i++) {
		if (uses[uses[i].first].matches)
			continue;
		cJSON *entry = json_push_object(unmatched);

		json_set_str(entry, "nodeid", list->entries[i].nodeid);
		json_set_int(entry, "line", list->entries[i].line);
	}
}
