/* What the report says about each run, and about the environment. */
#include "common/fs.h"
#include "common/timefmt.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/report/groups.h"
#include "daemon/report/outline.h"
#include "daemon/report/report.h"

enum { MOST_NAMED = 4 };

static void add_times(cJSON *blocks, const cJSON *run)
{
	const cJSON *slots = json_get(run, "slot_seconds");
	double all = 0;

	block_item(blocks,
		   "From {created} to %s: {active_seconds:time} active, %s by the wall clock, "
		   "{pauses} pause%p and {resumes} resume%p",
		   run, str_or(json_str(run, "finished"), "now"),
		   json_get(run, "wall_seconds") ? format_duration(json_num(run, "wall_seconds", 0)).text : "more");
	JSON_EACH(share, slots)
		all += share->valuedouble;
	if (all > 0)
		block_item(blocks, "Time went to: %f tests, %f start-up, %f checks, %f idle",
			   share_of(json_num(slots, "tests", 0), all), share_of(json_num(slots, "startup", 0), all),
			   share_of(json_num(slots, "checks", 0), all), share_of(json_num(slots, "idle", 0), all));
	block_items(blocks, "Test processes on host `{host}`: {batches}, on `{slots}`", json_get(run, "hosts"));
}

static void add_shared_gpu(cJSON *blocks, const cJSON *run)
{
	if (json_get(run, "room_for_jobs"))
		block_item(blocks,
			   "The host and the GPU had room for {room_for_jobs} job%p: "
			   "where tests mostly compile, `--jobs auto` would end sooner",
			   run);
	JSON_EACH(variable, json_get(run, "in_company"))
		block_item(blocks, "On a shared GPU, campaignd set `%s` to `%s`", variable->string,
			   variable->valuestring);
	block_items(blocks, "`{}` needs the GPU to itself", json_get(run, "needs_to_be_alone"));
}

static void add_incidents(cJSON *blocks, const cJSON *run)
{
	const cJSON *health = json_get(run, "health"), *intervals = json_get(run, "stretches");
	SCOPED(json) cJSON *items = cJSON_CreateArray();

	if (json_int(health, "checks", 0))
		block_item(blocks, "Health checks: {checks}, of which {failed:count} failed; the last %s. `{method}`",
			   health, json_bool(health, "last_ok") ? "passed" : "failed");
	block_items(items, "{time}: the {check?} check of {device?} on `{host?}` failed: `{detail?}`",
		    json_get(health, "failed"));
	JSON_EACH(event, json_get(run, "states")) {
		enum run_state state = run_state_parse(json_str(event, "state"));

		if (state == RUN_PAUSED || state == RUN_WAITING || state == RUN_HALTED || state == RUN_CANCELLED)
			block_item(items, "{time}: {state} `{reason?}` `{detail?}`", event);
	}
	JSON_EACH(interval, intervals)
		if (interval != json_first(intervals))
			block_item(items, "{began}: resumed, for {seconds:time}", interval);
	block_items(items, "{time}: `{command}`", json_get(run, "sets"));
	PIECE_EACH(key, "trips|distrusted|environment_changes", "|")
		block_items(items, "{time}: `{message?}`", json_get(run, key));
	/* Each item's text begins with its time, so sorting the texts puts the items in the order of time. */
	json_sort_by(items, "", "text");
	JSON_EACH(item, items)
		cJSON_AddItemToArray(blocks, json_copy(item));
}

static void add_differences(cJSON *blocks, const cJSON *run)
{
	long count = json_count(run, "differences");
	bool was_compared = json_int(run, "run", 1) > 1 && json_str(run, "fingerprint_sha256");

	if (was_compared && count)
		block_text(blocks, "%d setting%p differed from run 1; `campaign diagnose` can show a cause.", count);
	else if (was_compared)
		block_text(blocks, "No setting differed from run 1.");
	if (count)
		table_rows(block_table(blocks, "What|Run 1|This run"), "`{key}`|`{a?:value}`|`{b?:value}`",
			   json_get(run, "differences"));
}

static void add_repeats(cJSON *blocks, const cJSON *tests)
{
	if (!json_first(tests))
		return;
	block_text(blocks, "PyTorch enables a disabled test again after 150 passes and no failure in 7 days.");
	cJSON *table = block_table(blocks, "Test|#Passes|#Failures|Disabled test");

	JSON_EACH(test, tests) {
		bool is_disabled = json_bool(test, "disabled"), has_failed = json_int(test, "failures", 0);
		const char *remark = has_failed ? "still fails" : "needs more passes";

		if (json_bool(test, "earned_return"))
			remark = "can be enabled again";
		if (is_disabled || has_failed)
			table_row(table, "`{nodeid}`|{passes}|{failures}|%s", test, is_disabled ? remark : "");
	}
}

static void add_forecasts(cJSON *blocks, const cJSON *run)
{
	const cJSON *forecasts = json_get(run, "forecasts");
	long held = 0;

	if (!json_get(json_first(forecasts), "held"))
		return;
	JSON_EACH(forecast, forecasts)
		if (json_bool(forecast, "held"))
			held++;
	cJSON *details = block_fold(blocks, "The actual time was within the ETA's range in %d of {:count} forecast%p",
				    forecasts, held);

	table_rows(
		block_table(details, "#Done|#Fast|#Expected|#Conservative|#Actual"),
		"{done}|{active_seconds.fast:time}|{active_seconds.point:time}|{active_seconds.conservative:time}|{actual_seconds:time}",
		forecasts);
}

/* Says how the run's tests were chosen. The caller frees it. */
static char *selection_in_words(const cJSON *run)
{
	static const char *const words[][2] = {
		{ "preset", "the preset " },
		{ "from_file", "those listed in " },
		{ "rerun_failed", "those that failed in " },
		{ "select", "chosen by --select " },
		{ "signature", "signature " },
		{ "regex", "ids that match " },
		{ "files", "the results in " },
	};
	struct buf text = { 0 };

	JSON_EACH(option, json_get(run, "selection")) {
		SCOPED(strv) struct strv values = { 0 }; /* It stays empty for an option whose value is one string. */

		json_to_strv(option, &values);
		SCOPED(str) char *list = strv_join_first(&values, MOST_NAMED);

		buf_puts(&text, text.len ? "; " : "");
		for (size_t i = 0; i < ARRAY_LEN(words); i++)
			if (str_equal(option->string, words[i][0]))
				buf_puts(&text, words[i][1]);
		buf_puts(&text, str_or(option->valuestring, list));
	}
	if (!text.len)
		buf_puts(&text, json_int(run, "run", 1) > 1 ? "the unresolved tests" : "all that were found");
	return buf_take(&text);
}

char *differences_in_words(const cJSON *run)
{
	SCOPED(strv) struct strv words = { 0 };

	JSON_EACH(difference, json_get(run, "differences")) {
		const char *key = json_str(difference, "key");
		SCOPED(str) char *value = value_in_words(json_get(difference, "b"));

		if (str_starts_any(key, "env.|options."))
			key = strchr(key, '.') + 1;
		strv_push_owned(&words, json_get(difference, "b") ? xasprintf("%s=%.60s", key, value)
								  : xasprintf("%s unset", key));
	}
	return words.count ? strv_join_first(&words, MOST_NAMED) : xstrdup("the same settings");
}

bool outline_has_one_result(const cJSON *model)
{
	return json_count(model, "runs") == 1 && !json_count(model, "corrections") &&
	       json_bool(json_first(json_get(model, "runs")), "counts_in_latest_view");
}

/* Gives text like " 2 no longer failed. 3 regressed." The caller frees it. */
static char *effects_in_words(const cJSON *run)
{
	static const char *const words[][2] = { { "regressed", "regressed" },
						{ "changed", "failed in another way" },
						{ "now_skipped", "began to skip" } };
	const cJSON *changes = json_get(run, "changes");
	long fixed = changes ? json_count(changes, "fixed") : json_int(run, "resolved", 0);
	struct buf text = { 0 };

	if (fixed)
		buf_printf(&text, " %ld no longer failed.", fixed);
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (json_count(changes, words[i][0]))
			buf_printf(&text, " %ld %s.", json_count(changes, words[i][0]), words[i][1]);
	return buf_take(&text);
}

void outline_add_run_overview(cJSON *blocks, const cJSON *run, bool omits_counts)
{
	SCOPED(str) char *day = xasprintf("%.10s", str_or(json_str(run, "created"), ""));
	SCOPED(str) char *selection = selection_in_words(run);
	SCOPED(str) char *changed = differences_in_words(run);
	SCOPED(str) char *effects = effects_in_words(run);
	SCOPED(str) char *words = counts_in_words(json_get(run, "counts"));
	SCOPED(str) char *counts = omits_counts ? NULL : xasprintf(": %s", words);

	if (is_choice("diagnosis|culprit|bundle", json_str(run, "kind")) || json_get(run, "bisection"))
		block_item(blocks, "%s, run {run} ({kind}): %s.", run, day,
			   str_or(json_str(run, "detail"), json_str(run, "state")));
	else if (json_str(run, "invalid"))
		block_item(blocks, "%s, run {run} is invalid, and is left out of the totals: {invalid}", run, day);
	else if (json_int(run, "run", 1) == 1)
		block_item(blocks, "%s, run 1 had {total} test%p (%s)%s.", run, day, selection, counts);
	else
		block_item(blocks, "%s, run {run} had {total} test%p (%s) with %s%s.%s%s", run, day, selection, changed,
			   counts, effects,
			   json_bool(run, "counts_in_latest_view") ? "" : " It is left out of the totals.");
}

static void add_run(cJSON *blocks, const cJSON *run, bool omits_counts)
{
	SCOPED(str) char *selection = selection_in_words(run);
	const cJSON *bisection = json_get(run, "bisection");
	bool is_invalid = json_str(run, "invalid"), is_counted = json_bool(run, "counts_in_latest_view");

	block_heading(blocks, 3, "Run {run}: %s{kind}, {state}", run, is_invalid ? "INVALID " : "");
	if (!is_counted)
		block_text(blocks, "This run is %s{invalid} and is in none of the campaign's totals.", run,
			   is_invalid ? "invalid: " : "only for diagnosis,");
	block_item(blocks, "Selection: %s; {total} test%p", run, selection);
	if (!omits_counts)
		block_item(blocks, "Outcomes: {counts:counts}", run);
	if (json_int(run, "resolved", 0) && !is_choice("diagnosis|culprit|bundle", json_str(run, "kind")))
		block_item(blocks, "{resolved} test%p that had failed before no longer failed in this run", run);
	block_item(blocks, "SHA-256 of the manifest `%s`, of the environment `%s`",
		   str_or(json_str(run, "manifest_sha256"), "none"),
		   str_or(json_str(run, "fingerprint_sha256"), "none"));
	add_times(blocks, run);
	add_shared_gpu(blocks, run);
	add_incidents(blocks, run);
	add_differences(blocks, run);
	if (bisection)
		block_text(blocks, "Bisection of `{nodeid?}`: {summary?}.", bisection);
	block_code(blocks, json_str(bisection, "repro"), false);
	add_repeats(blocks, json_get(run, "repeats"));
	block_code(blocks, json_str(run, "command"), false);
	add_forecasts(blocks, run);
}

static void add_environment(cJSON *blocks, const cJSON *fingerprint)
{
	SCOPED(json) cJSON *entries = cJSON_CreateArray();

	block_heading(blocks, 2, "Environment");
	cJSON *table = block_table(blocks, "What|Value");

	/* Comparing a fingerprint with nothing gives each of its values under a dotted key. */
	fingerprint_differences(fingerprint, NULL, entries);
	JSON_EACH(entry, entries)
		if (!str_starts_any(json_str(entry, "key"), "env.|packages."))
			table_row(table, "`{key}`|`{a:value}`", entry);
	table = block_table(block_fold(blocks, "Variables"), "Name|Value");
	JSON_EACH(variable, json_get(fingerprint, "env"))
		table_row(table, "`%s`|`{:value}`", variable, variable->string);
	table = block_table(block_fold(blocks, "Installed packages"), "Name|Version");
	JSON_EACH(package, json_get(fingerprint, "packages"))
		table_row(table, "`%s`|`%s`", package->string, package->valuestring);
}

void outline_add_runs(cJSON *blocks, const cJSON *model)
{
	block_heading(blocks, 2, "Runs");
	JSON_EACH(run, json_get(model, "runs"))
		add_run(blocks, run, outline_has_one_result(model));
	if (json_get(model, "environment"))
		add_environment(blocks, json_get(model, "environment"));
}
