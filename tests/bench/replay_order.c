/*
 * Replays a history of test results through the order of --order likely, and prints how early each order finds the new
 * failures. docs/reference/performance.md has the data's source and the results.
 *
 * usage: replay_order FILE, where FILE has ABB's columns: Id;Name;Duration;LastRun;LastResults;Verdict;Cycle
 */
#include "common/index.h"
#include "common/textfile.h"
#include "daemon/core/ordering.h"

enum { WARM_UP = 10, LAST_TUNED = 160, FEWEST_TESTS = 20, SEEDS = 30, LARGEST_FILE = 256 << 20 };
enum column { COLUMN_NAME = 1, COLUMN_DURATION, COLUMN_VERDICT = 5, COLUMN_CYCLE, COLUMN_COUNT };
enum order { LIKELY, RANDOM, SHORTEST, LISTED, ORDER_COUNT };
static const char *const ORDER_NAMES[] = { "--order likely", "random", "shortest first", "as listed" };

/* A failure is new if the test passed the time before. By the wider meaning, so is one in a test's first run. */
enum meaning { AFTER_A_PASS, OR_FIRST_RUN, MEANING_COUNT };

struct row {
	size_t test;
	double seconds;
	bool failed;
};

struct score {
	int cycles;
	double apfdc[ORDER_COUNT], first[ORDER_COUNT];
};

struct replay {
	struct string_index names;
	struct ordering_test *tests; /* what earlier cycles have shown of each */
	struct row *rows;            /* of the present cycle */
	size_t test_count, row_count;
	int cycle;                             /* It counts from 1. */
	struct score scores[2][MEANING_COUNT]; /* of the cycles up to LAST_TUNED, and of those after */
};

static bool is_new_failure(const struct replay *replay, const struct row *row, enum meaning meaning)
{
	const struct track_record *record = &replay->tests[row->test].record;

	return row->failed && !is_known_failure(record) && (record->is_known || meaning == OR_FIRST_RUN);
}

/* APFDc is the mean share of the cycle's time that is still to come when a failure is half way through its test. */
static void add_score(struct replay *replay, enum order order, const int *sequence, double weight)
{
	for (enum meaning meaning = 0; meaning < MEANING_COUNT; meaning++) {
		struct score *score = &replay->scores[replay->cycle > LAST_TUNED][meaning];
		double now = 0, first = 0, sum = 0;
		int found = 0;

		for (size_t i = 0; i < replay->row_count; i++) {
			const struct row *row = &replay->rows[sequence[i]];

			now += row->seconds;
			if (!is_new_failure(replay, row, meaning))
				continue;
			first = found++ ? first : now;
			sum += now - row->seconds / 2;
		}
		if (!found)
			continue;
		score->cycles += order == LIKELY;
		score->apfdc[order] += weight * (1 - sum / found / now);
		score->first[order] += weight * first / now;
	}
}

static int by_seconds(const void *a, const void *b, void *context)
{
	const struct ordering_test *tests = context;
	int left = *(const int *)a, right = *(const int *)b;

	return tests[left].seconds != tests[right].seconds ? COMPARE(tests[left].seconds, tests[right].seconds)
							   : COMPARE(left, right);
}

/* The data has no files and no processes, so each test is a file, and nothing is lost on a start. */
static void score_cycle(struct replay *replay)
{
	size_t count = replay->row_count;
	SCOPED(mem) struct ordering_test *tests = xcalloc(count, sizeof *tests);
	SCOPED(mem) struct ordering_file *files = xcalloc(count, sizeof *files);
	SCOPED(mem) int *sequence = xcalloc(count, sizeof *sequence);

	for (int i = 0; i < (int)count; i++) {
		tests[i] = replay->tests[replay->rows[i].test];
		tests[i].file = sequence[i] = i;
	}
	SCOPED(ordering) struct ordering ordering = ordering_make(&(struct ordering_facts){
		.tests = tests, .test_count = count, .files = files, .file_count = count, .time_left = INFINITY });

	add_score(replay, LIKELY, ordering.tests, 1);
	add_score(replay, LISTED, sequence, 1);
	qsort_r(sequence, count, sizeof *sequence, by_seconds, tests);
	add_score(replay, SHORTEST, sequence, 1);
	for (int seed = 0; seed < SEEDS; seed++) {
		for (size_t left = count; left > 1; left--) {
			size_t chosen = (size_t)lrand48() % left;
			int last = sequence[left - 1];

			sequence[left - 1] = sequence[chosen];
			sequence[chosen] = last;
		}
		add_score(replay, RANDOM, sequence, 1.0 / SEEDS);
	}
}

/* The cycle is scored before its results are remembered, as the store's trigger would remember them. */
static void end_cycle(struct replay *replay)
{
	if (++replay->cycle > WARM_UP && replay->row_count >= FEWEST_TESTS)
		score_cycle(replay);
	ARRAY_EACH(row, replay->rows, replay->row_count) {
		struct ordering_test *test = &replay->tests[row->test];

		test->seconds = row->seconds;
		test->record.is_known = true;
		test->record.verdicts += test->record.verdicts < VERDICTS_REMEMBERED;
		test->record.failures = (test->record.failures << 1 | row->failed) & ((1 << VERDICTS_REMEMBERED) - 1);
	}
	replay->row_count = 0;
}

/* Of a test's repeats in a cycle, the last counts. */
static void add_row(struct replay *replay, char *const *columns)
{
	size_t *number = string_index_at(&replay->names, columns[COLUMN_NAME]);
	struct row *same = NULL;

	if (!*number) {
		ARRAY_PUSH(replay->tests, replay->test_count)->seconds = -1;
		*number = replay->test_count;
	}
	ARRAY_EACH(row, replay->rows, replay->row_count)
		same = row->test == *number - 1 ? row : same;
	if (!same)
		same = ARRAY_PUSH(replay->rows, replay->row_count);
	*same = (struct row){ .test = *number - 1,
			      .seconds = fmax(1, strtod(columns[COLUMN_DURATION], NULL)),
			      .failed = str_equal(columns[COLUMN_VERDICT], "1") };
}

static int replay_text(struct replay *replay, char *rest, struct err *e)
{
	long present = 0, cycle, line_number = 1;

	text_next_line(&rest);
	for (char *line; (line = text_next_line(&rest));) {
		char *columns[COLUMN_COUNT];

		line_number++;
		if (!*line)
			continue;
		for (int i = 0; i < COLUMN_COUNT; i++)
			columns[i] = strsep(&line, ";");
		if (!columns[COLUMN_CYCLE] || !str_to_long(columns[COLUMN_CYCLE], &cycle) || cycle < present)
			return err_input(e, "line %ld is not a row of seven columns, in the order of the cycles",
					 line_number);
		if (cycle != present && replay->row_count)
			end_cycle(replay);
		present = cycle;
		add_row(replay, columns);
	}
	end_cycle(replay);
	return 0;
}

static void print_score(const struct score *score, const char *cycles, const char *failures)
{
	printf("\n%s: %d have failures %s\n%-16s APFDc  time to the first\n", cycles, score->cycles, failures, "");
	for (enum order order = 0; order < ORDER_COUNT && score->cycles; order++)
		printf("%-16s %.3f  %4.1f%%\n", ORDER_NAMES[order], score->apfdc[order] / score->cycles,
		       100 * score->first[order] / score->cycles);
}

int main(int argc, char **argv)
{
	static struct replay replay;
	SCOPED(buf) struct buf text = { 0 };
	struct err error = { .msg = "usage: replay_order FILE" };

	srand48(1);
	if (argc != 2 || textfile_read(argv[1], LARGEST_FILE, &text, &error) < 0 ||
	    (text.data && replay_text(&replay, text.data, &error) < 0)) {
		fprintf(stderr, "%s\n", error.msg);
		return 2;
	}
	printf("%d cycles, %zu tests\n", replay.cycle, replay.test_count);
	for (int is_later = 0; is_later < 2; is_later++) {
		const char *cycles = is_later ? "Cycles that were held out" : "Cycles that were tuned on";

		print_score(&replay.scores[is_later][AFTER_A_PASS], cycles, "after a pass");
		print_score(&replay.scores[is_later][OR_FIRST_RUN], cycles, "after a pass or in a first run");
	}
	return 0;
}
