/* The good and bad ends of a search for culprits in a repository: those that are given, or those of fingerprints. */
#include "daemon/revisions/git_range.h"
#include "daemon/service/culprit_start.h"

/*
 * It prints each of its arguments after the first that names a commit. The variables of a git hook would mislead it. In
 * a container the checkout often belongs to another user, and a partial clone must not fetch a commit that it lacks.
 */
static const char LOOKUP_SCRIPT[] =
	"unset $(git rev-parse --local-env-vars)\n"
	"export GIT_NO_LAZY_FETCH=1\n"
	"ask() { git -c 'safe.directory=*' \"$@\"; }\n"
	"cd \"$1\" && ask rev-parse --git-dir >/dev/null || exit\n"
	"shift\n"
	"for commit; do\n"
	"	if ask cat-file -e \"$commit^{commit}\" 2>/dev/null; then echo \"$commit\"; fi\n"
	"done\n";

static const char *folder_of(const struct culprit_start *start)
{
	return str_or(start->submission->spec.repo, start->submission->build.dir);
}

static void add_commits(const struct tested_commits *tested, struct strv *argv)
{
	for (enum component component = 0; component < COMPONENT_COUNT; component++)
		if (tested->commits[component] && !strv_contains(argv, tested->commits[component]))
			strv_push(argv, tested->commits[component]);
}

void culprit_start_lookup_command(const struct culprit_start *start, struct strv *argv)
{
	strv_extend(argv, (char *[]){ "/bin/sh", "-c", (char *)LOOKUP_SCRIPT, "sh", (char *)folder_of(start), NULL });
	add_commits(&start->own, argv);
	ARRAY_EACH(pass, start->regressions.passes, start->regressions.pass_count)
		add_commits(pass, argv);
}

/* What the repository has of the recorded commits. */
struct lookup {
	struct strv present;
	enum component component; /* It is COMPONENT_COUNT if the repository is none that fingerprints know. */
};

static void lookup_drop(struct lookup *lookup)
{
	strv_drop(&lookup->present);
}

static const char *recorded(const struct lookup *lookup, const struct tested_commits *tested)
{
	return lookup->component < COMPONENT_COUNT ? tested->commits[lookup->component] : NULL;
}

static bool is_present(const struct lookup *lookup, const struct tested_commits *tested)
{
	return recorded(lookup, tested) && strv_contains(&lookup->present, recorded(lookup, tested));
}

/* A --repo is recognised by its commits, since nothing else says that it is Triton's, for example. */
static void recognise_repository(const struct culprit_start *start, struct lookup *lookup)
{
	for (lookup->component = COMPONENT_CHECKOUT; lookup->component < COMPONENT_COUNT; lookup->component++) {
		if (!start->submission->spec.repo || is_present(lookup, &start->own))
			return;
		ARRAY_EACH(pass, start->regressions.passes, start->regressions.pass_count)
			if (is_present(lookup, pass))
				return;
	}
}

static void warn_if_dirty(const struct culprit_start *start, const struct lookup *lookup,
			  const struct tested_commits *tested)
{
	if (lookup->component == COMPONENT_CHECKOUT && tested->is_dirty)
		json_push_format(
			start->submission->warnings,
			"%s had changes that were not committed, and the search builds its commit without them",
			tested->label);
}

static int choose_bad_end(const struct culprit_start *start, const struct lookup *lookup, struct err *e)
{
	struct submission *submission = start->submission;
	const char *bad = str_or(submission->spec.bad, recorded(lookup, &start->own));

	submission->culprit_state.bad = xstrdup(str_or(bad, "HEAD"));
	if (submission->spec.bad)
		return 0;
	if (bad && !is_present(lookup, &start->own))
		return err_input(e, "%s tested the commit %.12s, which %s does not have: fetch it, or give --bad REV",
				 start->own.label, bad, folder_of(start));
	if (!bad)
		json_push_format(submission->warnings,
				 "%s records no commit of %s, so the bad end is its HEAD; --bad names another",
				 start->own.label, folder_of(start));
	warn_if_dirty(start, lookup, &start->own);
	return 0;
}

/* Returns why the search cannot start from that run's commit, or NULL if it can. The caller frees the text. */
static char *why_no_good_end(const struct culprit_start *start, const struct lookup *lookup,
			     const struct tested_commits *pass)
{
	const char *commit = recorded(lookup, pass);
	struct buf why = { 0 };

	if (!commit)
		return xasprintf("%s records no commit of %s", pass->label, folder_of(start));
	if (!is_present(lookup, pass))
		return xasprintf("%s tested the commit %.12s, which %s does not have", pass->label, commit,
				 folder_of(start));
	if (!str_equal(commit, start->submission->culprit_state.bad))
		return NULL;
	buf_printf(&why, "%s tested the same commit, %.12s", pass->label, commit);
	for (enum component other = 0; other < COMPONENT_COUNT; other++)
		if (pass->commits[other] && start->own.commits[other] &&
		    !str_equal(pass->commits[other], start->own.commits[other]))
			buf_printf(&why, " (that of %s differs)", COMPONENT_NAMES[other]);
	return buf_take(&why);
}

/* A test that is no regression has been chosen by hand, and is taken to have passed in the baseline. */
static size_t pass_of(const struct culprit_start *start, const struct sought_test *test)
{
	const struct regression *regression = regressions_find(&start->regressions, test->nodeid);

	return regression ? regression->pass : 0;
}

/* Removes the tests that have no good end. */
static void keep_tests_with_ends(struct culprit_state *state)
{
	size_t kept = 0;

	ARRAY_EACH(test, state->tests.items, state->tests.count) {
		if (test->good) {
			state->tests.items[kept++] = *test;
		} else {
			free(test->nodeid);
			free(test->own_signature);
		}
	}
	state->tests.count = kept;
}

static int choose_good_ends(struct culprit_start *start, const struct lookup *lookup, struct err *e)
{
	struct culprit_state *state = &start->submission->culprit_state;
	SCOPED(str) char *last_reason = NULL;

	for (size_t i = 0; i < start->regressions.pass_count; i++) {
		const struct tested_commits *pass = &start->regressions.passes[i];
		SCOPED(str) char *reason = why_no_good_end(start, lookup, pass);
		long tests = 0;

		ARRAY_EACH(test, state->tests.items, state->tests.count) {
			if (pass_of(start, test) != i)
				continue;
			tests++;
			test->good = reason ? NULL : xstrdup(recorded(lookup, pass));
		}
		if (tests && reason) {
			json_push_format(start->submission->warnings, "the search leaves out %ld test%s, since %s",
					 tests, plural(tests), reason);
			str_assign(&last_reason, reason);
		} else if (tests) {
			warn_if_dirty(start, lookup, pass);
			if (!strv_contains(&start->goods, recorded(lookup, pass)))
				strv_push(&start->goods, recorded(lookup, pass));
		}
	}
	keep_tests_with_ends(state);
	if (!start->goods.count)
		return err_input(
			e, "there is no good end, since %s: give --good REV, or search another --repo or --versions",
			last_reason);
	return 0;
}

int culprit_start_range_command(struct culprit_start *start, const char *printed, const char *problem,
				struct strv *argv, struct err *e)
{
	const struct run_spec *spec = &start->submission->spec;
	SCOPED(lookup) struct lookup lookup = { 0 };

	if (problem)
		return err_input(
			e, "%s is not a git repository that can be searched (%s): give %s--repo DIR or --versions FILE",
			folder_of(start), problem, spec->repo ? "another " : "");
	strv_split(&lookup.present, printed, "\n");
	recognise_repository(start, &lookup);
	if (choose_bad_end(start, &lookup, e) < 0 || (!spec->good && choose_good_ends(start, &lookup, e) < 0))
		return -1;
	if (spec->good)
		strv_push(&start->goods, spec->good);
	git_range_command(folder_of(start), &start->goods, start->submission->culprit_state.bad, argv);
	return 0;
}

int culprit_start_take_range(struct culprit_start *start, const char *printed, const char *problem, struct err *e)
{
	struct culprit_state *state = &start->submission->culprit_state;
	SCOPED(git_range) struct git_range range = { 0 };
	size_t before = state->tests.count;

	if (git_range_parse(printed, problem, &range, e) < 0)
		return -1;
	size_t last = range.line.count - 1;

	STRV_EACH(warning, &range.warnings)
		json_push_str(start->submission->warnings, warning);
	state->repository = xstrdup(range.repository);
	state->good = xstrdup(range.line.items[0].id);
	str_assign(&state->bad, range.line.items[last].id);
	ARRAY_EACH(test, state->tests.items, state->tests.count) {
		long end = test->good
				   ? str_index((const char *const *)start->goods.items, start->goods.count, test->good)
				   : 0;

		str_assign(&test->good, range.goods[end] < last ? range.line.items[range.goods[end]].id : NULL);
	}
	keep_tests_with_ends(state);
	ARRAY_EACH(test, state->tests.items, state->tests.count)
		if (str_equal(test->good, state->good))
			str_assign(&test->good, NULL);
	if (state->tests.count < before)
		json_push_format(start->submission->warnings,
				 "the search leaves out %zu test%s that last passed at the bad end or after it",
				 before - state->tests.count, plural((long)(before - state->tests.count)));
	return 0;
}
