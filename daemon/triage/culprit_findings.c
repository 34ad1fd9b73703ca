#include "daemon/triage/culprit_findings.h"

#include "common/index.h"
#include "daemon/store/runs.h"
#include "daemon/triage/culprit_state.h"

enum { SHORT_COMMIT = 12, SHORTEST_FULL_COMMIT = 40 };

/* This stands for the answer of a search that has given none, because it is live or was cancelled. */
static cJSON *no_answer(struct store *store, struct scope run, const char *state_name)
{
	SCOPED(culprit_state) struct culprit_state state = culprit_state_load(store, run);
	SCOPED(str) char *reason = xasprintf("the search is %s", state_name);
	cJSON *answer = cJSON_CreateObject();

	json_set_str(answer, "summary", reason);
	ARRAY_EACH(test, state.tests.items, state.tests.count) {
		cJSON *undecided = json_push_object(json_array_at(answer, "undecided"));

		json_set_str(undecided, "nodeid", test->nodeid);
		json_set_str(undecided, "reason", reason);
	}
	return answer;
}

cJSON *culprits_of_run(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *row = store_run(store, run);

	if (!row || run_kind_of(row) != KIND_CULPRIT)
		return NULL;
	SCOPED(run_record) struct run_record record = run_record_of(row);
	cJSON *answer = record.answer ? json_steal(&record.answer) : store_document(store, run, IMPORTED_CULPRITS);

	if (!answer)
		answer = no_answer(store, run, json_str(row, "state"));
	PIECE_EACH(key, "culprits|flaky|fails_on_good|not_reproduced|undecided|notes|built", "|")
		json_array_at(answer, key);
	json_set_int(answer, "builds", json_int(answer, "builds", 0));
	json_set_int(answer, "id", run.campaign);
	json_set_int(answer, "run", run.run);
	json_set_bool(answer, "complete", str_equal(json_str(row, "state"), "completed"));
	return answer;
}

/* A commit is shortened, and a label is not. */
static void add_revision(struct buf *text, const cJSON *revision)
{
	const char *id = str_or(cJSON_GetStringValue(revision), "?");
	bool is_commit = strlen(id) >= SHORTEST_FULL_COMMIT && !id[strspn(id, "0123456789abcdef")];

	buf_add(text, id, is_commit ? SHORT_COMMIT : strlen(id));
}

char *culprit_in_brief(const cJSON *culprit)
{
	const cJSON *revisions = json_get(culprit, "revisions");
	int count = cJSON_GetArraySize(revisions);
	struct buf text = { 0 };

	add_revision(&text, json_first(revisions));
	if (count > 1) {
		buf_puts(&text, " to ");
		add_revision(&text, cJSON_GetArrayItem(revisions, count - 1));
	}
	return buf_take(&text);
}

char *culprit_in_words(const cJSON *culprit)
{
	SCOPED(str) char *brief = culprit_in_brief(culprit);
	const cJSON *commit = json_first(json_get(culprit, "commits"));
	long count = json_count(culprit, "revisions");

	if (count > 1)
		return xasprintf("one of %ld revisions, %s", count, brief);
	if (!str_or(json_str(commit, "author"), NULL))
		return xstrdup(brief);
	return xasprintf("%s \"%s\" by %s", brief, str_or(json_str(commit, "subject"), ""), json_str(commit, "author"));
}

struct grouping {
	const cJSON *answer;
	struct culprit_state state;
	struct string_index tests; /* Positions in the state by id, counted from 1. */
	cJSON *findings;
	cJSON **added; /* The same findings. */
	size_t count;
	struct string_index positions; /* In `added` by summary and signature, counted from 1. */
};

static void grouping_drop(struct grouping *grouping)
{
	culprit_state_drop(&grouping->state);
	string_index_drop(&grouping->tests);
	string_index_drop(&grouping->positions);
	free(grouping->added);
}

/* `common` has the members that the finding's tests share, of which `summary` tells it from other findings. */
static void add_test(struct grouping *grouping, const char *nodeid, const cJSON *common)
{
	size_t test = string_index_get(&grouping->tests, str_or(nodeid, ""));
	const char *signature =
		str_or(test ? grouping->state.tests.items[test - 1].own_signature : NULL, "(no failure)");
	SCOPED(str) char *key = xasprintf("%s\n%s", json_str(common, "summary"), signature);
	size_t *position = string_index_at(&grouping->positions, key);

	if (!*position) {
		cJSON *finding = json_push_object(grouping->findings);

		json_set_str(finding, "signature", signature);
		json_merge(finding, common);
		json_copy_members(finding, grouping->answer, "run|complete");
		PIECE_EACH(list, "nodeids|revisions|commits|changes|polluters|in_vain|trials", "|")
			json_array_at(finding, list);
		*ARRAY_PUSH(grouping->added, grouping->count) = finding;
		*position = grouping->count;
	}
	json_push_str(json_get(grouping->added[*position - 1], "nodeids"), nodeid);
}

static cJSON *new_finding(const char *name, const char *summary)
{
	cJSON *finding = cJSON_CreateObject();

	json_set_str(finding, "finding", name);
	json_set_str(finding, "summary", summary);
	return finding;
}

static void add_culprit(struct grouping *grouping, const cJSON *culprit)
{
	SCOPED(str) char *words = culprit_in_words(culprit);
	SCOPED(str) char *summary = xasprintf("The culprit is %s.", words);
	SCOPED(json) cJSON *common = new_finding("culprit", summary);

	json_copy_members(common, culprit, "revisions|commits");
	JSON_EACH(nodeid, json_get(culprit, "nodeids"))
		add_test(grouping, nodeid->valuestring, common);
}

cJSON *culprit_findings_of_run(struct store *store, struct scope run)
{
	static const char *const without_culprit[][2] = {
		{ "flaky", "It passes and fails at one revision, so no culprit is named." },
		{ "fails_on_good", "It fails at the good end too, so its cause is older, or is not in the revisions." },
		{ "not_reproduced", "It did not fail in this way at the bad end." },
	};
	SCOPED(grouping) struct grouping grouping = { .state = culprit_state_load(store, run) };
	SCOPED(json) cJSON *answer = grouping.state.tests.count ? culprits_of_run(store, run) : NULL;

	if (!answer)
		return NULL;
	grouping.answer = answer;
	grouping.findings = cJSON_CreateArray();
	for (size_t i = 0; i < grouping.state.tests.count; i++)
		*string_index_at(&grouping.tests, grouping.state.tests.items[i].nodeid) = i + 1;
	JSON_EACH(culprit, json_get(answer, "culprits"))
		add_culprit(&grouping, culprit);
	for (size_t i = 0; i < ARRAY_LEN(without_culprit); i++) {
		SCOPED(json) cJSON *common = new_finding(without_culprit[i][0], without_culprit[i][1]);

		JSON_EACH(nodeid, json_get(answer, without_culprit[i][0]))
			add_test(&grouping, nodeid->valuestring, common);
	}
	JSON_EACH(test, json_get(answer, "undecided")) {
		SCOPED(str) char *summary =
			xasprintf("No culprit is named: %s.", str_or(json_str(test, "reason"), "?"));
		SCOPED(json) cJSON *common = new_finding("undecided", summary);

		add_test(&grouping, json_str(test, "nodeid"), common);
	}
	return grouping.findings;
}
