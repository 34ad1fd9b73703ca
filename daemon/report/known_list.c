#include "daemon/report/known_list.h"

#include "daemon/framework/pytest/nodeid.h"
#include "daemon/store/documents.h"
#include "daemon/store/runs.h"
#include "proto/options.h"

struct entry_use {
	size_t first; /* The first entry with the same id, which stands for this one. */
	bool matches_as_written, matches;
	bool has_other_than_pass, is_for_another_platform;
};

struct matching {
	struct string_index by_id; /* The positions of the entries, counted from 1. */
	struct entry_use *uses;
	struct skip_index *patterns; /* It has the entries that are no ids. */
	size_t *pattern_entries, pattern_count;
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

/* Like match, for the entries that are patterns. Returns the position of the first. */
static size_t match_patterns(struct matching *matching, const struct diff_test *test)
{
	const size_t *found;

	if (test->is_outside || !matching->pattern_entries)
		return 0;
	size_t count = skip_index_find(matching->patterns, test->nodeid, &found);

	for (size_t i = 0; i < count; i++) {
		struct entry_use *use = &matching->uses[matching->pattern_entries[found[i]]];

		use->matches = true;
		use->has_other_than_pass |= test->outcome != OUTCOME_PASSED && test->outcome != OUTCOME_SKIPPED;
	}
	return count ? matching->pattern_entries[found[0]] + 1 : 0;
}

static void index_pattern(struct matching *matching, const struct skiplist *list, size_t position, const char *dir)
{
	const struct skip_pattern *given = &list->entries[position].pattern;
	SCOPED(skip_pattern) struct skip_pattern located = { .syntax = given->syntax,
							     .text = xstrdup(given->text),
							     .scope = xstrdup(given->scope) };

	skiplist_locate_pattern(list, &located, dir, IGNORE_ERROR);
	skip_index_add(matching->patterns, &located);
	*ARRAY_PUSH(matching->pattern_entries, matching->pattern_count) = position;
}

static void index_entries(struct matching *matching, const struct skiplist *list, const char *dir, const char *arch)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct skip_entry *entry = &list->entries[i];

		matching->uses[i].first = i;
		if (!skiplist_applies(list, entry, (struct skip_platform){ .arch = arch })) {
			matching->uses[i].is_for_another_platform = true;
		} else if (entry->pattern.syntax != SKIP_BY_ID) {
			index_pattern(matching, list, i, dir);
		} else {
			SCOPED(str) char *relative = nodeid_relative(dir, entry->text, IGNORE_ERROR);
			size_t *position = string_index_at(&matching->by_id, str_or(relative, entry->text));

			*position = *position ? *position : i + 1;
			matching->uses[i].first = *position - 1;
		}
	}
}

void known_list_apply(const struct baseline_file *file, const char *dir, const char *arch, const struct diff_side *now,
		      struct diff_side *before, cJSON *unmatched)
{
	const struct skiplist *list = &file->list;
	SCOPED(mem) struct entry_use *uses = xcalloc(list->count + 1, sizeof *uses);
	SCOPED(mem) size_t *positions = xcalloc(now->count + 1, sizeof *positions);
	struct matching matching = { .uses = uses, .patterns = skip_index_new() };

	index_entries(&matching, list, dir, arch);
	/* Ids as they are written come first, since a project may have both test/a.py and a.py. */
	for (size_t i = 0; i < now->count; i++)
		positions[i] = match(&matching, &now->tests[i], now->tests[i].nodeid, true);
	for (size_t i = 0; i < now->count; i++) {
		size_t other = match_other_spelling(&matching, &now->tests[i]);
		size_t pattern = match_patterns(&matching, &now->tests[i]);

		positions[i] = positions[i] ? positions[i] : other ? other : pattern;
	}
	string_index_drop(&matching.by_id);
	skip_index_drop(&matching.patterns);
	free(matching.pattern_entries);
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
	for (size_t i = 0; i < list->count && now->has_all && !now->is_shard; i++) {
		if (uses[uses[i].first].matches || uses[i].is_for_another_platform)
			continue;
		cJSON *entry = json_push_object(unmatched);

		json_set_str(entry, "nodeid", list->entries[i].text);
		json_set_int(entry, "line", list->entries[i].line);
	}
}

void known_list_apply_stored(const struct baseline_file *file, struct store *store, long campaign,
			     const struct diff_side *now, struct diff_side *before, cJSON *unmatched)
{
	struct scope first = { .campaign = campaign, .run = 1 };
	SCOPED(json) cJSON *run = store_run(store, first);
	SCOPED(json) cJSON *fingerprint = store_document(store, first, "fingerprint");

	/* An import has no folder, and any name will do to spell ids from. */
	known_list_apply(file, str_or(option_text(json_get(run, "options"), OPT_dir), "/imported"),
			 json_str(json_get(fingerprint, "gpu"), "arch"), now, before, unmatched);
}
