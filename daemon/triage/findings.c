#include "daemon/triage/findings.h"

#include "daemon/store/documents.h"
#include "daemon/triage/culprit_findings.h"

enum { MOST_NAMED_TESTS = 10 };

/* What is known of one cluster. */
struct cluster_finding {
	const struct failure_cluster *cluster;
	struct conclusion found;
	struct strv nodeids; /* The cluster's tests, without those that were split off. */
	long checked;        /* This many of them have run. */
	char *points_to, *stage;
};

static cJSON *describe_change(cJSON *list, const struct trial_change *change)
{
	cJSON *shown = json_push_object(list);

	json_set_str(shown, "key", change->key);
	json_set(shown, "value",
		 change->seconds > 0 ? cJSON_CreateNumber(change->seconds) : cJSON_CreateString(change->text));
	return shown;
}

static cJSON *describe_changes(const struct failure_cluster *cluster, change_set changes)
{
	cJSON *list = cJSON_CreateArray();

	for (int i = 0; i < (int)cluster->changes.count; i++)
		if (changes & change_bit(i))
			describe_change(list, &cluster->changes.items[i]);
	return list;
}

/* Lists the changes that were tried and are no cure. Those of a flaky test have shown nothing. */
static cJSON *describe_in_vain(const struct failure_cluster *cluster, const struct conclusion *found)
{
	cJSON *list = cJSON_CreateArray();

	for (int i = 0; i < (int)cluster->changes.count && found->finding != FINDING_FLAKY; i++) {
		const struct trial_change *change = &cluster->changes.items[i];
		const char *variable = change_variable(change);
		const char *effect = variable && strv_contains(&cluster->unread, variable) ? "not_applicable" : "none";

		if (change_bit(i) & (found->in_vain | found->spoiling) & ~found->changes)
			json_set_str(describe_change(list, change), "effect",
				     found->spoiling & change_bit(i) ? "spoils" : effect);
	}
	return list;
}

static char *name_stage(enum stage stage)
{
	const char *const *names = STAGE_NAMES[stage];

	return names[1] ? xasprintf("%s/%s", names[0], names[1]) : xstrdup(names[0]);
}

/* Counts the tests with that result in all trials of the step. */
static int count_results(const struct failure_cluster *cluster, const struct search_step *step,
			 enum trial_result result)
{
	int count = 0;

	ARRAY_EACH(trial, cluster->trials.items, cluster->trials.count)
		for (const char *at = trial->results; *at && search_steps_are_equal(step, &trial->step); at++)
			if (*at == (char)result)
				count++;
	return count;
}

/* All trials of one step are shown as one. */
static cJSON *describe_trials(const struct failure_cluster *cluster)
{
	cJSON *list = cJSON_CreateArray();

	for (size_t i = 0; i < cluster->trials.count; i++) {
		const struct past_trial *trial = &cluster->trials.items[i];
		const struct search_step *step = &trial->step;
		bool is_first = true;
		int runs = 0;

		ARRAY_EACH(other, cluster->trials.items, cluster->trials.count)
			if (search_steps_are_equal(step, &other->step) && !runs++)
				is_first = other == trial;
		if (!is_first)
			continue;
		cJSON *shown = json_push_object(list);
		SCOPED(str) char *stage = name_stage(step->stage);

		json_set(shown, "changes", describe_changes(cluster, step->changes));
		json_set_str(shown, "stage", stage);
		json_set_int(shown, "after", step->to - step->from);
		json_set_int(shown, "nodes", step->count);
		json_set_int(shown, "runs", runs);
		json_set_int(shown, "passed", count_results(cluster, step, TRIAL_RESULT_PASSED));
		json_set_int(shown, "failed", count_results(cluster, step, TRIAL_RESULT_FAILED));
		json_set_int(shown, "failed_otherwise", count_results(cluster, step, TRIAL_RESULT_OTHER_FAILURE));
		json_set_int(shown, "skipped", count_results(cluster, step, TRIAL_RESULT_SKIPPED));
		json_set_int(shown, "no_result", count_results(cluster, step, TRIAL_RESULT_NO_RESULT));
	}
	return list;
}

static char *join_hints(const struct failure_cluster *cluster, change_set cure)
{
	SCOPED(strv) struct strv hints = { 0 };

	for (int i = 0; i < (int)cluster->changes.count; i++) {
		const char *hint = cluster->changes.items[i].points_to;

		if ((cure & change_bit(i)) && hint && !strv_contains(&hints, hint))
			strv_push(&hints, hint);
	}
	return hints.count ? strv_join(&hints, ", and ") : NULL;
}

static void word_cure(struct buf *text, const struct cluster_finding *finding)
{
	struct search_step cured = { .changes = finding->found.changes, .count = 1 };
	SCOPED(json) cJSON *changes = describe_changes(finding->cluster, cured.changes);
	SCOPED(str) char *words = changes_in_words(changes, NULL, " and ");

	buf_printf(text, "It passed %d times with %s, and failed all %d times without.",
		   count_results(finding->cluster, &cured, TRIAL_RESULT_PASSED), words, finding->found.failures);
	if (finding->points_to)
		buf_printf(text, " That points to %s.", finding->points_to);
}

static void word_finding(struct buf *text, const struct cluster_finding *finding, int changes_in_vain)
{
	const struct failure_cluster *cluster = finding->cluster;
	const struct conclusion *found = &finding->found;

	if (found->finding == FINDING_CHANGE)
		word_cure(text, finding);
	else if (found->finding == FINDING_FLAKY)
		buf_printf(text, "Alone and unchanged, it failed %d of %d runs.", found->failures, found->runs);
	else if (found->finding == FINDING_ORDER && found->to - found->from > 1)
		buf_printf(text, "It passes alone, and fails after the first %d tests of its process.", found->to);
	else if (found->finding == FINDING_ORDER)
		buf_printf(text, "It passes alone, and fails after %s.",
			   cluster->polluters.count ? cluster->polluters.items[0] : "an earlier test");
	else if (found->finding == FINDING_NOT_REPRODUCED && found->runs)
		buf_printf(text, "It passed %d times alone%s.", found->runs,
			   found->lacks_result ? ". Some trials gave no result, so an earlier test may yet be the cause"
					       : ", and no earlier test was shown to make it fail");
	else if (found->finding == FINDING_NOT_REPRODUCED)
		buf_puts(text, "Alone it is skipped, fails in another way, or cannot be run.");
	else if (found->runs)
		buf_printf(text, "It failed all %d times alone, and no change cured it (%d tried).", found->failures,
			   changes_in_vain);
	if (finding->stage)
		buf_printf(text, " Under torch.compile, the first stage at which it fails is %s.", finding->stage);
	if (finding->nodeids.count > 1 && found->runs)
		buf_printf(text, " Confirmed on %ld of its %zu tests.", finding->checked, finding->nodeids.count);
	if (found->needs_trial)
		buf_puts(text, cluster->trials.count ? " Its trials are not finished." : " It has not been tried yet.");
}

static void add_option(struct buf *command, const char *option, char *owned_value)
{
	buf_printf(command, " %s%s", option, *option ? " " : "");
	text_add_shell_word(command, owned_value);
	free(owned_value);
}

/* The command that runs the cluster's tests again with its cure. */
static char *word_rerun(const struct cluster_finding *finding, struct scope base)
{
	const struct failure_cluster *cluster = finding->cluster;
	bool has_all_of_signature = !cluster->splits && finding->nodeids.count == cluster->nodeids.count;
	struct buf command = { 0 };

	buf_printf(&command, base.run > 1 ? "campaign rerun %ld:%d" : "campaign rerun %ld", base.campaign, base.run);
	if (has_all_of_signature && finding->nodeids.count > MOST_NAMED_TESTS)
		add_option(&command, "--signature", xasprintf("^\\Q%s\\E$", cluster->signature));
	else
		STRV_EACH(nodeid, &finding->nodeids)
			add_option(&command, "", xstrdup(nodeid));
	for (int i = 0; i < (int)cluster->changes.count; i++) {
		const struct trial_change *change = &cluster->changes.items[i];
		const char *variable = change_variable(change);

		if (!(finding->found.changes & change_bit(i)))
			continue;
		if (variable && change->text)
			add_option(&command, "--env", xasprintf("%s=%s", variable, change->text));
		else if (variable)
			add_option(&command, "--unset", xstrdup(variable));
		else if (change->text)
			add_option(&command, "--python", xstrdup(change->text));
		else
			add_option(&command, "--timeout-for", xasprintf(".=%gs", change->seconds));
	}
	return buf_take(&command);
}

static void describe_cluster(cJSON *shown, const struct failure_cluster *cluster, int run, struct scope base)
{
	static const char *const names[] = { "unexplained", "change", "order", "flaky", "not_reproduced" };
	SCOPED(strv) struct strv different = { 0 };
	struct cluster_finding finding = { .cluster = cluster, .found = cluster_conclude(cluster, &different) };
	const struct conclusion *found = &finding.found;
	SCOPED(str) char *points_to = finding.points_to = join_hints(cluster, found->changes);
	SCOPED(str) char *stage = finding.stage = name_stage(found->stage);
	size_t split_off = 0;

	STRV_EACH(nodeid, &cluster->nodeids) {
		if (cluster->closed && split_off < different.count && str_equal(nodeid, different.items[split_off]))
			split_off++;
		else
			strv_push(&finding.nodeids, nodeid);
	}
	finding.checked = found->checked - (long)split_off;
	SCOPED(str) char *rerun = found->changes ? word_rerun(&finding, base) : NULL;
	SCOPED(buf) struct buf summary = { 0 };
	cJSON *in_vain = describe_in_vain(cluster, found);

	word_finding(&summary, &finding, cJSON_GetArraySize(in_vain));
	json_set_str(shown, "signature", cluster->signature);
	json_set_str(shown, "excerpt", cluster->excerpt);
	json_set(shown, "nodeids", json_from_strv(&finding.nodeids));
	json_set_str(shown, "finding", names[found->finding]);
	json_set(shown, "changes", describe_changes(cluster, found->changes));
	json_set_str(shown, "stage", stage);
	json_set(shown, "polluters", json_from_strv(&cluster->polluters));
	json_set_num(shown, "rate", found->runs ? round(100.0 * found->failures / found->runs) : NAN);
	json_set_int(shown, "checked", finding.checked);
	json_set_bool(shown, "complete", !found->needs_trial);
	json_set_int(shown, "run", run);
	json_set_str(shown, "points_to", points_to);
	json_set(shown, "in_vain", in_vain);
	json_set_str(shown, "summary", str_trim(summary.data));
	json_set_str(shown, "rerun", rerun);
	json_set(shown, "trials", describe_trials(cluster));
	strv_drop(&finding.nodeids);
}

cJSON *findings_of_run(struct store *store, struct scope run)
{
	cJSON *of_search = culprit_findings_of_run(store, run);

	if (of_search)
		return of_search;
	SCOPED(diagnosis_state) struct diagnosis_state state = diagnosis_state_load(store, run);

	/* A bisection has an answer of its own, and must not hide the campaign's diagnosis. */
	if (!state.count || state.clusters->only_order)
		return store_document(store, run, "imported_findings");
	SCOPED(run_plan) struct run_plan plan = store_plan(store, run);
	struct scope base = { .campaign = run.campaign, .run = run_plan_base(&plan) };
	cJSON *findings = cJSON_CreateArray();

	ARRAY_EACH(cluster, state.clusters, state.count)
		describe_cluster(json_push_object(findings), cluster, run.run, base);
	return findings;
}

/* Writes the summary of a bisection, and returns its `result`. */
static const char *word_bisection(struct buf *summary, const struct conclusion *found, const char *obstacle)
{
	if (found->finding == FINDING_ORDER) {
		buf_puts(summary, found->to - found->from == 1
					  ? "one earlier test makes it fail"
					  : "several earlier tests are needed; this is the shortest list found");
		return "found";
	}
	if (found->finding == FINDING_FLAKY) {
		buf_printf(summary, "it is flaky: it failed %d of %d runs alone, so no earlier test is named",
			   found->failures, found->runs);
		return "fails_alone";
	}
	if (found->failures) {
		buf_puts(summary, "it fails alone, so no earlier test is to blame");
		return "fails_alone";
	}
	if (found->lacks_result) {
		buf_puts(summary, str_or(obstacle, "a trial gave no result"));
		return "inconclusive";
	}
	if (found->runs < CONTROLS) {
		buf_puts(summary, "alone it is skipped or xfails, so there is no pass to compare with");
		return "inconclusive";
	}
	buf_puts(summary, "the failure does not reproduce reliably after the same tests, so it may simply be flaky");
	return "not_reproduced";
}

cJSON *findings_answer(const struct diagnosis_state *state)
{
	static const char *const words[] = { "unexplained", "cured by a change", "caused by an earlier test",
					     "flaky",       "not reproduced",    "not finished" };
	int counts[ARRAY_LEN(words)] = { 0 };
	SCOPED(buf) struct buf summary = { 0 };
	cJSON *answer = cJSON_CreateObject();

	ARRAY_EACH(cluster, state->clusters, state->count) {
		SCOPED(strv) struct strv different = { 0 };
		struct conclusion found = cluster_conclude(cluster, &different);

		if (cluster->only_order) {
			json_set_str(answer, "nodeid", cluster_lead(cluster));
			json_set(answer, "polluters", json_from_strv(&cluster->polluters));
			json_set_str(answer, "result", word_bisection(&summary, &found, cluster->obstacle));
		} else {
			counts[found.needs_trial ? ARRAY_LEN(words) - 1 : found.finding]++;
		}
	}
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (counts[i])
			buf_printf(&summary, "%s%d %s", summary.len ? ", " : "clusters: ", counts[i], words[i]);
	json_set_str(answer, "summary", buf_str(&summary));
	return answer;
}
