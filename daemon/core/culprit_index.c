#include "daemon/core/culprit_index.h"

#include "common/mem.h"

/* `revisions` is NULL for the first-parent line, where a position is a revision. */
static struct tried_list list_tried(const struct culprit_index *index, const int *revisions, int length)
{
	struct tried_list list = { 0 };

	for (int position = 0; position < length; position++) {
		const struct culprit_build *build = index->build_of[revisions ? revisions[position] : position];

		if (build)
			*ARRAY_PUSH(list.items, list.count) = (struct tried){ .position = position, .build = build };
	}
	return list;
}

struct culprit_index culprit_index_of(const struct culprit_search *search)
{
	size_t revisions = (size_t)search->revision_count + 1;
	struct culprit_index index = { .search = search,
				       .build_of = xcalloc(revisions, sizeof(const struct culprit_build *)),
				       .newest = -1,
				       .merges_up_to = xcalloc(revisions, sizeof(int)),
				       .insides = xcalloc((size_t)search->build_count + 1, sizeof(struct tried_list)) };

	ARRAY_EACH(build, search->builds, search->build_count) {
		index.build_of[build->revision] = build;
		index.latest = build->has_failed ? NULL : build;
		index.has_built |= !build->has_failed;
	}
	ARRAY_EACH(test, search->tests, search->test_count)
		if (test->bad > index.newest)
			index.newest = test->bad;
	for (int revision = 0, merges = 0; revision <= index.newest; revision++) {
		merges += search->revisions[revision].is_merge;
		index.merges_up_to[revision] = merges;
	}
	index.first_parents = list_tried(&index, NULL, index.newest + 1);
	for (int i = 0; i < search->build_count; i++) {
		const struct culprit_revision *revision = &search->revisions[search->builds[i].revision];

		index.insides[i] = list_tried(&index, revision->inside, revision->inside_count);
	}
	return index;
}

void culprit_index_drop(struct culprit_index *index)
{
	for (int i = 0; i < index->search->build_count; i++)
		free(index->insides[i].items);
	free(index->insides);
	free(index->first_parents.items);
	free(index->merges_up_to);
	free((void *)index->build_of);
}
