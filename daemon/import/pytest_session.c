#include "daemon/import/pytest_session.h"

#include <sys/param.h>

#include "common/index.h"

static const struct {
	enum total total;     /* TOTAL_COUNT if it is in none */
	enum outcome outcome; /* interrupted if it leaves the test's outcome open */
} MEANINGS[] = {
	[WORD_PASSED] = { TOTAL_PASSED, OUTCOME_PASSED },
	[WORD_SKIPPED] = { TOTAL_SKIPPED, OUTCOME_SKIPPED },
	[WORD_XFAIL] = { TOTAL_XFAILED, OUTCOME_XFAILED },
	[WORD_XPASS] = { TOTAL_XPASSED, OUTCOME_PASSED },
	[WORD_FAILED] = { TOTAL_FAILED, OUTCOME_FAILED },
	[WORD_ERROR] = { TOTAL_ERRORS, OUTCOME_ERROR },
	[WORD_RERUN] = { TOTAL_RERUNS, OUTCOME_FAILED },
	[WORD_SUBFAILED] = { TOTAL_FAILED, OUTCOME_FAILED },
	[WORD_SUBSKIPPED] = { TOTAL_SKIPPED, OUTCOME_INTERRUPTED },
	[WORD_SUBXFAIL] = { TOTAL_XFAILED, OUTCOME_INTERRUPTED },
	[WORD_SUBPASSED] = { TOTAL_COUNT, OUTCOME_INTERRUPTED },
};

struct test {
	size_t attempt; /* its latest */
	unsigned results[WORD_COUNT], summaries[WORD_COUNT];
};

/* A test after which the log has several words that could be pytest's. */
struct ambiguity {
	size_t test, attempt;
	unsigned words; /* those that may still be pytest's; none once it is decided */
	struct reported likeliest;
	bool has_progress;
};

struct session {
	struct imported *imported;
	struct test *tests;
	size_t test_count;
	struct string_index positions; /* of a test or a traceback, plus one */
	struct failure {
		size_t attempt;
		enum word word;
	} * failures; /* in the order of their tracebacks */
	size_t failure_count;
	struct ambiguity *ambiguities;
	size_t ambiguity_count;
	bool has_titles[WORD_COUNT];
	struct buf *tracebacks;
	size_t traceback_count;
	struct string_index titles; /* how many tracebacks have it */
	char *subtest_title;        /* of the last traceback, if it is a subtest's */
	struct strv uncollected;
	bool summary_names_files;
};

struct session *session_new(struct imported *imported)
{
	struct session *session = xcalloc(1, sizeof *session);

	session->imported = imported;
	return session;
}

void session_drop(struct session **variable)
{
	struct session *session = *variable;

	ARRAY_EACH(traceback, session->tracebacks, session->traceback_count)
		buf_drop(traceback);
	ARRAY_EACH(ambiguity, session->ambiguities, session->ambiguity_count)
		free(ambiguity->likeliest.message);
	free(session->ambiguities);
	free(session->tracebacks);
	free(session->tests);
	free(session->failures);
	free(session->subtest_title);
	string_index_drop(&session->positions);
	string_index_drop(&session->titles);
	strv_drop(&session->uncollected);
	free(session);
	*variable = NULL;
}

static struct test *test_of(struct session *session, const char *nodeid)
{
	size_t *position = string_index_at(&session->positions, nodeid);

	if (!*position) {
		*ARRAY_PUSH(session->tests, session->test_count) =
			(struct test){ .attempt = session->imported->attempt_count };
		*position = session->test_count;
		import_add(session->imported, nodeid, OUTCOME_INTERRUPTED);
	}
	return &session->tests[*position - 1];
}

/* A second result of a test belongs to the same attempt, unless that attempt ended in a rerun. */
static struct imported_attempt *open_attempt(struct session *session, struct test *test)
{
	struct imported *imported = session->imported;

	if (imported->attempts[test->attempt].inner) {
		import_add(imported, imported->attempts[test->attempt].nodeid, OUTCOME_INTERRUPTED);
		test->attempt = imported->attempt_count - 1;
	}
	return &imported->attempts[test->attempt];
}

void session_begin_test(struct session *session, const char *nodeid)
{
	open_attempt(session, test_of(session, nodeid));
}

/* Ranks outcomes, so that a teardown's error replaces a pass but not a failure. */
static int weight(enum outcome outcome)
{
	return outcome == OUTCOME_FAILED   ? 4
	       : outcome == OUTCOME_ERROR  ? 3
	       : outcome == OUTCOME_PASSED ? 2
					   : outcome_is_verdict(outcome);
}

static void apply(struct session *session, struct test *test, const struct reported *result)
{
	struct imported_attempt *attempt = open_attempt(session, test);
	enum outcome outcome = MEANINGS[result->word].outcome;
	bool is_worse = weight(outcome) > weight(attempt->outcome);

	attempt->inner = result->word == WORD_RERUN;
	if (attempt->inner || outcome == OUTCOME_ERROR || (outcome == OUTCOME_FAILED && is_worse))
		*ARRAY_PUSH(session->failures, session->failure_count) =
			(struct failure){ .attempt = test->attempt,
					  .word = result->word == WORD_SUBFAILED ? WORD_FAILED : result->word };
	if (isnan(attempt->duration))
		attempt->duration = result->seconds;
	if (!is_worse)
		return;
	attempt->outcome = outcome;
	str_assign(&attempt->cause, result->word == WORD_XPASS      ? "xpass"
				    : strstr(attempt->nodeid, "::") ? NULL
								    : "collection");
	str_assign(&attempt->message, result->message);
}

void session_add_result(struct session *session, const char *nodeid, const struct reported *result)
{
	struct test *test = test_of(session, nodeid);

	test->results[result->word]++;
	apply(session, test, result);
}

void session_add_ambiguous(struct session *session, const char *nodeid, const struct reported *likeliest,
			   unsigned words, bool has_progress)
{
	struct test *test = test_of(session, nodeid);
	struct ambiguity *ambiguity = ARRAY_PUSH(session->ambiguities, session->ambiguity_count);

	open_attempt(session, test);
	*ambiguity = (struct ambiguity){ .test = (size_t)(test - session->tests),
					 .attempt = test->attempt,
					 .words = words,
					 .likeliest = *likeliest,
					 .has_progress = has_progress };
	ambiguity->likeliest.message = xstrdup(likeliest->message);
}

void session_add_summary(struct session *session, const char *nodeid, const struct reported *result)
{
	struct test *test = test_of(session, nodeid);

	session->summary_names_files |= !strstr(nodeid, "::");
	if (++test->summaries[result->word] > test->results[result->word])
		apply(session, test, result);
	struct imported_attempt *attempt = &session->imported->attempts[test->attempt];

	if (result->message && attempt->outcome == MEANINGS[result->word].outcome &&
	    (!attempt->message || str_ends(attempt->message, "...")))
		str_assign(&attempt->message, result->message);
}

void session_add_crash(struct session *session, const char *nodeid, const char *signal, const char *message)
{
	struct imported_attempt *attempt = open_attempt(session, test_of(session, nodeid));

	attempt->outcome = OUTCOME_FAILED;
	str_assign(&attempt->cause, signal);
	str_assign(&attempt->message, message);
}

/* A subtest's title is its test's, and then " [message]" or " (i=1)". */
static size_t length_without_subtest(const char *title)
{
	const char *at = title + strcspn(title, "[ ");
	bool has_parameters = *at == '[';

	for (; (at = strchr(at, ' ')); at++)
		if ((at[1] == '[' || at[1] == '(') && (!has_parameters || at[-1] == ']'))
			return (size_t)(at - title);
	return strlen(title);
}

static char *key_of_title(enum word word, const char *title)
{
	return xasprintf("%d %.*s", word, (int)length_without_subtest(title), title);
}

/* Returns the title that pytest gives the test's traceback, such as "Class.test_x[a]". */
static char *title_of(const char *nodeid)
{
	const char *at = strstr(nodeid, "::");
	struct buf title = { 0 };

	if (!at)
		return xstrdup(nodeid);
	for (at += 2; *at && *at != '['; at += 1 + str_starts(at, "::"))
		buf_putc(&title, str_starts(at, "::") ? '.' : *at);
	buf_puts(&title, at);
	return buf_take(&title);
}

/* Files may share a title, so the tracebacks of one title are numbered. No test's id holds a newline. */
static size_t *position_of_traceback(struct session *session, const char *key, size_t number)
{
	SCOPED(str) char *numbered = xasprintf("%s\n%zu", key, number);

	return string_index_at(&session->positions, numbered);
}

struct buf *session_add_traceback(struct session *session, enum word word, const char *title)
{
	SCOPED(str) char *key = key_of_title(word, title);

	session->has_titles[word] = true;
	if (!str_equal(key, session->subtest_title)) {
		(void)ARRAY_PUSH(session->tracebacks, session->traceback_count);
		*position_of_traceback(session, key, ++*string_index_at(&session->titles, key)) =
			session->traceback_count;
	}
	str_assign(&session->subtest_title, title[length_without_subtest(title)] ? key : NULL);
	return &session->tracebacks[session->traceback_count - 1];
}

struct buf *session_add_traceback_of(struct session *session, const char *nodeid)
{
	SCOPED(str) char *title = title_of(nodeid);

	return session_add_traceback(session, WORD_FAILED, title);
}

struct buf *session_add_uncollected(struct session *session, const char *path)
{
	strv_push(&session->uncollected, path);
	return session_add_traceback(session, WORD_ERROR, path);
}

bool session_knows(const struct session *session, const char *nodeid)
{
	SCOPED(str) char *title = title_of(nodeid);
	SCOPED(str) char *failed = xasprintf("%d %s", WORD_FAILED, title);
	SCOPED(str) char *error = xasprintf("%d %s", WORD_ERROR, title);

	return string_index_get(&session->positions, nodeid) || string_index_get(&session->titles, failed) ||
	       string_index_get(&session->titles, error);
}

static char *key_of_attempt(const struct session *session, size_t attempt, enum word word)
{
	SCOPED(str) char *title = title_of(session->imported->attempts[attempt].nodeid);

	return key_of_title(word, title);
}

static void attach_tracebacks(struct session *session)
{
	SCOPED(string_index) struct string_index taken = { 0 };

	ARRAY_EACH(failure, session->failures, session->failure_count) {
		struct imported_attempt *attempt = &session->imported->attempts[failure->attempt];
		SCOPED(str) char *key = key_of_attempt(session, failure->attempt, failure->word);
		size_t position = *position_of_traceback(session, key, ++*string_index_at(&taken, key));

		if (!position || attempt->traceback || attempt->outcome != MEANINGS[failure->word].outcome)
			continue;
		attempt->traceback = buf_take(&session->tracebacks[position - 1]);
		/* A message that is cut to the terminal's width says less than the traceback does. */
		if (str_ends(attempt->message, "..."))
			str_assign(&attempt->message, NULL);
	}
}

static struct totals count_named(const struct session *session)
{
	struct totals named = { .of[TOTAL_TESTS] = NOT_COUNTED };

	ARRAY_EACH(test, session->tests, session->test_count)
		for (size_t word = 0; word < WORD_COUNT; word++)
			if (MEANINGS[word].total != TOTAL_COUNT)
				named.of[MEANINGS[word].total] += MAX(test->results[word], test->summaries[word]);
	return named;
}

static void resolve(struct session *session, struct ambiguity *ambiguity, enum word word)
{
	struct test *test = &session->tests[ambiguity->test];
	struct reported result = word == ambiguity->likeliest.word ? ambiguity->likeliest
								   : (struct reported){ .word = word, .seconds = NAN };
	struct imported_attempt *attempt = &session->imported->attempts[ambiguity->attempt];

	ambiguity->words = 0;
	/* The summary has given the attempt its outcome already. */
	if (++test->results[word] <= test->summaries[word])
		attempt->duration = isnan(attempt->duration) ? result.seconds : attempt->duration;
	else
		apply(session, test, &result);
}

static void rule_out(struct session *session, struct ambiguity *ambiguity, enum word word)
{
	ambiguity->words &= ~WORD_MASK(word);
	for (enum word last = 0; last < WORD_COUNT; last++)
		if (ambiguity->words == WORD_MASK(last))
			resolve(session, ambiguity, last);
}

static bool may_be(const struct ambiguity *ambiguity, enum word word)
{
	return ambiguity->words & WORD_MASK(word);
}

static void decide_by_summary(struct session *session)
{
	ARRAY_EACH(ambiguity, session->ambiguities, session->ambiguity_count) {
		const struct test *test = &session->tests[ambiguity->test];

		for (enum word word = 0; word <= WORD_ERROR; word++)
			if (may_be(ambiguity, word) && test->summaries[word] > test->results[word])
				resolve(session, ambiguity, word);
	}
}

/*
 * If pytest printed tracebacks, each failure has one under its title, but tests of different files may share a title.
 * So the tracebacks that belong to no known failure are evidence only if there are none, or one for each ambiguous
 * test.
 */
static void decide_by_titles(struct session *session, enum word word)
{
	SCOPED(string_index) struct string_index known = { 0 };
	SCOPED(string_index) struct string_index candidates = { 0 };

	if (!session->has_titles[word] || !session->ambiguity_count)
		return;
	ARRAY_EACH(failure, session->failures, session->failure_count) {
		SCOPED(str) char *key = key_of_attempt(session, failure->attempt, failure->word);

		++*string_index_at(&known, key);
	}
	ARRAY_EACH(ambiguity, session->ambiguities, session->ambiguity_count) {
		SCOPED(str) char *key = key_of_attempt(session, ambiguity->attempt, word);

		if (may_be(ambiguity, word))
			++*string_index_at(&candidates, key);
	}
	ARRAY_EACH(ambiguity, session->ambiguities, session->ambiguity_count) {
		SCOPED(str) char *key = key_of_attempt(session, ambiguity->attempt, word);
		size_t titles = string_index_get(&session->titles, key), explained = string_index_get(&known, key);

		if (!may_be(ambiguity, word))
			continue;
		if (titles <= explained)
			rule_out(session, ambiguity, word);
		else if (titles - explained >= string_index_get(&candidates, key))
			resolve(session, ambiguity, word);
	}
}

/*
 * Looks at the results that pytest counts and the log has not named. If there are none, no ambiguous test has this
 * word. If there is one for each such test, and `may_affirm` is set, they all have it.
 */
static bool decide_by_totals(struct session *session, const struct totals *counted, enum word word, bool may_affirm)
{
	long candidates = 0;
	long unnamed = counted->of[MEANINGS[word].total] - count_named(session).of[MEANINGS[word].total];

	ARRAY_EACH(ambiguity, session->ambiguities, session->ambiguity_count)
		if (may_be(ambiguity, word))
			candidates++;
	if (!candidates || (unnamed > 0 && !(may_affirm && unnamed == candidates)))
		return false;
	ARRAY_EACH(ambiguity, session->ambiguities, session->ambiguity_count)
		if (may_be(ambiguity, word) && unnamed > 0)
			resolve(session, ambiguity, word);
		else if (may_be(ambiguity, word))
			rule_out(session, ambiguity, word);
	return true;
}

/* Ruling out goes first, because the totals also count what has no line, such as a file that was skipped. */
static bool decide_one_word(struct session *session, const struct totals *counted)
{
	for (int may_affirm = 0; may_affirm <= 1; may_affirm++)
		for (enum word word = 0; word <= WORD_ERROR; word++)
			if (decide_by_totals(session, counted, word, may_affirm))
				return true;
	return false;
}

static void fail_as_ambiguous(struct session *session, const struct ambiguity *ambiguity, const char *where)
{
	static const char why[] =
		"its output has words that look like verdicts, and the log does not tell which is pytest's (-rA would)";
	struct imported_attempt *attempt = &session->imported->attempts[ambiguity->attempt];

	import_fail_job(session->imported, "%s: %.300s: %s", where, attempt->nodeid, why);
	if (attempt->outcome != OUTCOME_INTERRUPTED)
		return;
	attempt->outcome = OUTCOME_MISSED;
	str_assign(&attempt->message, why);
}

struct totals session_finish(struct session *session, const struct totals *counted, const char *where)
{
	if (!session->summary_names_files)
		STRV_EACH(path, &session->uncollected)
			session_add_summary(session, path, &(struct reported){ .word = WORD_ERROR, .seconds = NAN });
	decide_by_summary(session);
	/* A log without totals may have lost some of its tracebacks. */
	if (counted) {
		decide_by_titles(session, WORD_FAILED);
		decide_by_titles(session, WORD_ERROR);
		while (decide_one_word(session, counted))
			;
	}
	ARRAY_EACH(ambiguity, session->ambiguities, session->ambiguity_count) {
		if (ambiguity->has_progress && may_be(ambiguity, ambiguity->likeliest.word))
			resolve(session, ambiguity, ambiguity->likeliest.word);
		else if (ambiguity->words)
			fail_as_ambiguous(session, ambiguity, where);
	}
	attach_tracebacks(session);
	return count_named(session);
}
