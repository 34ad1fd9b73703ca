#include "daemon/triage/findings.h"

#include <math.h>
#include <string.h>

#include "common/text.h"
#include "daemon/store/documents.h"
#include "daemon/store/runs.h"
#include "daemon/triage/diagnosis_state.h"
#include "daemon/triage/switches.h"

enum { MOST_NAMED_NODES = 10 };

static const char *const FINDINGS[] = { "unexplained", "change", "order", "flaky", "not_reproduced" };

static cJSON *describe_change(const cJSON *change)
{
	cJSON *shown = cJSON_CreateObject();

	json_set_str(shown, "key", json_str(change, "key"));
	json_set(shown, "value", json_copy(json_get(change, "value")));
	return shown;
}

static cJSON *describe_changes(const cJSON *cluster_state, change_set changes)
{
	cJSON *list = cJSON_CreateArray();
	int index = 0;

	JSON_EACH(change, json_get(cluster_state, "changes"))
		if (changes & change_bit(index++))
			cJSON_AddItemToArray(list, describe_change(change));
	return list;
}

/* Unknown, and so true, where the lead never came to its end. */
static bool may_be_read(const cJSON *cluster_state, const char *key)
{
	JSON_EACH(name, json_get(cluster_state, "unread"))
		if (str_starts(key, "env.") && str_equal(name->valuestring, key + strlen("env.")))
			return false;
	return true;
}

static void add_in_vain(cJSON *finding, const cJSON *cluster_state, const struct conclusion *found)
{
	cJSON *list = json_array_at(finding, "in_vain");
	int index = 0;

	JSON_EACH(change, json_get(cluster_state, "changes")) {
		change_set bit = change_bit(index++);

		if (!(bit & (found->in_vain | found->spoiling) & ~found->changes) || found->finding == FINDING_FLAKY)
			continue;
		cJSON *shown = describe_change(change);

		json_set_str(shown, "effect",
			     bit & found->spoiling                                 ? "spoils"
			     : may_be_read(cluster_state, json_str(change, "key")) ? "none"
										   : "not_applicable");
		cJSON_AddItemToArray(list, shown);
	}
}

static char *name_stage(enum stage stage)
{
	if (STAGE_NAMES[stage][1])
		return xasprintf("%s/%s", STAGE_NAMES[stage][0], STAGE_NAMES[stage][1]);
	return xstrdup(STAGE_NAMES[stage][0]);
}

static void count_results(cJSON *shown, const char *results)
{
	static const char *const names[][2] = { { "P", "passed" },
						{ "F", "failed" },
						{ "O", "failed_otherwise" },
						{ "S", "skipped" },
						{ "N", "no_result" } };

	json_set_int(shown, "runs", json_int(shown, "runs", 0) + 1);
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		long count = json_int(shown, names[i][1], 0);

		for (const char *sign = results; *sign; sign++)
			count += *sign == *names[i][0];
		json_set_int(shown, names[i][1], count);
	}
}

static void add_trials(cJSON *finding, const cJSON *cluster_state)
{
	cJSON *list = json_array_at(finding, "trials");

	JSON_EACH(trial, json_get(cluster_state, "trials")) {
		struct trial_spec trial_spec = trial_spec_of(trial);
		bool is_new = true;

		for (const cJSON *before = json_first(json_get(cluster_state, "trials")); before != trial;
		     before = before->next)
			is_new &=
				!trial_specs_are_equal(&trial_spec, &(struct trial_spec[]){ trial_spec_of(before) }[0]);
		if (!is_new)
			continue;
		cJSON *shown = json_push_object(list);
		SCOPED(str) char *stage = name_stage(trial_spec.stage);

		json_set(shown, "changes", describe_changes(cluster_state, trial_spec.changes));
		json_set_str(shown, "stage", stage);
		json_set_int(shown, "after", trial_spec.to - trial_spec.from);
		json_set_int(shown, "nodes", trial_spec.count);
		for (const cJSON *same = trial; same; same = same->next)
			if (trial_specs_are_equal(&trial_spec, &(struct trial_spec[]){ trial_spec_of(same) }[0]))
				count_results(shown, json_str(same, "signs"));
	}
}

static void add_points_to(cJSON *finding, const cJSON *cluster_state, change_set cure)
{
	SCOPED(strv) struct strv hints = { 0 };
	int index = 0;

	JSON_EACH(change, json_get(cluster_state, "changes"))
		if ((cure & change_bit(index++)) && json_str(change, "points_to") &&
		    !strv_contains(&hints, json_str(change, "points_to")))
			strv_push(&hints, json_str(change, "points_to"));
	SCOPED(str) char *text = strv_join(&hints, ", and ");

	json_set_str(finding, "points_to", str_or(text, NULL));
}

static int count_passes(const cJSON *cluster_state, struct trial_spec trial_spec, char sign)
{
	int count = 0;

	JSON_EACH(trial, json_get(cluster_state, "trials"))
		count += trial_specs_are_equal(&trial_spec, &(struct trial_spec[]){ trial_spec_of(trial) }[0]) &&
			 *json_str(trial, "signs") == sign;
	return count;
}

static void word_cure(struct buf *text, const cJSON *finding, const cJSON *cluster_state,
		      const struct conclusion *found)
{
	buf_printf(text, "It passed %d times with ",
		   count_passes(cluster_state, (struct trial_spec){ .changes = found->changes, .count = 1 },
				TRIAL_RESULT_PASSED));
	JSON_EACH(change, json_get(finding, "changes")) {
		SCOPED(str) char *words = change_in_words(change);

		buf_printf(text, "%s%s", words, change->next ? " and " : "");
	}
	buf_printf(text, ", and failed all %d times without.", found->failures);
	if (json_str(finding, "points_to"))
		buf_printf(text, " That points to %s.", json_str(finding, "points_to"));
}

static void word_finding(struct buf *text, const cJSON *finding, const cJSON *cluster_state,
			 const struct conclusion *found)
{
	if (found->finding == FINDING_CHANGE)
		word_cure(text, finding, cluster_state, found);
	else if (found->finding == FINDING_FLAKY)
		buf_printf(text, "Alone and unchanged, it failed %d times of %d.", found->failures, found->runs);
	else if (found->finding == FINDING_ORDER && found->to - found->from > 1)
		buf_printf(text, "It passes alone, and fails after the first %d nodes of its batch.", found->to);
	else if (found->finding == FINDING_ORDER)
		buf_printf(text, "It passes alone, and fails after %s.",
			   cJSON_GetStringValue(json_first(json_get(finding, "polluters"))));
	else if (found->finding == FINDING_NOT_REPRODUCED && found->runs && found->lacks_result)
		buf_printf(
			text,
			"It passed %d times alone. Some trials gave no result, so an earlier test may yet be the cause.",
			found->runs);
	else if (found->finding == FINDING_NOT_REPRODUCED && found->runs)
		buf_printf(text, "It passed %d times alone, and no earlier node was shown to make it fail.",
			   found->runs);
	else if (found->finding == FINDING_NOT_REPRODUCED)
		buf_puts(text, "Alone it is skipped, fails in another way, or cannot be run.");
	else if (found->runs)
		buf_printf(text, "It failed all %d times alone, and none of %ld changes cured it.", found->failures,
			   json_count(finding, "in_vain"));
	if (found->stage)
		buf_printf(text, " Under torch.compile, the first stage at which it fails is %s.",
			   json_str(finding, "stage"));
	if (json_count(finding, "nodeids") > 1 && found->runs)
		buf_printf(text, " Of its %ld nodes, %ld ran, and agree.", json_count(finding, "nodeids"),
			   json_int(finding, "checked", 0));
	if (found->needs_trial)
		buf_puts(text, json_count(cluster_state, "trials") ? " Its trials are not finished."
								   : " It has had no trial.");
}

static void add_option(struct buf *command, const char *option, const char *value)
{
	buf_printf(command, " %s%s", option, *option ? " " : "");
	text_add_shell_word(command, value);
}

static char *word_rerun(const cJSON *finding, struct scope base, bool is_whole_cluster)
{
	struct buf command = { 0 };

	buf_printf(&command, base.run > 1 ? "campaign rerun %ld:%d" : "campaign rerun %ld", base.campaign, base.run);
	if (is_whole_cluster && json_count(finding, "nodeids") > MOST_NAMED_NODES) {
		SCOPED(buf) struct buf pattern = { 0 };

		buf_printf(&pattern, "^\\Q%s\\E$", json_str(finding, "signature"));
		add_option(&command, "--signature", pattern.data);
	} else {
		JSON_EACH(nodeid, json_get(finding, "nodeids"))
			add_option(&command, "", nodeid->valuestring);
	}
	JSON_EACH(change, json_get(finding, "changes")) {
		const char *key = json_str(change, "key");
		SCOPED(str) char *words = change_in_words(change);
		SCOPED(str) char *rule = xasprintf(".=%gs", json_num(change, "value", 0));

		if (str_equal(key, "timeout"))
			add_option(&command, "--timeout-for", rule);
		else if (str_equal(key, "python"))
			add_option(&command, "--python", json_str(change, "value"));
		else
			add_option(&command, json_get(change, "value") ? "--env" : "--unset",
				   json_get(change, "value") ? words : key + strlen("env."));
	}
	return buf_take(&command);
}

static cJSON *describe_case(const cJSON *cluster_state, struct scope run, struct scope base)
{
	SCOPED(strv) struct strv different = { 0 };
	struct conclusion found = case_conclude(cluster_state, json_bool(cluster_state, "closed") ? &different : NULL);
	SCOPED(str) char *stage = name_stage(found.stage);
	SCOPED(buf) struct buf summary = { 0 };
	cJSON *finding = cJSON_CreateObject();
	size_t left = 0;

	json_set_str(finding, "signature", json_str(cluster_state, "signature"));
	JSON_EACH(nodeid, json_get(cluster_state, "nodeids")) {
		if (left < different.count && str_equal(nodeid->valuestring, different.items[left]))
			left++;
		else
			json_push_str(json_array_at(finding, "nodeids"), nodeid->valuestring);
	}
	json_set_str(finding, "finding", FINDINGS[found.finding]);
	json_set(finding, "changes", describe_changes(cluster_state, found.changes));
	json_set_str(finding, "stage", stage);
	json_set(finding, "polluters",
		 json_get(cluster_state, "polluters") ? json_copy(json_get(cluster_state, "polluters"))
						      : cJSON_CreateArray());
	json_set_num(finding, "rate", found.runs ? round(100.0 * found.failures / found.runs) : NAN);
	json_set_int(finding, "checked", found.checked - (long)different.count);
	json_set_bool(finding, "complete", !found.needs_trial);
	json_set_int(finding, "run", run.run);
	add_points_to(finding, cluster_state, found.changes);
	add_in_vain(finding, cluster_state, &found);
	word_finding(&summary, finding, cluster_state, &found);
	json_set_str(finding, "summary", str_trim(summary.data));
	SCOPED(str) char *rerun =
		found.changes ? word_rerun(finding, base, !different.count && !json_int(cluster_state, "splits", 0))
			      : NULL;

	json_set_str(finding, "rerun", rerun);
	add_trials(finding, cluster_state);
	return finding;
}

cJSON *findings_of_run(struct store *store, struct scope run)
{
	SCOPED(json) cJSON *book = store_document(store, run, "casebook");

	/* A bisection has an answer of its own, and must not hide the campaign's diagnosis. */
	if (json_bool(json_first(book), "only_order"))
		return NULL;
	SCOPED(run_plan) struct run_plan plan = book ? store_plan(store, run) : (struct run_plan){ 0 };
	cJSON *findings = book ? cJSON_CreateArray() : store_document(store, run, "imported_findings");

	JSON_EACH(cluster_state, book)
		cJSON_AddItemToArray(findings, describe_case(cluster_state, run,
							     (struct scope){ run.campaign, run_plan_base(&plan) }));
	return findings;
}

char *findings_in_words(const cJSON *findings)
{
	static const char *const words[] = { "unexplained", "cured by a change", "caused by an earlier node",
					     "flaky",       "not reproduced",    "not finished" };
	int counts[ARRAY_LEN(words)] = { 0 };
	struct buf text = { 0 };

	JSON_EACH(finding, findings)
		counts[json_bool(finding, "complete")
			       ? str_index(FINDINGS, ARRAY_LEN(FINDINGS), json_str(finding, "finding"))
			       : (int)ARRAY_LEN(FINDINGS)]++;
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (counts[i])
			buf_printf(&text, "%s%d %s", text.len ? ", " : "clusters: ", counts[i], words[i]);
	return buf_take(&text);
}
