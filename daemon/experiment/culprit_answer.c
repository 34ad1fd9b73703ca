#include "daemon/experiment/culprit_answer.h"

#include "daemon/engine/run_commands.h"
#include "daemon/experiment/culprit_work.h"

/* The lists of tests that have no culprit, and what the summary calls those. */
static const struct {
	const char *key, *words;
} LISTS[] = {
	[CULPRIT_FLAKY] = { "flaky", "flaky" },
	[CULPRIT_FAILS_ON_GOOD] = { "fails_on_good", "failing at the good end too" },
	[CULPRIT_NOT_REPRODUCED] = { "not_reproduced", "not reproduced" },
	[CULPRIT_UNDECIDED] = { "undecided", "undecided" },
};

static void add_culprit(cJSON *entry, const struct culprit_state *state, const struct culprit_conclusion *found,
			const struct culprit *culprit)
{
	const struct revision *revisions = state->revisions.items;
	cJSON *ids = json_array_at(entry, "revisions"), *commits = json_array_at(entry, "commits");
	cJSON *nodeids = json_array_at(entry, "nodeids"), *after_others = json_array_at(entry, "after_others");
	int failures = INT_MAX, passes = 0;

	for (int i = 0; i < culprit->revision_count; i++) {
		const struct revision *revision = &revisions[culprit->revisions[i]];
		cJSON *commit = json_push_object(commits);

		json_push_str(ids, revision->id);
		json_set_str(commit, "revision", revision->id);
		json_set_str(commit, "subject", revision->subject);
		json_set_str(commit, "author", revision->author);
	}
	for (int i = 0; i < culprit->test_count; i++) {
		const struct culprit_verdict *verdict = &found->verdicts[culprit->tests[i]];
		const char *nodeid = state->tests.items[culprit->tests[i]].nodeid;

		json_push_str(nodeids, nodeid);
		if (verdict->after_predecessors)
			json_push_str(after_others, nodeid);
		failures = verdict->at_culprit.failed < failures ? verdict->at_culprit.failed : failures;
		/* A test that was absent or skipped at the parent has a note which says so. */
		if (verdict->at_parent.passed && (!passes || verdict->at_parent.passed < passes))
			passes = verdict->at_parent.passed;
	}
	json_set_str(entry, "parent", culprit->parent < 0 ? NULL : revisions[culprit->parent].id);
	json_set_str(entry, "merge", culprit->merge < 0 ? NULL : revisions[culprit->merge].id);
	json_set_int(entry, "failures", failures);
	json_set_int(entry, "passes", passes);
}

static void add_note(cJSON *list, const char *nodeid, const char *reason)
{
	cJSON *entry = json_push_object(list);

	json_set_str(entry, "nodeid", nodeid);
	json_set_str(entry, "reason", reason);
}

static void add_test(cJSON *answer, const char *nodeid, const struct culprit_verdict *verdict)
{
	if (!verdict || verdict->finding == CULPRIT_SEARCHING) {
		add_note(json_get(answer, "undecided"), nodeid, "the search was cancelled");
		return;
	}
	if (verdict->note)
		add_note(json_get(answer, verdict->finding == CULPRIT_UNDECIDED ? "undecided" : "notes"), nodeid,
			 verdict->note);
	if (verdict->finding != CULPRIT_FOUND && verdict->finding != CULPRIT_UNDECIDED)
		json_push_str(json_get(answer, LISTS[verdict->finding].key), nodeid);
}

static void add_builds(cJSON *answer, const struct run *run, const struct culprit_state *state)
{
	cJSON *built = json_array_at(answer, "built");

	json_set_int(answer, "builds", (long)state->builds.count);
	for (size_t i = 0; i < state->builds.count; i++) {
		const struct past_build *build = &state->builds.items[i];
		SCOPED(str) char *output = culprit_build_output(i + 1);
		SCOPED(str) char *path = run_artifact(run, output);
		cJSON *entry = json_push_object(built);

		json_set_str(entry, "revision", state->revisions.items[build->revision].id);
		json_set_bool(entry, "ok", !build->problem);
		json_set_seconds(entry, "seconds", build->seconds);
		json_set_str(entry, "problem", build->problem);
		json_set_str(entry, "log", path);
	}
}

/* Says why no revision could be tested at all, or is NULL. */
static char *problem_of(const cJSON *answer, const struct culprit_conclusion *found)
{
	const cJSON *first = json_first(json_get(answer, "built"));

	if (!found || !found->no_end_builds)
		return NULL;
	return xasprintf("neither end could be built: %s; see %s", json_str(first, "problem"), json_str(first, "log"));
}

static char *summary_of(const cJSON *answer)
{
	long culprits = json_count(answer, "culprits"), builds = json_int(answer, "builds", 0), explained = 0;
	struct buf text = { 0 };

	if (json_str(answer, "problem"))
		return xstrdup(json_str(answer, "problem"));
	if (json_bool(answer, "build_unused"))
		return xstrdup(
			"the tests did not use the build: the fingerprint and every result are the same at both ends");
	JSON_EACH(culprit, json_get(answer, "culprits"))
		explained += json_count(culprit, "nodeids");
	if (culprits)
		buf_printf(&text, "%ld culprit%s for %ld test%s", culprits, plural(culprits), explained,
			   plural(explained));
	else
		buf_puts(&text, "no culprit");
	buf_printf(&text, " in %ld build%s", builds, plural(builds));
	for (size_t i = CULPRIT_FLAKY; i < ARRAY_LEN(LISTS); i++)
		if (json_count(answer, LISTS[i].key))
			buf_printf(&text, "; %ld %s", json_count(answer, LISTS[i].key), LISTS[i].words);
	return buf_take(&text);
}

void culprit_give_answer(struct run *run, const struct culprit_state *state, const struct culprit_conclusion *found)
{
	SCOPED(json) cJSON *answer = cJSON_CreateObject();
	cJSON *culprits = json_array_at(answer, "culprits");

	for (int i = 0; found && i < found->culprit_count; i++)
		add_culprit(json_push_object(culprits), state, found, &found->culprits[i]);
	for (size_t i = CULPRIT_FLAKY; i < ARRAY_LEN(LISTS); i++)
		json_array_at(answer, LISTS[i].key);
	json_array_at(answer, "notes");
	for (size_t i = 0; i < state->tests.count; i++)
		add_test(answer, state->tests.items[i].nodeid, found ? &found->verdicts[i] : NULL);
	add_builds(answer, run, state);
	json_set_bool(answer, "build_unused", found && found->build_is_unused);
	SCOPED(str) char *problem = problem_of(answer, found);

	json_set_str(answer, "problem", problem);
	SCOPED(str) char *summary = summary_of(answer);

	json_set_str(answer, "summary", summary);
	SCOPED(str) char *text = json_text(answer);

	run_conclude(run, text);
}
