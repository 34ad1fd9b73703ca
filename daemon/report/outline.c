#include "daemon/report/outline.h"

#include "common/fs.h"
#include "common/timefmt.h"
#include "daemon/report/groups.h"
#include "daemon/report/report.h"

#define COUNT_COLUMNS "#Total|#Passed|#Skipped|#Xfailed|#Failed|#Error|#Timed out|#Missed"
#define COUNT_CELLS                                                                                                    \
	"{total}|{counts.passed}|{counts.skipped}|{counts.xfailed}|{counts.failed}|{counts.error}|{counts.timedout}|{counts.missed}"

/* A short time limit may leave out tens of thousands of tests. */
enum { MOST_NOT_RUN_NAMED = 500 };

static const char *name_of(const cJSON *model)
{
	return str_or(json_str(model, "name"), json_str(json_get(model, "series"), "name"));
}

/* Tells a campaign from the others in a document, by its name or else by how it ran. The caller frees it. */
static char *title_of(const cJSON *model)
{
	const cJSON *first = json_first(json_get(model, "runs"));
	const char *name = name_of(model);

	if (json_bool(first, "wrapped"))
		return name && !strstr(name, "wrapped") ? xasprintf("%s (wrapped)", name)
							: xstrdup(str_or(name, "wrapped"));
	if (str_equal(json_str(first, "kind"), "import"))
		return xstrdup(str_or(name, "imported"));
	return xstrdup(str_or(name, str_or(json_str(json_get(first, "selection"), "preset"), "primary")));
}

/* Adds a heading with an item for each element of `array`, unless that is empty. */
static void add_section(cJSON *blocks, const char *title, const char *format, const cJSON *array)
{
	if (json_first(array))
		block_heading(blocks, 2, "%s", title);
	block_items(blocks, format, array);
}

static void add_title(cJSON *blocks, const cJSON *model, bool is_part)
{
	SCOPED(str) char *title = title_of(model);
	const char *before_run = json_get(model, "run") ? ", run " : "";
	bool is_complete = json_bool(model, "complete");

	if (is_part)
		block_heading(blocks, 1, "%s: campaign {id}%s{run}", model, title, before_run);
	else
		block_heading(blocks, 1, "Campaign {id}%s{run} `%s`", model, before_run, name_of(model));
	json_set_bool(block_text(blocks, "This campaign %s {classification}.", model, is_complete ? "has" : "is"),
		      "strong", true);
	if (!is_complete)
		block_text(blocks, "The figures below are partial: %s. `{detail}`", model,
			   str_or(json_str(model, "unfinished"), "a run is still going on"));
	if (json_int(model, "provisional_failures", 0))
		block_text(blocks, "They leave out {provisional_failures} provisional failure%p, listed below.", model);
}

static void add_rates(cJSON *blocks, const cJSON *model)
{
	long total = json_int(model, "total", 0), pending = json_int(model, "pending", 0);
	long not_run = json_int(model, "not_run", 0);

	block_item(blocks, "Pass rate: {rates.pass:percent} = {counts.passed} passed / {total}", model);
	block_item(blocks,
		   "Non-failing rate: {rates.non_failing:percent} = ({counts.passed} passed + {counts.skipped} skipped"
		   " + {counts.xfailed} xfailed) / {total}",
		   model);
	block_item(blocks,
		   "Unresolved rate: {rates.unresolved:percent} = ({counts.failed} failed + {counts.error} error"
		   " + {counts.timedout} timed out + {counts.missed} missed) / {total}",
		   model);
	if (not_run)
		block_item(blocks, "Not run within the time limit: %f = {not_run} / {total}", model,
			   share_of(not_run, total));
	if (pending)
		block_item(blocks, "The rest, %f, is pending.", share_of(pending, total));
	else if (total && !not_run)
		block_item(blocks, "The non-failing and unresolved rates add up to %f.", 100.0);
}

static void add_totals(cJSON *blocks, const cJSON *model)
{
	long pending = json_int(model, "pending", 0), excluded = json_int(model, "excluded", 0);
	long not_run = json_int(model, "not_run", 0);

	block_heading(blocks, 2, "Overall result");
	table_row(block_table(blocks, COUNT_COLUMNS "|#Flaky"), COUNT_CELLS "|{flaky:count}", model);
	if (not_run || pending || excluded)
		block_text(blocks, "Planned {total}, done {done}%s%s%s.", model,
			   not_run ? FORMATTED(", not run %ld", not_run) : "",
			   pending ? FORMATTED(", pending %ld", pending) : "",
			   excluded ? FORMATTED(", excluded %ld", excluded) : "");
	JSON_EACH(run, json_get(model, "runs"))
		outline_add_run_overview(blocks, run, outline_has_one_result(model));
	if (json_count(model, "corrections"))
		block_item(blocks, "The figures include {corrections:count} correction%p.", model);
	JSON_EACH(need, json_get(model, "gpus_needed"))
		block_item(blocks, "Skipped for want of {gpus} GPUs: {count} test%p", need);
	if (json_count(model, "crashed_ranks"))
		block_item(blocks, "Passed although a rank crashed: {crashed_ranks:count} test%p, listed below", model);
	add_rates(block_fold(blocks, "Rates, and how they are computed"), model);
}

void outline_add_opening(cJSON *blocks, const cJSON *model, bool is_part)
{
	add_title(blocks, model, is_part);
	outline_add_news(blocks, model);
	add_totals(blocks, model);
}

static void add_notices(cJSON *blocks, const cJSON *model)
{
	add_section(blocks, "Warnings", "{}", json_get(model, "warnings"));
	if (json_count(model, "session_failures"))
		block_heading(blocks, 2, "Failures outside the tests");
	JSON_EACH(failure, json_get(model, "session_failures")) {
		block_text(blocks, "In run %d, a failure outside the tests%s`{files?:list}`:", failure,
			   json_int(failure, "run", 1), json_count(failure, "files") ? " of " : "");
		block_code(blocks, json_str(failure, "message"), false);
		block_code(blocks, json_str(failure, "traceback"), true);
	}
	if (json_count(model, "notes"))
		block_heading(blocks, 2, "Notes");
	outline_add_notes(blocks, json_get(model, "notes"));
}

static void add_priorities(cJSON *blocks, const cJSON *model)
{
	SCOPED(json) cJSON *suites = json_copy(json_get(model, "suites"));

	add_section(blocks, "Priority 1: timed out or missed", "`{nodeid}`: {outcome}, `{signature}`",
		    json_get(model, "p1"));
	if (!json_count(model, "clusters"))
		return;
	block_heading(blocks, 2, "Priority 2 queue, and all unresolved tests by suite");
	cJSON *table = block_table(blocks, "Suite|#Failed|#Error|#All unresolved");

	json_sort_by(suites, "unresolved", NULL);
	JSON_EACH(suite, suites)
		if (json_int(suite, "unresolved", 0))
			table_row(table, "`{suite}`|{counts.failed}|{counts.error}|{unresolved}", suite);
	if (!json_count(model, "classes"))
		return;
	block_heading(blocks, 3, "By class");
	table_rows(block_table(blocks, "Class|#Unresolved"), "`{class}`|{count}", json_get(model, "classes"));
}

static void add_flaky(cJSON *blocks, const cJSON *model)
{
	if (!json_count(model, "flaky"))
		return;
	block_heading(blocks, 2, "Flaky tests");
	block_text(blocks, "These tests gave different results on different attempts.");
	JSON_EACH(test, json_get(model, "flaky")) {
		SCOPED(buf) struct buf command = { 0 };
		const char *advice = "";

		if (json_bool(test, "passed_only_alone")) {
			advice = " It failed after other tests and passed in a fresh process; to find the cause: ";
			buf_printf(&command, "campaign bisect %ld ", json_int(model, "id", 0));
			text_add_shell_word(&command, json_str(test, "nodeid"));
		}
		block_item(blocks, "`{nodeid}`: {outcome} after {attempts} attempt%p.%s`%s`", test, advice,
			   command.data);
	}
}

static void add_suites(cJSON *blocks, const cJSON *model)
{
	cJSON *empty_files = NULL;
	double seconds = 0;

	block_heading(blocks, 2, "Suites");
	block_text(blocks, "P1 is timed out or missed, and P2 failed or error. A suite with both is P1.");
	cJSON *table = block_table(blocks, "Priority|Suite|" COUNT_COLUMNS "|#Time");

	JSON_EACH(suite, json_get(model, "suites")) {
		seconds += json_num(suite, "seconds", 0);
		table_row(table, "{priority}|`{suite}`|" COUNT_CELLS "|{seconds:time}", suite);
		if (!json_str(suite, "note"))
			continue;
		if (!empty_files)
			empty_files = block_fold(blocks, "Files without tests");
		block_item(empty_files, "`{suite}`: `{note}`", suite);
	}
	table_row(table, "|Total|" COUNT_CELLS "|%s", model, format_duration(seconds).text);
	json_set_bool(table, "total", true);
}

static void add_skips(cJSON *blocks, const cJSON *model)
{
	SCOPED(json) cJSON *suites = json_copy(json_get(model, "suites"));
	long all = json_int(json_get(model, "counts"), "skipped", 0), rocm = 0;

	if (!all)
		return;
	JSON_EACH(suite, suites) {
		rocm += json_int(suite, "rocm_skips", 0);
		json_set_int(suite, "skipped", json_int(json_get(suite, "counts"), "skipped", 0));
	}
	json_sort_by(suites, "skipped", NULL);
	block_heading(blocks, 2, "Skips");
	block_text(blocks, "%d test%p skipped: %d (%f) for a reason that names ROCm or AMD hardware, %d (%f) not.", all,
		   rocm, share_of(rocm, all), all - rocm, share_of(all - rocm, all));
	cJSON *table = block_table(blocks, "#Tests|#Share|Group");

	JSON_EACH(group, json_get(model, "skip_groups"))
		table_row(table, "{count}|%f|{group}", group, share_of(json_int(group, "count", 0), all));
	table = block_table(block_fold(blocks, "Skips by reason"), "#Tests|#Share|ROCm|Group|Reason");
	JSON_EACH(skip, json_get(model, "skips"))
		table_row(table, "{count}|{share:percent}|%s|{group}|`{reason}`", skip,
			  json_bool(skip, "rocm") ? "yes" : "");
	table = block_table(block_fold(blocks, "Skips by suite"), "Suite|#Skipped|#Share|#ROCm|#Other");
	JSON_EACH(suite, suites)
		if (json_int(suite, "skipped", 0))
			table_row(table, "`{suite}`|{skipped}|%f|{rocm_skips}|%d", suite,
				  share_of(json_int(suite, "skipped", 0), all),
				  json_int(suite, "skipped", 0) - json_int(suite, "rocm_skips", 0));
}

static void add_not_run(cJSON *blocks, const cJSON *model)
{
	long named = 0, count = json_int(model, "not_run", 0);

	if (!count)
		return;
	block_heading(blocks, 2, "Not run");
	block_text(blocks,
		   "The time limit left out {not_run} test%p. To run them: `campaign rerun {id} --select not_run`",
		   model);
	cJSON *table = block_table(block_fold(blocks, "By suite"), "Suite|#Not run|#Total");

	JSON_EACH(suite, json_get(model, "suites"))
		if (json_int(json_get(suite, "counts"), "not_run", 0))
			table_row(table, "`{suite}`|{counts.not_run}|{total}", suite);
	cJSON *list = block_fold(blocks, "By name");

	JSON_EACH(nodeid, json_get(model, "not_run_tests"))
		if (named++ < MOST_NOT_RUN_NAMED)
			block_item(list, "`{}`", nodeid);
	if (count > MOST_NOT_RUN_NAMED)
		block_item(list, "%d more, which `campaign results {id} --select not_run` lists", model,
			   count - MOST_NOT_RUN_NAMED);
}

void outline_add_campaign(cJSON *blocks, const cJSON *model, bool is_part)
{
	outline_add_opening(blocks, model, is_part);
	add_notices(blocks, model);
	outline_add_changes(blocks, model);
	outline_add_clusters(blocks, model);
	add_priorities(blocks, model);
	add_section(blocks, "Passed although a rank crashed", "`{nodeid}`: `{message?}`",
		    json_get(model, "crashed_ranks"));
	add_flaky(blocks, model);
	add_suites(blocks, model);
	add_skips(blocks, model);
	if (json_count(model, "slowest")) {
		block_heading(blocks, 2, "Slowest tests");
		table_rows(block_table(blocks, "#Time|Outcome|Test"), "{duration:time}|{outcome}|`{nodeid}`",
			   json_get(model, "slowest"));
	}
	add_not_run(blocks, model);
	add_section(blocks, "Excluded tests", "`{nodeid}`: `{reason}`", json_get(model, "exclusions"));
	add_section(blocks, "Corrections", "`{nodeid}`: {was}, corrected to {outcome} at {time}: {reason}",
		    json_get(model, "corrections"));
	outline_add_runs(blocks, model);
}

cJSON *outline_of_several(const cJSON *models)
{
	cJSON *blocks = cJSON_CreateArray();

	if (cJSON_GetArraySize(models) < 2)
		return blocks;
	block_heading(blocks, 1, "Campaigns");
	cJSON *table = block_table(blocks, "Campaign|" COUNT_COLUMNS "|#Non-failing|State");

	JSON_EACH(model, models) {
		SCOPED(str) char *title = title_of(model);

		table_row(table, "%s ({id})|" COUNT_CELLS "|{rates.non_failing:percent}|{classification}", model,
			  title);
	}
	return blocks;
}

cJSON *report_outline(struct report_source common, const cJSON *statuses)
{
	SCOPED(json) cJSON *models = cJSON_CreateArray();

	JSON_EACH(status, statuses) {
		struct report_source source = report_source_for(common, status);

		cJSON_AddItemToArray(models, report_model(&source));
	}
	cJSON *blocks = outline_of_several(models);

	JSON_EACH(model, models)
		outline_add_campaign(blocks, model, cJSON_GetArraySize(models) > 1);
	return blocks;
}
