/* The page's answers that are a part of the report in another shape: its files, series, reruns, runs and so on. */
#include "daemon/report/markdown.h"
#include "daemon/report/outline.h"
#include "daemon/report/page_answers.h"
#include "daemon/report/series_trend.h"
#include "daemon/store/browsing.h"
#include "daemon/store/runs.h"

enum { MOST_IN_SERIES = 20000 };

/* The page has views of its own for the sections whose headings begin so. */
static const char SHOWN_IN_VIEWS[] =
	"What is new|What to do|Overall result|Warnings|Notes|Night by night|"
	"Changes in run |Failures outside the tests|Failures by signature|Provisional failures";

cJSON *page_files(const struct report_source *source)
{
	cJSON *answer = cJSON_CreateObject();

	json_set(answer, "files", store_suite_totals(source->store, source->scope));
	return answer;
}

static void add_night(cJSON *nights, const cJSON *night)
{
	cJSON *shown = json_push_object(nights);

	json_set_int(shown, "campaign", json_int(night, "id", 0));
	json_set_str(shown, "time", json_str(night, "began"));
	json_set_int(shown, "failing", json_int(night, "unresolved", 0));
	json_copy_members(shown, night, "is_removed|total|new|fixed");
}

static void add_series_test(cJSON *tests, const cJSON *test)
{
	static const char letters[] = "psxfetm?-n"; /* These stand for the outcomes, in the order of the enum. */
	const char *change = json_str(test, "change");
	cJSON *shown = json_push_object(tests), *outcomes = json_array_at(shown, "outcomes");

	json_copy_members(shown, test, "nodeid|message|is_outside|is_accepted");
	json_set_str(shown, "kind", str_equal(change, "other") ? "earlier" : change);
	json_set_str(shown, "since", json_str(test, "since_time"));
	for (const char *mark = str_or(json_str(test, "history"), ""); *mark; mark++) {
		/* A test whose file could not be collected has that file's error. */
		const char *letter = *mark == '?' ? NULL : strchr(letters, *mark == 'c' ? 'e' : *mark);

		cJSON_AddItemToArray(outcomes,
				     letter ? cJSON_CreateString(OUTCOME_NAMES[letter - letters]) : cJSON_CreateNull());
	}
}

cJSON *page_series(const struct report_source *source)
{
	SCOPED(json) cJSON *trend = source->scope.run <= 1 ? series_trend(source->store, source->scope) : NULL;
	cJSON *answer = cJSON_CreateObject(), *series = json_set(answer, "series", trend ? cJSON_CreateObject() : NULL);
	long count = 0;

	if (!trend)
		return answer;
	cJSON *nights = json_array_at(series, "nights"), *tests = json_array_at(series, "tests");

	json_copy_members(series, trend, "name|baseline|counts");
	JSON_EACH(night, json_get(trend, "nights"))
		add_night(nights, night);
	JSON_EACH(test, json_get(trend, "tests"))
		if (count++ < MOST_IN_SERIES)
			add_series_test(tests, test);
	json_set_int(series, "more", count > MOST_IN_SERIES ? count - MOST_IN_SERIES : 0);
	return answer;
}

cJSON *page_reruns(const struct report_source *source)
{
	SCOPED(json) cJSON *runs = report_runs(source);
	cJSON *answer = cJSON_CreateObject(), *reruns = json_array_at(answer, "reruns");

	JSON_EACH(run, runs) {
		if (!json_get(run, "changes"))
			continue;
		SCOPED(str) char *differences = differences_in_words(run);
		cJSON *rerun = json_push_object(reruns);

		json_copy_members(rerun, run, "run");
		json_set_str(rerun, "differences", differences);
		json_merge(rerun, json_get(run, "changes"));
	}
	return answer;
}

cJSON *page_runs(const struct report_source *source)
{
	cJSON *answer = cJSON_CreateObject();

	JSON_EACH(run, json_set(answer, "runs", report_runs(source))) {
		struct scope scope = { .campaign = source->scope.campaign, .run = (int)json_int(run, "run", 1) };

		json_remove(run, "changes");
		json_remove(run, "repeats");
		json_set(run, "batches", store_batches(source->store, scope));
		json_set(run, "progress", store_progress(source->store, scope));
	}
	return answer;
}

// NOLINTNEXTLINE(misc-no-recursion): a fold holds no fold
static void render_notes(cJSON *blocks)
{
	JSON_EACH(block, blocks) {
		if (str_equal(json_str(block, "type"), "markdown")) {
			SCOPED(str) char *html = note_to_html(json_str(block, "text"));

			json_set_str(block, "text", html);
		}
		render_notes(json_get(block, "blocks"));
	}
}

cJSON *page_report(const cJSON *outline)
{
	cJSON *answer = cJSON_CreateObject(), *blocks = json_array_at(answer, "blocks");
	bool is_kept = false;

	JSON_EACH(block, outline) {
		if (str_equal(json_str(block, "type"), "heading") && json_int(block, "level", 0) <= 2)
			is_kept = json_int(block, "level", 0) == 2 &&
				  !str_starts_any(json_str(block, "text"), SHOWN_IN_VIEWS);
		/* This table ends the section on clusters, and no view has it. */
		if (str_equal(json_str(block, "type"), "heading") && str_equal(json_str(block, "text"), "By owner"))
			is_kept = true;
		if (is_kept)
			cJSON_AddItemToArray(blocks, json_copy(block));
	}
	render_notes(blocks);
	return answer;
}

cJSON *page_parity(const cJSON *parity)
{
	cJSON *answer = cJSON_CreateObject(), *kinds = json_array_at(answer, "kinds");

	json_copy_members(answer, parity, "a|b|compared|incomplete");
	JSON_EACH(title, json_get(parity, "titles")) {
		cJSON *kind = json_push_object(kinds);

		json_set_str(kind, "key", title->string);
		json_set_str(kind, "title", title->valuestring);
		json_array_at(kind, "tests");
	}
	JSON_EACH(test, json_get(parity, "sides"))
		JSON_EACH(key, json_get(test, "kinds"))
			json_copy_members(
				json_push_object(json_get(json_find(kinds, "key", key->valuestring), "tests")), test,
				"nodeid|a|b");
	return answer;
}
