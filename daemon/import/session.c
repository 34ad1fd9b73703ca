#include "daemon/import/session.h"

#include <math.h>
#include <string.h>

#include "common/index.h"
#include "common/text.h"

static const struct {
	enum total total;     /* TOTAL_COUNT if it is in none */
	enum outcome outcome; /* interrupted if it leaves the node's outcome open */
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

struct node {
	size_t attempt; /* its latest */
	unsigned results[WORD_COUNT], summaries[WORD_COUNT];
};

struct doubt {
	size_t node, attempt;
	unsigned words; /* those that may still be pytest's; none once it is decided */
	struct reported likeliest;
	bool has_progress;
};

struct session {
	struct imported *imported;
	struct node *nodes;
	size_t node_count;
	struct string_index positions; /* of a node or a traceback, plus one */
	struct failure {
		size_t attempt;
		enum word word;
	} * failures; /* in the order of their tracebacks */
	size_t failure_count;
	struct doubt *doubts;
	size_t doubt_count;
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

void session_drop(struct session **session)
{
	if (!*session)
		return;
	for (size_t i = 0; i < (*session)->traceback_count; i++)
		buf_drop(&(*session)->tracebacks[i]);
	ARRAY_EACH(doubt, (*session)->doubts, (*session)->doubt_count)
		free(doubt->likeliest.message);
	free((*session)->doubts);
	free((*session)->tracebacks);
	free((*session)->nodes);
	free((*session)->failures);
	free((*session)->subtest_title);
	string_index_drop(&(*session)->positions);
	string_index_drop(&(*session)->titles);
	strv_drop(&(*session)->uncollected);
	free(*session);
	*session = NULL;
}

static struct node *node_of(struct session *session, const char *nodeid)
{
	size_t *position = string_index_at(&session->positions, nodeid);

	if (!*position) {
		*ARRAY_PUSH(session->nodes, session->node_count) =
			(struct node){ .attempt = session->imported->attempt_count };
		*position = session->node_count;
		import_add(session->imported, nodeid, OUTCOME_INTERRUPTED);
	}
	return &session->nodes[*position - 1];
}

/* A second report on a node goes on with its attempt, unless that has ended in a rerun. */
static struct imported_attempt *open_attempt(struct session *session, struct node *node)
{
	struct imported *imported = session->imported;

	if (imported->attempts[node->attempt].inner) {
		import_add(imported, imported->attempts[node->attempt].nodeid, OUTCOME_INTERRUPTED);
		node->attempt = imported->attempt_count - 1;
	}
	return &imported->attempts[node->attempt];
}

void session_begin_node(struct session *session, const char *nodeid)
{
	open_attempt(session, node_of(session, nodeid));
}

/* A teardown's error spoils a pass, and leaves a failure a failure. */
static int weight(enum outcome outcome)
{
	return outcome == OUTCOME_FAILED   ? 4
	       : outcome == OUTCOME_ERROR  ? 3
	       : outcome == OUTCOME_PASSED ? 2
					   : outcome_is_verdict(outcome);
}

static void apply(struct session *session, struct node *node, const struct reported *result)
{
	struct imported_attempt *attempt = open_attempt(session, node);
	enum outcome outcome = MEANINGS[result->word].outcome;
	bool is_worse = weight(outcome) > weight(attempt->outcome);

	attempt->inner = result->word == WORD_RERUN;
	if (attempt->inner || outcome == OUTCOME_ERROR || (outcome == OUTCOME_FAILED && is_worse))
		*ARRAY_PUSH(session->failures, session->failure_count) =
			(struct failure){ node->attempt, result->word == WORD_SUBFAILED ? WORD_FAILED : result->word };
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
	struct node *node = node_of(session, nodeid);

	node->results[result->word]++;
	apply(session, node, result);
}

void session_add_doubt(struct session *session, const char *nodeid, const struct reported *likeliest, unsigned words,
		       bool has_progress)
{
	struct node *node = node_of(session, nodeid);
	struct doubt *doubt = ARRAY_PUSH(session->doubts, session->doubt_count);

	open_attempt(session, node);
	*doubt = (struct doubt){ .node = (size_t)(node - session->nodes),
				 .attempt = node->attempt,
				 .words = words,
				 .likeliest = *likeliest,
				 .has_progress = has_progress };
	doubt->likeliest.message = xstrdup(likeliest->message);
}

void session_add_summary(struct session *session, const char *nodeid, const struct reported *result)
{
	struct node *node = node_of(session, nodeid);

	session->summary_names_files |= !strstr(nodeid, "::");
	if (++node->summaries[result->word] > node->results[result->word])
		apply(session, node, result);
	struct imported_attempt *attempt = &session->imported->attempts[node->attempt];

	if (result->message && attempt->outcome == MEANINGS[result->word].outcome &&
	    (!attempt->message || str_ends(attempt->message, "...")))
		str_assign(&attempt->message, result->message);
}

void session_add_crash(struct session *session, const char *nodeid, const char *signal, const char *message)
{
	struct imported_attempt *attempt = open_attempt(session, node_of(session, nodeid));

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

/* A title spells "Class.test_x[a]". */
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

/* Files may share a title, so the tracebacks of one title are numbered. No node id holds a newline. */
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
		*ARRAY_PUSH(session->tracebacks, session->traceback_count) = (struct buf){ 0 };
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

	for (size_t i = 0; i < session->failure_count; i++) {
		const struct failure *failure = &session->failures[i];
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

	ARRAY_EACH(node, session->nodes, session->node_count)
		for (size_t word = 0; word < WORD_COUNT; word++)
			if (MEANINGS[word].total != TOTAL_COUNT)
				named.of[MEANINGS[word].total] += node->results[word] > node->summaries[word]
									  ? node->results[word]
									  : node->summaries[word];
	return named;
}

static void decide_doubt(struct session *session, struct doubt *doubt, enum word word)
{
	struct node *node = &session->nodes[doubt->node];
	struct reported result =
		word == doubt->likeliest.word ? doubt->likeliest : (struct reported){ .word = word, .seconds = NAN };
	struct imported_attempt *attempt = &session->imported->attempts[doubt->attempt];

	doubt->words = 0;
	/* The summary has given the attempt its outcome already. */
	if (++node->results[word] <= node->summaries[word])
		attempt->duration = isnan(attempt->duration) ? result.seconds : attempt->duration;
	else
		apply(session, node, &result);
}

static void rule_out(struct session *session, struct doubt *doubt, enum word word)
{
	doubt->words &= ~WORD_BIT(word);
	for (enum word last = 0; last < WORD_COUNT; last++)
		if (doubt->words == WORD_BIT(last))
			decide_doubt(session, doubt, last);
}

static void decide_by_summary(struct session *session)
{
	ARRAY_EACH(doubt, session->doubts, session->doubt_count)
		for (enum word word = 0; word <= WORD_ERROR; word++)
			if ((doubt->words & WORD_BIT(word)) &&
			    session->nodes[doubt->node].summaries[word] > session->nodes[doubt->node].results[word])
				decide_doubt(session, doubt, word);
}

/*
 * If pytest printed tracebacks, each failure has one under its title. Tests of different files may share a title, so
 * the tracebacks that no known failure accounts for decide only if there is none, or one for each test in doubt.
 */
static void decide_by_titles(struct session *session, enum word word)
{
	SCOPED(string_index) struct string_index known = { 0 };
	SCOPED(string_index) struct string_index in_doubt = { 0 };

	if (!session->has_titles[word] || !session->doubt_count)
		return;
	ARRAY_EACH(failure, session->failures, session->failure_count) {
		SCOPED(str) char *key = key_of_attempt(session, failure->attempt, failure->word);

		++*string_index_at(&known, key);
	}
	ARRAY_EACH(doubt, session->doubts, session->doubt_count) {
		SCOPED(str) char *key = key_of_attempt(session, doubt->attempt, word);

		*string_index_at(&in_doubt, key) += (doubt->words & WORD_BIT(word)) != 0;
	}
	ARRAY_EACH(doubt, session->doubts, session->doubt_count) {
		SCOPED(str) char *key = key_of_attempt(session, doubt->attempt, word);
		size_t titles = string_index_get(&session->titles, key), explained = string_index_get(&known, key);

		if (!(doubt->words & WORD_BIT(word)))
			continue;
		if (titles <= explained)
			rule_out(session, doubt, word);
		else if (titles - explained >= string_index_get(&in_doubt, key))
			decide_doubt(session, doubt, word);
	}
}

/* What pytest counts and the log has not named decides if it is nothing, or one for each test in doubt. */
static bool decide_by_totals(struct session *session, const struct totals *counted, enum word word, bool may_affirm)
{
	long in_doubt = 0, unnamed = counted->of[MEANINGS[word].total] - count_named(session).of[MEANINGS[word].total];

	ARRAY_EACH(doubt, session->doubts, session->doubt_count)
		in_doubt += (doubt->words & WORD_BIT(word)) != 0;
	if (!in_doubt || (unnamed > 0 && !(may_affirm && unnamed == in_doubt)))
		return false;
	ARRAY_EACH(doubt, session->doubts, session->doubt_count)
		if (doubt->words & WORD_BIT(word))
			(unnamed > 0 ? decide_doubt : rule_out)(session, doubt, word);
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

static void give_up(struct session *session, const struct doubt *doubt, const char *where)
{
	static const char why[] =
		"its output has words that look like verdicts, and the log does not tell which is pytest's (-rA would)";
	struct imported_attempt *attempt = &session->imported->attempts[doubt->attempt];

	import_fail_job(session->imported, xasprintf("%s: %.300s: %s", where, attempt->nodeid, why), NULL);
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
	ARRAY_EACH(doubt, session->doubts, session->doubt_count) {
		if (doubt->has_progress && (doubt->words & WORD_BIT(doubt->likeliest.word)))
			decide_doubt(session, doubt, doubt->likeliest.word);
		else if (doubt->words)
			give_up(session, doubt, where);
	}
	attach_tracebacks(session);
	return count_named(session);
}
