/* What the report says about each run, and about the environment. */
#include <math.h>

#include <string.h>

#include "common/text.h"
#include "common/timefmt.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/report/outline.h"
#include "daemon/report/report.h"
#include "proto/commands.h"

enum { MOST_NAMED = 4 };

/* The caller frees it. */
static char *shown(const cJSON *value)
{
	return !value || cJSON_IsNull(value)               ? xstrdup("(unset)")
	       : str_or(cJSON_GetStringValue(value), NULL) ? xstrdup(value->valuestring)
							   : json_text(value);
}

static void add_differences(cJSON *blocks, const cJSON *differences, const char *columns)
{
	cJSON *table = block_add_table(blocks, columns);

	JSON_EACH(difference, differences) {
		SCOPED(str) char *a = shown(json_get(difference, "a"));
		SCOPED(str) char *b = shown(json_get(difference, "b"));

		table_add_row(table, "%c|%c|%c", json_str(difference, "key"), a, b);
	}
}

static void add_times(cJSON *blocks, const cJSON *run)
{
	const cJSON *slots = json_get(run, "slot_seconds");
	double all = 0;

	block_add(blocks, "item", "From %s to %s: %s active, %s by the wall clock, %d pause%p and %d resume%p",
		  json_str(run, "created"), str_or(json_str(run, "finished"), "now"),
		  format_duration(json_num(run, "active_seconds", 0)).text,
		  json_get(run, "wall_seconds") ? format_duration(json_num(run, "wall_seconds", 0)).text : "more",
		  json_int(run, "pauses", 0), json_int(run, "resumes", 0));
	JSON_EACH(share, slots)
		all += share->valuedouble;
	if (all > 0)
		block_add(blocks, "item", "Slot time: %f tests, %f start-up, %f checks, %f idle",
			  share_of(json_num(slots, "tests", 0), all), share_of(json_num(slots, "startup", 0), all),
			  share_of(json_num(slots, "checks", 0), all), share_of(json_num(slots, "idle", 0), all));
	JSON_EACH(host, json_get(run, "hosts"))
		block_add(blocks, "item", "Host %c: batches: %d, in %c", json_str(host, "host"),
			  json_int(host, "batches", 0), json_str(host, "slots"));
}

static void add_sharing(cJSON *blocks, const cJSON *run)
{
	if (json_get(run, "room_for_jobs"))
		block_add(blocks, "item",
			  "The host and the GPU had room for %d job%p: where tests mostly compile, %c would end sooner",
			  json_int(run, "room_for_jobs", 0), "--jobs auto");
	JSON_EACH(variable, json_get(run, "in_company"))
		block_add(blocks, "item", "On a shared GPU, campaignd set %c to %c", variable->string,
			  variable->valuestring);
	JSON_EACH(nodeid, json_get(run, "needs_to_be_alone"))
		block_add(blocks, "item", "%c needs the GPU to itself", nodeid->valuestring);
}

/* Each of these items begins with its time. */
static void move_in_order(cJSON *items, cJSON *blocks)
{
	for (cJSON *earliest; (earliest = json_first(items));) {
		JSON_EACH(item, items)
			if (strcmp(json_str(item, "text"), json_str(earliest, "text")) < 0)
				earliest = item;
		cJSON_AddItemToArray(blocks, cJSON_DetachItemViaPointer(items, earliest));
	}
}

static void add_incidents(cJSON *blocks, const cJSON *run)
{
	const cJSON *health = json_get(run, "health");
	SCOPED(json) cJSON *items = cJSON_CreateArray();

	if (json_int(health, "checks", 0))
		block_add(blocks, "item", "Health checks: %d, of which %d failed; the last %s. %c",
			  json_int(health, "checks", 0), json_count(health, "failed"),
			  json_bool(health, "last_ok") ? "passed" : "failed", json_str(health, "method"));
	JSON_EACH(check, json_get(health, "failed"))
		block_add(items, "item", "%s: the %s check of %s on %c failed: %c", json_str(check, "time"),
			  json_str(check, "check"), json_str(check, "device"), json_str(check, "host"),
			  json_str(check, "detail"));
	JSON_EACH(state, json_get(run, "states"))
		if (is_choice("paused|waiting|halted|cancelled", json_str(state, "state")))
			block_add(items, "item", "%s: %s %c %c", json_str(state, "time"), json_str(state, "state"),
				  json_str(state, "reason"), json_str(state, "detail"));
	JSON_EACH(stretch, json_get(run, "stretches"))
		if (stretch != json_first(json_get(run, "stretches")))
			block_add(items, "item", "%s: resumed, for %s", json_str(stretch, "began"),
				  format_duration(json_num(stretch, "seconds", 0)).text);
	JSON_EACH(set, json_get(run, "sets"))
		block_add(items, "item", "%s: %c", json_str(set, "time"), json_str(set, "command"));
	JSON_EACH(trip, json_get(run, "trips"))
		block_add(items, "item", "%s: %c", json_str(trip, "time"), json_str(trip, "message"));
	JSON_EACH(site, json_get(run, "distrusted"))
		block_add(items, "item", "%s: %c", json_str(site, "time"), json_str(site, "message"));
	JSON_EACH(change, json_get(run, "environment_changes"))
		block_add(items, "item", "%s: %c", json_str(change, "time"), json_str(change, "message"));
	move_in_order(items, blocks);
}

static void add_forecasts(cJSON *blocks, const cJSON *run)
{
	const cJSON *forecasts = json_get(run, "forecasts");
	long held = 0;

	if (!json_get(json_first(forecasts), "held"))
		return;
	JSON_EACH(forecast, forecasts)
		held += json_bool(forecast, "held");
	cJSON *fold = block_add(blocks, "fold", "The ETA's range held the truth in %d of %d forecast%p", held,
				(long)cJSON_GetArraySize(forecasts));
	cJSON *table = block_add_table(json_array_at(fold, "blocks"), "#Done|#Fast|#Point|#Conservative|#Actual");

	JSON_EACH(forecast, forecasts) {
		const cJSON *left = json_get(forecast, "active_seconds");

		table_add_row(table, "%d|%s|%s|%s|%s", json_int(forecast, "done", 0),
			      format_duration(json_num(left, "fast", 0)).text,
			      format_duration(json_num(left, "point", 0)).text,
			      format_duration(json_num(left, "conservative", 0)).text,
			      format_duration(json_num(forecast, "actual_seconds", 0)).text);
	}
}

static void add_findings(cJSON *blocks, const cJSON *run)
{
	const cJSON *bisection = json_get(run, "bisection");

	if (bisection)
		block_add(blocks, "text", "Bisection of %c: %s.", json_str(bisection, "nodeid"),
			  json_str(bisection, "summary"));
	block_add_code(blocks, json_str(bisection, "repro"), false);
	if (!json_count(run, "repeats"))
		return;
	block_add(
		blocks, "text",
		"By PyTorch's rule, a disabled test has earned its way back after 150 passes and no failure in 7 days.");
	cJSON *table = block_add_table(blocks, "Node|#Passes|#Failures|Disabled test");

	JSON_EACH(node, json_get(run, "repeats"))
		if (json_bool(node, "disabled") || json_int(node, "failures", 0))
			table_add_row(table, "%c|%d|%d|%s", json_str(node, "nodeid"), json_int(node, "passes", 0),
				      json_int(node, "failures", 0),
				      !json_bool(node, "disabled")       ? ""
				      : json_bool(node, "earned_return") ? "has earned its way back"
				      : json_int(node, "failures", 0)    ? "still fails"
									 : "needs more passes");
}

/* The caller frees it. */
static char *selection_in_words(const cJSON *run)
{
	static const char *const words[][2] = { { "preset", "the preset " },
						{ "from_file", "those listed in " },
						{ "rerun_failed", "those that failed in " },
						{ "select", "those that were " },
						{ "signature", "signature " },
						{ "regex", "ids that match " },
						{ "files", "the results in " } };
	struct buf text = { 0 };

	JSON_EACH(choice, json_get(run, "selection")) {
		const cJSON *item = cJSON_IsArray(choice) ? choice->child : choice;

		buf_puts(&text, text.len ? "; " : NULL);
		for (size_t i = 0; i < ARRAY_LEN(words); i++)
			buf_puts(&text, str_equal(choice->string, words[i][0]) ? words[i][1] : NULL);
		for (int named = 0; item && named < MOST_NAMED; named++, item = item == choice ? NULL : item->next)
			buf_printf(&text, "%s%s", named ? ", " : "", str_or(item->valuestring, ""));
		if (item)
			buf_printf(&text, " and %d more", cJSON_GetArraySize(choice) - MOST_NAMED);
	}
	if (!text.len)
		buf_puts(&text, json_int(run, "run", 1) > 1 ? "the unresolved nodes" : "all that were found");
	return buf_take(&text);
}

char *differences_in_words(const cJSON *run)
{
	struct buf text = { 0 };
	int named = 0;

	JSON_EACH(difference, json_get(run, "differences")) {
		const char *key = json_str(difference, "key");
		SCOPED(str) char *value = shown(json_get(difference, "b"));

		if (named++ < MOST_NAMED)
			buf_printf(&text, "%s%s%s%.60s", text.len ? ", " : "",
				   key + (str_starts(key, "env.")       ? 4
					  : str_starts(key, "options.") ? 8
									: 0),
				   json_get(difference, "b") ? "=" : " ", json_get(difference, "b") ? value : "unset");
	}
	if (named > MOST_NAMED)
		buf_printf(&text, " and %d more differences", named - MOST_NAMED);
	buf_puts(&text, named ? NULL : "the same settings");
	return buf_take(&text);
}

static void add_to_account(cJSON *blocks, const cJSON *run, const char *day)
{
	SCOPED(str) char *selection = selection_in_words(run);
	SCOPED(str) char *changed = differences_in_words(run);
	SCOPED(str) char *counts = counts_in_words(json_get(run, "counts"));
	long number = json_int(run, "run", 1), total = json_int(run, "total", 0);

	if (str_equal(json_str(run, "kind"), "diagnosis") || json_get(run, "bisection"))
		block_add(blocks, "item", "%s, run %d (%s): %s.", day, number, json_str(run, "kind"),
			  str_or(json_str(run, "detail"), json_str(run, "state")));
	else if (json_str(run, "invalid"))
		block_add(blocks, "item", "%s, run %d is invalid, and counts nowhere: %s", day, number,
			  json_str(run, "invalid"));
	else if (number == 1)
		block_add(blocks, "item", "%s, run 1 took %d node%p (%s): %s.", day, total, selection, counts);
	else
		block_add(blocks, "item", "%s, run %d took %d node%p (%s) with %s: %s. It %s %d.", day, number, total,
			  selection, changed, counts,
			  json_bool(run, "counts_in_latest_view") ? "resolved"
								  : "does not count, and would have resolved",
			  json_int(run, "resolved", 0));
}

void outline_add_account(cJSON *blocks, const cJSON *model)
{
	JSON_EACH(run, json_get(model, "runs")) {
		SCOPED(str) char *day = xasprintf("%.10s", str_or(json_str(run, "created"), ""));

		add_to_account(blocks, run, day);
	}
	if (json_count(model, "corrections"))
		block_add(blocks, "item", "The figures include %d correction%p.", json_count(model, "corrections"));
}

static void add_run(cJSON *blocks, const cJSON *run)
{
	SCOPED(str) char *selection = selection_in_words(run);
	SCOPED(str) char *counts = counts_in_words(json_get(run, "counts"));
	long number = json_int(run, "run", 1), differences = json_count(run, "differences");

	json_set_int(block_add(blocks, "heading", "Run %d: %s%s, %s", number,
			       json_str(run, "invalid") ? "INVALID " : "", json_str(run, "kind"),
			       json_str(run, "state")),
		     "level", 3);
	if (!json_bool(run, "counts_in_latest_view"))
		block_add(blocks, "text", "This run is %s%s and is in none of the campaign's totals.",
			  json_str(run, "invalid") ? "invalid: " : "diagnostic,", json_str(run, "invalid"));
	block_add(blocks, "item", "Selection: %s; %d node%p", selection, json_int(run, "total", 0));
	block_add(blocks, "item", "Outcomes: %s", counts);
	if (number > 1 && !str_equal(json_str(run, "kind"), "diagnosis"))
		block_add(blocks, "item", "It %s %d node%p that had been unresolved before it",
			  json_bool(run, "counts_in_latest_view") ? "resolved" : "would have resolved",
			  json_int(run, "resolved", 0));
	block_add(blocks, "item", "SHA-256 of the manifest %c, of the environment %c",
		  str_or(json_str(run, "manifest_sha256"), "none"),
		  str_or(json_str(run, "fingerprint_sha256"), "none"));
	add_times(blocks, run);
	add_sharing(blocks, run);
	add_incidents(blocks, run);
	if (number > 1 && json_str(run, "fingerprint_sha256"))
		block_add(blocks, "text", "%s from run 1%s.",
			  !differences       ? "No setting differed"
			  : differences == 1 ? "One setting differed"
					     : "Several settings differed",
			  differences ? "; without a control, that shows no cause" : "");
	if (differences)
		add_differences(blocks, json_get(run, "differences"), "What|Run 1|This run");
	add_findings(blocks, run);
	block_add_code(blocks, json_str(run, "command"), false);
	add_forecasts(blocks, run);
}

static void add_environment(cJSON *blocks, const cJSON *fingerprint)
{
	SCOPED(json) cJSON *leaves = cJSON_CreateArray();

	if (!fingerprint)
		return;
	block_add_heading(blocks, 2, "Environment");
	cJSON *main = block_add_table(blocks, "What|Value");
	cJSON *variables =
		block_add_table(json_array_at(block_add(blocks, "fold", "Variables"), "blocks"), "Name|Value");
	cJSON *packages = block_add_table(json_array_at(block_add(blocks, "fold", "Installed packages"), "blocks"),
					  "Name|Version");

	fingerprint_differences(fingerprint, NULL, leaves);
	JSON_EACH(leaf, leaves) {
		SCOPED(str) char *value = shown(json_get(leaf, "a"));

		if (!str_starts(json_str(leaf, "key"), "env.") && !str_starts(json_str(leaf, "key"), "packages."))
			table_add_row(main, "%c|%c", json_str(leaf, "key"), value);
	}
	JSON_EACH(variable, json_get(fingerprint, "env")) {
		SCOPED(str) char *value = shown(variable);

		table_add_row(variables, "%c|%c", variable->string, value);
	}
	JSON_EACH(package, json_get(fingerprint, "packages"))
		table_add_row(packages, "%c|%c", package->string, package->valuestring);
}

void outline_add_runs(cJSON *blocks, const cJSON *model)
{
	block_add_heading(blocks, 2, "Runs");
	JSON_EACH(run, json_get(model, "runs"))
		add_run(blocks, run);
	add_environment(blocks, json_get(model, "environment"));
}
