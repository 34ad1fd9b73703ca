#include "daemon/triage/culprit_state.h"

#include "common/index.h"
#include "daemon/store/runs.h"

static const char DOCUMENT[] = "culprit_search";

/* clang-format off */
#define TEST(member) SPARSE_FIELD(struct sought_test, member)
static const struct field TEST_FIELDS[] = {
	TEST(nodeid), TEST(good), TEST(own_signature), TEST(is_timeout), TEST(good_position), TEST(assertion),
	TEST(is_hazard), TEST(has_vanished), TEST(is_file), TEST(attempt), TEST(attempt_run), TEST(batch), { 0 }
};

static const struct field MERGE_FIELDS[] = { FIELD(struct listed_merge, id), FIELD(struct listed_merge, inside), { 0 } };

/* The counts are not in the table: see encode_counts. */
#define PAST(member) FIELD(struct past_build, member)
static const struct field PAST_BUILD_FIELDS[] = { PAST(revision), PAST(seconds), PAST(problem), PAST(fingerprint), { 0 } };

#define STATE(member) FIELD(struct culprit_state, member)
#define LIST(member, table) LIST_FIELD(struct culprit_state, member, table)
static const struct field STATE_FIELDS[] = {
	STATE(repository), STATE(good), STATE(bad), STATE(labels), LIST(tests, TEST_FIELDS),
	LIST(revisions, REVISION_FIELDS), STATE(bad_position), LIST(merges, MERGE_FIELDS), LIST(builds, PAST_BUILD_FIELDS),
	STRUCT_FIELD(struct culprit_state, latest, BUILD_FIELDS), STATE(latest_variables), STATE(linked_words), { 0 }
};
/* clang-format on */

static const char LETTERS[] = "pfosal";

static int *count_of_letter(struct culprit_counts *counts, char letter)
{
	int *members[] = { &counts->passed,  &counts->failed, &counts->failed_other,
			   &counts->skipped, &counts->absent, &counts->lost };
	const char *found = strchr(LETTERS, letter);

	return found ? members[found - LETTERS] : &counts->lost;
}

/*
 * The state is read and written on the loop after each trial, and an object for each of thousands of tests on each
 * build would be too slow. So a run of a test is one letter, and a comma ends each test.
 */
static void encode_counts(cJSON *build, const char *key, struct culprit_counts *counts, size_t tests)
{
	SCOPED(buf) struct buf text = { 0 };

	if (!counts)
		return;
	ARRAY_EACH(test, counts, tests) {
		for (const char *letter = LETTERS; *letter; letter++)
			for (int left = *count_of_letter(test, *letter); left > 0; left--)
				buf_putc(&text, *letter);
		buf_putc(&text, ',');
	}
	json_set_str(build, key, buf_str(&text));
}

static struct culprit_counts *decode_counts(const char *text, size_t tests)
{
	struct culprit_counts *counts = text ? xcalloc(tests, sizeof *counts) : NULL;

	for (size_t test = 0; text && *text && test < tests; text++) {
		if (*text == ',')
			test++;
		else
			++*count_of_letter(&counts[test], *text);
	}
	return counts;
}

struct culprit_state culprit_state_load(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *document = store_document(store, run, DOCUMENT);
	struct culprit_state state = { 0 };

	codec_decode(STATE_FIELDS, &state, document);
	const cJSON *stored = json_first(json_get(document, "builds"));

	ARRAY_EACH(build, state.builds.items, state.builds.count) {
		build->alone = decode_counts(json_str(stored, "alone"), state.tests.count);
		build->after_predecessors = decode_counts(json_str(stored, "after_predecessors"), state.tests.count);
		stored = stored->next;
	}
	return state;
}

void culprit_state_save(struct store *store, struct scope run, const struct culprit_state *state)
{
	SCOPED(json) cJSON *document = codec_encode(STATE_FIELDS, state, cJSON_CreateObject());
	cJSON *stored = json_first(json_get(document, "builds"));

	ARRAY_EACH(build, state->builds.items, state->builds.count) {
		encode_counts(stored, "alone", build->alone, state->tests.count);
		encode_counts(stored, "after_predecessors", build->after_predecessors, state->tests.count);
		stored = stored->next;
	}
	store_put_document(store, run, DOCUMENT, document);
}

void culprit_state_drop(struct culprit_state *state)
{
	ARRAY_EACH(build, state->builds.items, state->builds.count) {
		free(build->alone);
		free(build->after_predecessors);
	}
	codec_drop(STATE_FIELDS, state);
}

/* Fills `revisions`, which then point into *memory. The caller frees that. */
static void describe_revisions(const struct culprit_state *state, struct culprit_revision *revisions, int **memory)
{
	SCOPED(string_index) struct string_index positions = { 0 };
	size_t used = 0, needed = 1;

	for (size_t i = 0; i < state->revisions.count; i++) {
		revisions[i].is_merge = state->revisions.items[i].parents.count > 1;
		*string_index_at(&positions, state->revisions.items[i].id) = i;
	}
	ARRAY_EACH(merge, state->merges.items, state->merges.count)
		needed += merge->inside.count;
	int *insides = *memory = xcalloc(needed, sizeof *insides);

	ARRAY_EACH(merge, state->merges.items, state->merges.count) {
		revisions[string_index_get(&positions, merge->id)] =
			(struct culprit_revision){ .is_merge = true,
						   .is_listed = true,
						   .inside = insides + used,
						   .inside_count = (int)merge->inside.count };
		STRV_EACH(id, &merge->inside)
			insides[used++] = (int)string_index_get(&positions, id);
	}
}

struct culprit_conclusion culprit_state_conclude(const struct culprit_state *state)
{
	SCOPED(mem) struct culprit_revision *revisions = xcalloc(state->revisions.count, sizeof *revisions);
	SCOPED(mem) int *insides = NULL;
	SCOPED(mem) struct culprit_test *tests = NULL;
	SCOPED(mem) struct culprit_build *builds = NULL;
	size_t test_count = 0, build_count = 0;

	describe_revisions(state, revisions, &insides);
	ARRAY_EACH(test, state->tests.items, state->tests.count)
		*ARRAY_PUSH(tests, test_count) =
			(struct culprit_test){ .good = test->good_position,
					       .bad = state->bad_position,
					       .has_predecessors = test->attempt != 0,
					       .is_costly = test->is_timeout || test->is_hazard };
	ARRAY_EACH(build, state->builds.items, state->builds.count)
		*ARRAY_PUSH(builds, build_count) =
			(struct culprit_build){ .revision = build->revision,
						.has_failed = build->problem != NULL,
						.fingerprint = build->fingerprint,
						.alone = build->alone,
						.after_predecessors = build->after_predecessors };
	return culprit_search_conclude(&(struct culprit_search){ .revisions = revisions,
								 .revision_count = (int)state->revisions.count,
								 .tests = tests,
								 .test_count = (int)test_count,
								 .builds = builds,
								 .build_count = (int)build_count });
}
