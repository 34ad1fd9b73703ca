#include "daemon/core/shards.h"
#include "daemon/intake/durations_file.h"
#include "tests/unit/unit.h"

enum { MOST_ITEMS = 20000, MOST_SHARDS = 64, TOLERANCE = 5 };

static struct shard_item items[MOST_ITEMS];
static size_t count;
static long loads[MOST_SHARDS];

static void add_class(int tests, long cost, long process_cost, bool starts_file)
{
	for (int i = 0; i < tests; i++)
		items[count++] = (struct shard_item){
			.cost = cost, .process_cost = process_cost, .starts_file = starts_file && !i, .starts_class = !i
		};
}

/* Divides the items, checks the loads against its own sums, and returns the longest over the shortest. */
static double divide(int shards, int *processes)
{
	long sums[MOST_SHARDS] = { 0 }, longest = 0, shortest = LONG_MAX;
	bool has_file[MOST_SHARDS] = { false };

	shards_divide(items, count, shards, TOLERANCE, loads);
	*processes = 0;
	ARRAY_EACH(item, items, count) {
		assert_in_range(item->shard, 0, shards - 1);
		if (item->starts_file)
			memset(has_file, 0, sizeof has_file);
		*processes += !has_file[item->shard];
		sums[item->shard] += item->cost + (has_file[item->shard] ? 0 : item->process_cost);
		has_file[item->shard] = true;
	}
	for (int shard = 0; shard < shards; shard++) {
		assert_int_equal(loads[shard], sums[shard]);
		longest = sums[shard] > longest ? sums[shard] : longest;
		shortest = sums[shard] < shortest ? sums[shard] : shortest;
	}
	count = 0;
	return (double)longest / (double)shortest;
}

TEST(files_stay_whole_if_that_is_even)
{
	static const int sizes[] = { 3, 3, 2, 2, 2 }; /* The longest first, each to the shorter shard, gives 7 and 5. */
	int processes;

	ARRAY_EACH(size, sizes, ARRAY_LEN(sizes))
		add_class(*size, 1000, 0, true);
	assert_near(divide(2, &processes), 1, 0);
	assert_int_equal(processes, 5);
}

TEST(a_large_file_is_cut_between_its_classes)
{
	int processes;

	for (int class = 0; class < 6; class ++)
		add_class(10, 1000, 100, !class);
	assert_near(divide(3, &processes), 1, 0);
	for (int i = 0; i < 60; i++)
		assert_int_equal(items[i].shard, items[i - i % 10].shard);
}

TEST(processes_count_as_time)
{
	int processes;

	add_class(1, 50000, 5000, true);
	for (int file = 0; file < 11; file++)
		add_class(1, 1, 5000, true);
	assert_near(divide(2, &processes), 1, 0.01);
}

TEST(long_tests_of_one_file_are_parted)
{
	int processes;

	add_class(2, 60000, 0, true);
	for (int file = 0; file < 8; file++)
		add_class(10, 1000, 0, true);
	assert_near(divide(2, &processes), 1, 0);
	assert_int_equal(processes, 10);
}

TEST(shards_may_be_empty)
{
	int processes;

	assert_true(isnan(divide(3, &processes)));
	add_class(2, 1000, 0, true);
	assert_true(isinf(divide(5, &processes)));
	assert_int_not_equal(items[0].shard, items[1].shard);
}

/* The sizes of files, and the times of tests, each span orders of magnitude, as in a real suite. */
TEST(uneven_suites_come_out_within_ten_percent_with_few_cuts)
{
	int judged = 0, cuts = 0, all_shards = 0;

	EACH_SEED(400) {
		int files = 1 + below(40), shards = 2 + below(seed % 4 ? 7 : 30), processes;
		long process_cost = below(2) ? below(5000) : 0, total = 0, longest = 0, shortest = LONG_MAX;

		for (int file = 0; file < files; file++)
			for (int class = 0, classes = 1 + below(5); class < classes; class ++)
				add_class((int)exp(4.5 * drand48()), (long)exp(3 + 5 * drand48()), process_cost,
					  !class);
		ARRAY_EACH(item, items, count) {
			item->cost *= below(50) ? 1 + below(3) : 40;
			total += item->cost;
			longest = item->cost > longest ? item->cost : longest;
			shortest = item->cost < shortest ? item->cost : shortest;
		}
		double ratio = divide(shards, &processes);

		/* With a test of over half a share, or none under a tenth, there may be no even division. */
		if (2 * (longest + process_cost) > total / shards || 10 * shortest > total / shards)
			continue;
		assert_true(ratio <= 1.1);
		judged++;
		cuts += processes - files;
		all_shards += shards;
	}
	print_message("%d suites, %d cuts for %d shards\n", judged, cuts, all_shards);
	assert_true(judged > 200 && cuts < all_shards);
}

static struct durations parse(const char *text, const char *variables)
{
	SCOPED(strv) struct strv env = { 0 };
	struct durations durations = { 0 };

	strv_split(&env, variables, ";");
	assert_int_equal(durations_parse(text, "times", &env, &durations, IGNORE_ERROR), 0);
	return durations;
}

TEST(test_times_are_chosen_as_pytorch_does)
{
	static const char text[] = "{\"rocm\": {\"slow\": {\"test_ops\": 7}},"
				   " \"default\": {\"distributed\": {\"distributed/test_a\": 9, \"test_ops\": 1},"
				   " \"default\": {\"test_ops\": 2, \"test_nn\": 3}, \"slow\": {\"test_nn\": 4}}}";
	SCOPED(durations) struct durations plain = parse(text, "");
	SCOPED(durations) struct durations slow = parse(text, "JOB_NAME=rocm / test (slow, 1, 2);TEST_CONFIG=slow");

	assert_near(durations_of_file(&plain, "test/test_ops.py"), 2, 0);
	assert_near(durations_of_file(&plain, "test/distributed/test_a.py[gloo]"), 9, 0);
	assert_near(durations_of_file(&plain, "test/test_new.py"), -1, 0);
	assert_near(durations_of_file(&slow, "test_ops.py"), 7, 0);
	assert_near(durations_of_file(&slow, "test/test_nn.py::TestNN::test_x"), 4, 0);
}

#define ATTEMPT(id, started)                                                                                           \
	"{\"type\":\"attempt\",\"nodeid\":\"" id "\",\"outcome\":\"passed\",\"slot\":\"cpu\",\"duration\":1,"          \
	"\"started\":" started "}\n"
#define RESULT(id, seconds) "{\"type\":\"result\",\"nodeid\":\"" id "\",\"duration\":" seconds "}\n"
#define RUN_OF(kind) "{\"type\":\"run\",\"kind\":\"" kind "\"}\n"

TEST(an_export_gives_its_latest_times_and_the_cost_of_a_process)
{
	/* clang-format off */
	static const char text[] =
		RUN_OF("primary") ATTEMPT("a.py::x", "100") ATTEMPT("a.py::y", "101.25") ATTEMPT("b.py::x", "110.25")
		RESULT("a.py::x", "1") RESULT("a.py::y", "1") RESULT("b.py::x", "null")
		RUN_OF("rerun") RESULT("a.py::x", "5")
		RUN_OF("diagnostic") RESULT("a.py::y", "50");
	/* clang-format on */
	SCOPED(durations) struct durations durations = parse(text, "");

	assert_near(durations_of_test(&durations, "a.py::x"), 5, 0);
	assert_near(durations_of_test(&durations, "test/a.py::y"), 1, 0);
	assert_near(durations_of_test(&durations, "b.py::x"), -1, 0);
	assert_near(durations.between_tests, 0.25, 0);
	assert_near(durations.between_files, 8, 0);
}

RUN(CASE(files_stay_whole_if_that_is_even), CASE(a_large_file_is_cut_between_its_classes),
    CASE(processes_count_as_time), CASE(long_tests_of_one_file_are_parted), CASE(shards_may_be_empty),
    CASE(uneven_suites_come_out_within_ten_percent_with_few_cuts), CASE(test_times_are_chosen_as_pytorch_does),
    CASE(an_export_gives_its_latest_times_and_the_cost_of_a_process))
