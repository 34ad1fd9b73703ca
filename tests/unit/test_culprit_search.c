/*
 * A test's history is a string with a letter for each revision: P passes, F fails, O fails in another way, S is
 * skipped, A is absent, L gives no verdict, f fails every second run, and D fails only after its predecessors.
 */
#include "daemon/core/culprit_search.h"
#include "tests/unit/unit.h"

enum { MOST_REVISIONS = 300, MOST_TESTS = 1000 };

static struct world {
	const char *histories[MOST_TESTS];
	const char *unbuildable; /* It has an x for each revision that does not build. */
	const char *fingerprint; /* That of every build. */
	struct culprit_revision revisions[MOST_REVISIONS], merges[MOST_REVISIONS];
	struct culprit_test tests[MOST_TESTS];
	struct culprit_build builds[MOST_REVISIONS];
	struct culprit_counts *counts[MOST_REVISIONS];
	struct culprit_search search;
	struct culprit_conclusion found;
	bool does_one_run; /* Only one run of one test is done of each step. */
	int runs, first_estimate;
} world;

static int reset(void **state)
{
	culprit_conclusion_drop(&world.found);
	for (int revision = 0; revision < MOST_REVISIONS; revision++)
		free(world.counts[revision]);
	memset(&world, 0, sizeof world);
	return 0;
}

static struct culprit_test *add(const char *history)
{
	struct culprit_test *test = &world.tests[world.search.test_count];

	world.histories[world.search.test_count++] = history;
	world.search.revision_count = (int)strlen(history);
	*test = (struct culprit_test){ .bad = world.search.revision_count - 1 };
	return test;
}

static void run_once(int test, int revision, bool after_predecessors)
{
	struct culprit_counts *counts = &world.counts[revision][after_predecessors * world.search.test_count + test];
	char letter = world.histories[test][revision];

	if (letter == 'f')
		letter = counts->failed > counts->passed ? 'P' : 'F';
	if (letter == 'D')
		letter = after_predecessors ? 'F' : 'P';
	counts->passed += letter == 'P';
	counts->failed += letter == 'F';
	counts->failed_other += letter == 'O';
	counts->skipped += letter == 'S';
	counts->absent += letter == 'A';
	counts->lost += letter == 'L';
	world.runs++;
}

static void build(int revision)
{
	assert_null(world.counts[revision]);
	world.counts[revision] = xcalloc(2 * (size_t)world.search.test_count, sizeof(struct culprit_counts));
	world.builds[world.search.build_count++] =
		(struct culprit_build){ .revision = revision,
					.has_failed = world.unbuildable && world.unbuildable[revision] == 'x',
					.fingerprint = world.fingerprint,
					.alone = world.counts[revision],
					.after_predecessors = world.counts[revision] + world.search.test_count };
}

static void take(const struct culprit_step *step)
{
	if (step->action == CULPRIT_BUILD) {
		build(step->revision);
	} else if (step->action == CULPRIT_LIST_MERGE) {
		assert_false(world.revisions[step->revision].is_listed);
		world.revisions[step->revision] = world.merges[step->revision];
	} else {
		assert_int_equal(step->revision, world.builds[world.search.build_count - 1].revision);
		assert_false(world.builds[world.search.build_count - 1].has_failed);
		for (int i = 0; i < (world.does_one_run ? 1 : step->test_count * step->repeats); i++)
			run_once(step->tests[i % step->test_count], step->revision, step->after_predecessors);
	}
}

/* Plays the search to its end, and returns the number of builds. */
static int play(void)
{
	world.search.revisions = world.revisions;
	world.search.tests = world.tests;
	world.search.builds = world.builds;
	for (int steps = 0; (world.found = culprit_search_conclude(&world.search)).next.action; steps++) {
		assert_true(steps < 20000);
		if (!steps)
			world.first_estimate = world.found.builds_left;
		if (world.found.next.action == CULPRIT_BUILD)
			assert_true(world.found.builds_left > 0);
		take(&world.found.next);
		culprit_conclusion_drop(&world.found);
	}
	assert_int_equal(world.found.builds_left, 0);
	for (int test = 0; test < world.search.test_count; test++)
		assert_int_not_equal(world.found.verdicts[test].finding, CULPRIT_SEARCHING);
	return world.search.build_count;
}

static void merge(int revision, const int *inside, int count)
{
	world.revisions[revision].is_merge = true;
	world.merges[revision] = (struct culprit_revision){
		.is_merge = true, .is_listed = true, .inside = inside, .inside_count = count
	};
}

#define assert_finding(test, expected) assert_int_equal(world.found.verdicts[test].finding, expected)
#define assert_culprit(test, first, last)                                                                              \
	do {                                                                                                           \
		assert_finding(test, CULPRIT_FOUND);                                                                   \
		assert_int_equal(culprit_of(test)->revisions[0], first);                                               \
		assert_int_equal(culprit_of(test)->revisions[culprit_of(test)->revision_count - 1], last);             \
	} while (0)

static const struct culprit *culprit_of(int test)
{
	return &world.found.culprits[world.found.verdicts[test].culprit];
}

TEST(tests_share_builds_and_each_culprit_has_its_control)
{
	add("PPPPPPPPPPPPPFFFF");
	add("PPPFFFFFFFFFFFFFF");
	add("PPPPPPPPPPPPPFFFF");
	assert_int_equal(play(), 9);
	assert_int_equal(world.first_estimate, 6);
	assert_int_equal(world.found.culprit_count, 2);
	assert_culprit(1, 3, 3);
	assert_culprit(0, 13, 13);
	assert_int_equal(world.found.culprits[1].parent, 12);
	assert_int_equal(world.found.culprits[1].test_count, 2);
	assert_int_equal(world.found.verdicts[2].at_culprit.failed, 3);
	assert_int_equal(world.found.verdicts[2].at_parent.passed, 3);
}

TEST(the_ends_settle_tests_that_have_no_culprit)
{
	add("FFFFFFFFF");
	add("PPPPPPPPP");
	add("fffffffff");
	add("PPPPPPPPO");
	add("PPPPPPPPL");
	assert_int_equal(play(), 2);
	assert_finding(0, CULPRIT_FAILS_ON_GOOD);
	assert_finding(1, CULPRIT_NOT_REPRODUCED);
	assert_finding(2, CULPRIT_FLAKY);
	assert_finding(3, CULPRIT_NOT_REPRODUCED);
	assert_finding(4, CULPRIT_UNDECIDED);
	assert_non_null(world.found.verdicts[4].note);
	assert_false(world.found.build_is_unused);
}

TEST(a_flaky_test_gets_the_repeats_that_its_rate_needs)
{
	add("PPPPPffff");
	add("ffFFFFFFF");
	play();
	assert_culprit(0, 5, 5);
	assert_true(world.found.verdicts[0].at_parent.passed >= 10);
	assert_culprit(1, 2, 2);
	assert_true(world.found.verdicts[1].at_culprit.failed >= 10);
}

TEST(beside_a_revision_that_does_not_build_the_answer_is_a_range)
{
	world.unbuildable = "...xx..x.";
	add("PPPPFFFFF");
	add("PPPPPPFFF");
	play();
	assert_culprit(0, 3, 5);
	assert_culprit(1, 6, 6);
}

TEST(a_long_run_of_broken_builds_is_not_tried_one_by_one)
{
	char history[257] = "", unbuildable[257] = "";

	memset(history, 'F', 256);
	memset(history, 'P', 100);
	memset(unbuildable, '.', 256);
	memset(unbuildable + 30, 'x', 170);
	world.unbuildable = unbuildable;
	add(history);
	assert_true(play() <= 25);
	assert_culprit(0, 30, 200);
}

TEST(an_end_that_does_not_build_is_replaced_by_its_neighbour)
{
	world.unbuildable = "........x";
	add("PPPPFFFFF");
	add("PPPPPPPPF");
	play();
	assert_culprit(0, 4, 4);
	assert_finding(1, CULPRIT_UNDECIDED);
	reset(NULL);
	world.unbuildable = "x........";
	add("PPPPFFFFF");
	add("PFFFFFFFF");
	play();
	assert_culprit(0, 4, 4);
	assert_finding(1, CULPRIT_UNDECIDED);
}

TEST(a_command_that_fails_at_both_ends_is_not_tried_elsewhere)
{
	world.unbuildable = "xxxxxxxxx";
	add("PPPPFFFFF");
	assert_int_equal(play(), 2);
	assert_true(world.found.no_end_builds);
	assert_finding(0, CULPRIT_UNDECIDED);
}

TEST(another_failure_or_a_skip_is_neither_good_nor_bad)
{
	add("PPPOOOOOOPPPPFFFF");
	add("PPFFFOOOOOOFFFFFF");
	add("PPPPPPOOOOFFFFFFF");
	add("PPPPPPPSSSPFFFFFF");
	add("OOOOOOOOOOFFFFFFF");
	add("OOOOOOPPPPPPFFFFF");
	play();
	assert_culprit(0, 13, 13);
	assert_culprit(1, 2, 2);
	assert_culprit(2, 6, 10);
	assert_culprit(3, 11, 11);
	assert_finding(4, CULPRIT_FAILS_ON_GOOD);
	assert_culprit(5, 12, 12);
}

TEST(a_test_may_be_newer_than_the_good_end)
{
	add("AAAAAAAAAPPPFFFFF");
	add("AAAAAFFFFFFFFFFFF");
	play();
	assert_culprit(0, 12, 12);
	assert_culprit(1, 5, 5);
	assert_true(world.found.verdicts[1].at_parent.absent);
	assert_non_null(world.found.verdicts[1].note);
}

TEST(a_test_that_passes_alone_is_run_after_its_predecessors)
{
	add("PPPDDDDDD")->has_predecessors = true;
	add("PPPPPPFFF")->has_predecessors = true;
	add("PPPPPPPPP")->has_predecessors = true;
	play();
	assert_culprit(0, 3, 3);
	assert_true(world.found.verdicts[0].after_predecessors);
	assert_culprit(1, 6, 6);
	assert_false(world.found.verdicts[1].after_predecessors);
	assert_finding(2, CULPRIT_NOT_REPRODUCED);
}

TEST(an_older_good_end_is_built_only_if_a_test_fails_at_the_newer)
{
	add("PPPPPPFFF");
	add("FFFFPPPFF")->good = 4;
	play();
	assert_culprit(0, 6, 6);
	assert_culprit(1, 7, 7);
	assert_null(world.counts[0]);
}

TEST(equal_fingerprints_and_results_mean_that_the_build_was_not_used)
{
	const char *const histories[] = { "FFFFF", "PPPPP", "PPFFF", "OOFFF" };

	for (size_t i = 0; i < ARRAY_LEN(histories); i++) {
		reset(NULL);
		world.fingerprint = "same";
		add(histories[i]);
		play();
		assert_int_equal(world.found.build_is_unused, i < 2);
	}
}

/* Revisions 0 to 8 are the first-parent line. 6 merges a branch from 2, whose commit 11 merges one from 9. */
TEST(merges_are_followed_by_first_parent_and_then_inside)
{
	static const int branch[] = { 2, 9, 10, 11, 12 }, nested[] = { 9, 13, 14 };

	merge(6, branch, ARRAY_LEN(branch));
	merge(11, nested, ARRAY_LEN(nested));
	add("PPPPPPFFFPFFFPP")->bad = 8;
	add("PPPPPPFFFFFFFFF")->bad = 8;
	add("PPPPPPFFFPPFFPF")->bad = 8;
	add("PPPPPPFFFPPPPPP")->bad = 8;
	add("PPFFFFFFFFFFFFF")->bad = 8;
	add("PPPPPPfffPPPfPP")->bad = 8;
	play();
	assert_culprit(0, 10, 10);
	assert_int_equal(culprit_of(0)->merge, 6);
	assert_culprit(1, 9, 9);
	assert_int_equal(culprit_of(1)->parent, 2);
	assert_culprit(2, 14, 14);
	assert_culprit(3, 6, 6);
	assert_int_equal(culprit_of(3)->merge, -1);
	assert_culprit(4, 2, 2);
	assert_culprit(5, 12, 12);
}

TEST(a_test_runs_only_on_the_builds_within_its_range)
{
	for (int test = 0; test < MOST_TESTS; test++)
		add(test % 2 ? "PPPFFFFFFFFFFFFFF" : "PPPPPPPPPPPPPFFFF");
	play();
	assert_int_equal(world.found.culprit_count, 2);
	assert_int_equal(world.runs, MOST_TESTS * (4 + 4 + 4 * 3));
}

/* Whatever the results, a search ends, builds nothing twice, and names only a revision where the test has failed. */
TEST(any_history_ends_even_if_steps_are_done_in_part)
{
	static const int branch[] = { 1, 12, 13, 14, 15 };

	EACH_SEED(300) {
		char histories[3][17] = { "" }, unbuildable[17] = "";

		reset(NULL);
		merge(2 + below(10), branch, ARRAY_LEN(branch));
		for (int revision = 0; revision < 16; revision++) {
			unbuildable[revision] = below(8) ? '.' : 'x';
			for (int test = 0; test < 3; test++)
				histories[test][revision] =
					(revision < 6 ? "PPPPPPPPFOSALfD" : "FFFFFFFFPOSALfD")[below(15)];
		}
		for (int test = 0; test < 3; test++) {
			struct culprit_test *added = add(histories[test]);

			*added = (struct culprit_test){ .good = below(3), .bad = 11 - test, .has_predecessors = test };
		}
		world.unbuildable = unbuildable;
		world.does_one_run = seed % 2;
		play();
		ARRAY_EACH(verdict, world.found.verdicts, 3)
			if (verdict->finding == CULPRIT_FOUND)
				assert_true(verdict->at_culprit.failed >= 2);
	}
}

#define FRESH(name) cmocka_unit_test_teardown(name, reset)

RUN(FRESH(tests_share_builds_and_each_culprit_has_its_control), FRESH(the_ends_settle_tests_that_have_no_culprit),
    FRESH(a_flaky_test_gets_the_repeats_that_its_rate_needs),
    FRESH(beside_a_revision_that_does_not_build_the_answer_is_a_range),
    FRESH(a_long_run_of_broken_builds_is_not_tried_one_by_one),
    FRESH(an_end_that_does_not_build_is_replaced_by_its_neighbour),
    FRESH(a_command_that_fails_at_both_ends_is_not_tried_elsewhere),
    FRESH(another_failure_or_a_skip_is_neither_good_nor_bad), FRESH(a_test_may_be_newer_than_the_good_end),
    FRESH(a_test_that_passes_alone_is_run_after_its_predecessors),
    FRESH(an_older_good_end_is_built_only_if_a_test_fails_at_the_newer),
    FRESH(equal_fingerprints_and_results_mean_that_the_build_was_not_used),
    FRESH(merges_are_followed_by_first_parent_and_then_inside), FRESH(a_test_runs_only_on_the_builds_within_its_range),
    FRESH(any_history_ends_even_if_steps_are_done_in_part))
