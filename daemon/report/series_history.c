#include "daemon/report/series_history.h"

#include "common/hash.h"
#include "daemon/loop/masking.h"

/* These letters are in the store, so they cannot be changed. */
static const char MARKS[] = {
	[OUTCOME_PASSED] = 'p',   [OUTCOME_SKIPPED] = 's',  [OUTCOME_XFAILED] = 'x', [OUTCOME_FAILED] = 'f',
	[OUTCOME_ERROR] = 'e',    [OUTCOME_TIMEDOUT] = 't', [OUTCOME_MISSED] = 'm',  [OUTCOME_PENDING] = '?',
	[OUTCOME_EXCLUDED] = '-', [OUTCOME_NOT_RUN] = 'n',
};
enum { MARK_GONE = 'g', MARK_NOT_COLLECTED = 'c' };

enum outcome outcome_of_mark(char mark)
{
	const char *found = memchr(MARKS, mark, sizeof MARKS);

	return found ? (enum outcome)(found - MARKS) : OUTCOME_UNKNOWN;
}

/* Marks are stored with run-length encoding: "pppf" becomes "3p1f". The caller frees the result. */
static char *pack(const char *marks, size_t count)
{
	struct buf packed = { 0 };

	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && marks[end] == marks[start])
			end++;
		buf_printf(&packed, "%zu%c", end - start, marks[start]);
	}
	return buf_take(&packed);
}

/* The tests that joined the series after the marks were made read as pending. The caller frees the result. */
static char *unpack(const char *packed, size_t count)
{
	char *marks = xcalloc(count + 1, 1), *letter;

	memset(marks, MARKS[OUTCOME_PENDING], count);
	for (size_t done = 0; packed && done < count; packed = letter + 1) {
		size_t length = strtoul(packed, &letter, 10);

		if (!*letter)
			break;
		length = length < count - done ? length : count - done;
		memset(marks + done, *letter, length);
		done += length;
	}
	return marks;
}

char *series_history_marks(const struct series_history *history, const struct night_row *night)
{
	return unpack(night->marks, history->tests.count);
}

static void add_test(struct series_history *history, const char *nodeid, bool is_outside)
{
	diff_side_add(
		&history->tests,
		(struct diff_test){ .nodeid = xstrdup(nodeid), .outcome = OUTCOME_PENDING, .is_outside = is_outside });
}

static void add_saved_test(void *context, const struct series_test_row *row)
{
	struct series_history *history = context;

	add_test(history, row->nodeid, row->is_outside);
	history->saved_tests++;
	if (row->digest)
		*string_index_at(&history->masked, row->digest) = history->tests.count;
}

void series_history_read(struct series_history *history, struct store *store, const char *name)
{
	history->name = xstrdup(name);
	store_each_series_test(store, name, add_saved_test, history);
	history->nights = store_night_rows(store, name, &history->night_count);
	history->acceptances = store_acceptances(store, name, &history->acceptance_count);
}

void series_history_drop(struct series_history *history)
{
	ARRAY_EACH(night, history->nights, history->night_count)
		free(night->marks);
	ARRAY_EACH(acceptance, history->acceptances, history->acceptance_count) {
		free(acceptance->reason);
		cJSON_Delete(acceptance->tests);
	}
	ARRAY_EACH(unsaved, history->unsaved, history->unsaved_count)
		free(unsaved->signatures);
	free(history->name);
	free(history->nights);
	free(history->acceptances);
	free(history->unsaved);
	diff_side_drop(&history->tests);
	string_index_drop(&history->masked);
}

/* An id outlives its campaign here, so it may not hold a secret. Its digest lets a later night recognise it. */
static void save_test(const struct series_history *history, struct store *store, size_t number)
{
	const struct diff_test *test = &history->tests.tests[number];
	SCOPED(str) char *masked = masked_copy(test->nodeid);
	struct series_test_row row = { .nodeid = masked, .is_outside = test->is_outside };
	struct digest digest;

	if (!str_equal(masked, test->nodeid)) {
		digest = sha256_of(test->nodeid, strlen(test->nodeid));
		row.digest = digest.hex;
	}
	store_add_series_test(store, history->name, (long)number, &row);
}

bool series_history_save_some(struct series_history *history, struct store *store)
{
	/* The tests come first, so that no marks are ever stored for numbers that a crash would give out again. */
	if (history->saved_tests < history->tests.count) {
		save_test(history, store, history->saved_tests++);
		return true;
	}
	if (!history->unsaved_count)
		return false;
	struct unsaved_night *unsaved = &history->unsaved[--history->unsaved_count];

	store_put_night(store, history->name, series_history_night(history, unsaved->campaign), unsaved->signatures);
	free(unsaved->signatures);
	return true;
}

struct night_row *series_history_night(const struct series_history *history, long campaign)
{
	ARRAY_EACH(night, history->nights, history->night_count)
		if (night->campaign == campaign)
			return night;
	return NULL;
}

static int by_campaign(const void *a, const void *b)
{
	return COMPARE(((const struct night_row *)a)->campaign, ((const struct night_row *)b)->campaign);
}

/* Gives the tests that are stored masked their real ids again, as far as these results have them. */
static void unmask_tests(struct series_history *history, const struct diff_side *results)
{
	if (!history->masked.root)
		return;
	ARRAY_EACH(test, results->tests, results->count) {
		size_t position = string_index_get(&history->masked, sha256_of(test->nodeid, strlen(test->nodeid)).hex);

		if (!position)
			continue;
		str_assign(&history->tests.tests[position - 1].nodeid, test->nodeid);
		*string_index_at(&history->tests.positions, test->nodeid) = position;
	}
}

static char mark_of(const struct diff *diff, const struct diff_pair *pair)
{
	if (pair->error)
		return MARK_NOT_COLLECTED;
	if (pair->b && pair->b->outcome <= OUTCOME_NOT_RUN)
		return MARKS[pair->b->outcome];
	return (char)(!pair->b && diff->b->has_all ? MARK_GONE : MARKS[OUTCOME_PENDING]);
}

void series_history_mark(struct series_history *history, long campaign, const struct diff_side *results,
			 bool is_baseline)
{
	unmask_tests(history, results);
	SCOPED(diff) struct diff diff = diff_of(&history->tests, results);
	SCOPED(str) char *marks = xcalloc(diff.count + 1, 1);
	SCOPED(json) cJSON *signatures = cJSON_CreateArray();
	struct buf text = { 0 };
	size_t next_number = history->tests.count;

	ARRAY_EACH(pair, diff.pairs, diff.count) {
		size_t number = pair->a ? (size_t)(pair->a - history->tests.tests) : next_number++;

		marks[number] = mark_of(&diff, pair);
		if (!pair->b || !pair->b->signature)
			continue;
		cJSON *entry = cJSON_CreateArray();

		json_push_num(entry, (double)number);
		json_push_str(entry, pair->b->signature);
		cJSON_AddItemToArray(signatures, entry);
	}
	/* Adding moves the history's tests, so it has had to wait until the pairs were read. */
	ARRAY_EACH(pair, diff.pairs, diff.count)
		if (!pair->a && pair->b)
			add_test(history, pair->b->nodeid, pair->b->is_outside);
	if (!series_history_night(history, campaign)) {
		*ARRAY_PUSH(history->nights, history->night_count) =
			(struct night_row){ .campaign = campaign, .is_removed = true };
		qsort(history->nights, history->night_count, sizeof *history->nights, by_campaign);
	}
	struct night_row *night = series_history_night(history, campaign);

	free(night->marks);
	night->marks = pack(marks, diff.count);
	night->is_baseline = is_baseline;
	json_print(&text, signatures);
	mask_json(&text);
	*ARRAY_PUSH(history->unsaved, history->unsaved_count) =
		(struct unsaved_night){ .campaign = campaign, .signatures = buf_take(&text) };
}

static cJSON *signatures_of(const struct series_history *history, struct store *store, long campaign)
{
	ARRAY_EACH(unsaved, history->unsaved, history->unsaved_count)
		if (unsaved->campaign == campaign)
			return json_parse(unsaved->signatures);
	return store_night_signatures(store, campaign);
}

/* Returns each test's signature, or NULL, as pointers into `entries`. The caller frees the array. */
static const char **by_number(const struct series_history *history, const cJSON *entries)
{
	const char **signatures = xcalloc(history->tests.count + 1, sizeof *signatures);

	JSON_EACH(entry, entries) {
		double number = cJSON_GetNumberValue(cJSON_GetArrayItem(entry, 0));

		if (number >= 0 && number < (double)history->tests.count)
			signatures[(size_t)number] = cJSON_GetStringValue(cJSON_GetArrayItem(entry, 1));
	}
	return signatures;
}

void series_history_results(const struct series_history *history, struct store *store, long campaign,
			    struct diff_side *results)
{
	const struct night_row *night = series_history_night(history, campaign);
	SCOPED(str) char *marks = series_history_marks(history, night);
	SCOPED(json) cJSON *entries = signatures_of(history, store, campaign);
	SCOPED(mem) const char **signatures = by_number(history, entries);

	results->scope = (struct scope){ .campaign = campaign, .run = LATEST_VIEW };
	results->has_all = night->is_baseline;
	for (size_t number = 0; number < history->tests.count; number++) {
		const struct diff_test *test = &history->tests.tests[number];
		enum outcome outcome = outcome_of_mark(marks[number]);

		if (outcome != OUTCOME_UNKNOWN && outcome != OUTCOME_PENDING)
			diff_side_add(results, (struct diff_test){ .nodeid = xstrdup(test->nodeid),
								   .outcome = outcome,
								   .signature = xstrdup(signatures[number]),
								   .is_outside = test->is_outside });
	}
}

/* A test that is not_run in some results, and its number in the history. */
struct gap {
	struct diff_test *test;
	size_t number;
};

/* Returns how many gaps the night leaves, which it has moved to the front. */
static size_t fill_in_from(const struct series_history *history, struct store *store, const struct night_row *night,
			   struct gap *gaps, size_t count)
{
	SCOPED(str) char *marks = series_history_marks(history, night);
	SCOPED(json) cJSON *entries = signatures_of(history, store, night->campaign);
	SCOPED(mem) const char **signatures = by_number(history, entries);
	size_t left = 0;

	ARRAY_EACH(gap, gaps, count) {
		enum outcome outcome = outcome_of_mark(marks[gap->number]);

		if (outcome == OUTCOME_NOT_RUN) {
			gaps[left++] = *gap;
		} else if (outcome_is_verdict(outcome)) {
			gap->test->outcome = outcome;
			str_assign(&gap->test->signature, signatures[gap->number]);
		}
	}
	return left;
}

void series_history_fill_in(const struct series_history *history, struct store *store, struct diff_side *results)
{
	SCOPED(mem) struct gap *gaps = NULL;
	size_t count = 0;

	ARRAY_EACH(test, results->tests, results->count) {
		const struct diff_test *known =
			test->outcome == OUTCOME_NOT_RUN ? diff_side_find(&history->tests, test->nodeid) : NULL;

		if (known)
			*ARRAY_PUSH(gaps, count) =
				(struct gap){ .test = test, .number = (size_t)(known - history->tests.tests) };
	}
	for (size_t i = history->night_count; i > 0 && count; i--) {
		const struct night_row *night = &history->nights[i - 1];

		if (night->campaign < results->scope.campaign && night->is_baseline)
			count = fill_in_from(history, store, night, gaps, count);
	}
}

static void replay_night(const struct series_history *history, const struct night_row *night, struct test_state *states)
{
	SCOPED(str) char *marks = series_history_marks(history, night);

	for (size_t number = 0; number < history->tests.count; number++) {
		struct test_state *state = &states[number];
		char mark = marks[number];

		/* A failure outside the tests has no pass of its own. It is over once a night completes without it. */
		if (history->tests.tests[number].is_outside && mark != MARKS[OUTCOME_ERROR])
			mark = MARKS[night->is_baseline ? OUTCOME_PASSED : OUTCOME_PENDING];
		if (mark == MARKS[OUTCOME_PENDING] || mark == MARKS[OUTCOME_EXCLUDED] || mark == MARKS[OUTCOME_NOT_RUN])
			continue;
		if (mark == MARKS[OUTCOME_PASSED])
			*state = (struct test_state){ .passed_in = night->campaign };
		else if (mark == MARKS[OUTCOME_XFAILED])
			state->since = 0;
		else if (state->passed_in && !state->since)
			state->since = night->campaign;
		state->mark = mark;
	}
}

static void replay_acceptance(const struct acceptance_row *acceptance, struct test_state *states, size_t count)
{
	JSON_EACH(test, acceptance->tests) {
		size_t number = (size_t)test->valueint;

		/* A rerun may have made the test pass in that night since, and its next failure is then a new one. */
		if (number < count && states[number].mark != MARKS[OUTCOME_PASSED])
			states[number].acceptance = acceptance;
	}
}

struct test_state *series_history_replay(const struct series_history *history, long last_night)
{
	struct test_state *states = xcalloc(history->tests.count + 1, sizeof *states);
	size_t next = 0;

	ARRAY_EACH(night, history->nights, history->night_count) {
		if (night->campaign > last_night)
			break;
		replay_night(history, night, states);
		for (; next < history->acceptance_count && history->acceptances[next].night <= night->campaign; next++)
			replay_acceptance(&history->acceptances[next], states, history->tests.count);
	}
	return states;
}

const char *test_state_outcome(const struct test_state *state)
{
	if (state->mark == MARK_GONE)
		return "gone";
	return state->mark == MARK_NOT_COLLECTED ? "not collected" : outcome_name(outcome_of_mark(state->mark));
}

bool test_state_fails(const struct test_state *state)
{
	return state->mark == MARK_NOT_COLLECTED || outcome_is_unresolved(outcome_of_mark(state->mark));
}

bool test_state_is_lost(const struct test_state *state)
{
	return !outcome_is_unresolved(outcome_of_mark(state->mark));
}
