#include "daemon/intake/manifest_skips.h"

#include "common/index.h"

/* Finds the skip that has the same place and reason as `found`, or adds one. `numbers` counts them from 1. */
static struct lifted_skip *same_skip(struct lifted_skips *skips, struct string_index *numbers,
				     const struct lifted_skip *found)
{
	SCOPED(str) char *key = xasprintf("%s:%d:%s", str_or(found->file, ""), found->line, str_or(found->reason, ""));
	size_t *number = string_index_at(numbers, key);

	if (!*number) {
		*ARRAY_PUSH(skips->items, skips->count) =
			(struct lifted_skip){ .file = xstrdup(str_or(found->file, "")),
					      .line = found->line,
					      .reason = xstrdup(str_or(found->reason, "")) };
		*number = skips->count;
	}
	return &skips->items[*number - 1];
}

static bool has_test_in(const struct lifted_skip *skip, const struct string_index *tests)
{
	STRV_EACH(test, &skip->tests)
		if (string_index_get(tests, test))
			return true;
	return false;
}

struct lifted_skips manifest_skips(const struct manifest *manifest, const struct discovery *discovery)
{
	SCOPED(string_index) struct string_index tests = { 0 };
	SCOPED(string_index) struct string_index numbers = { 0 };
	SCOPED(lifted_skips) struct lifted_skips skips = { 0 };
	struct lifted_skips kept = { 0 };

	ARRAY_EACH(node, manifest->nodes, manifest->node_count)
		*string_index_at(&tests, node->nodeid) = 1;
	ARRAY_EACH(file, discovery->files, discovery->file_count)
		ARRAY_EACH(found, file->lifted.items, file->lifted.count)
			strv_extend(&same_skip(&skips, &numbers, found)->tests, found->tests.items);
	ARRAY_EACH(skip, skips.items, skips.count) {
		if (!has_test_in(skip, &tests))
			continue;
		*ARRAY_PUSH(kept.items, kept.count) = *skip;
		*skip = (struct lifted_skip){ 0 };
	}
	return kept;
}
