#include "client/comparison.h"

#include "proto/outcome.h"

enum { MOST_LINES = 20, MOST_GROUPS = 10 };

static const char *id_of(const cJSON *test)
{
	return str_or(cJSON_IsString(test) ? test->valuestring : json_str(test, "nodeid"), "");
}

struct short_text format_night(const cJSON *object, const char *night_key, const char *time_key)
{
	struct short_text words = { .text = "-" };

	if (json_get(object, night_key))
		snprintf(words.text, sizeof words.text, "night %d, %.20s", (int)json_int(object, night_key, 0),
			 local_time(object, time_key, NULL).text);
	return words;
}

static void put_test_line(struct screen *screen, const cJSON *test)
{
	if (cJSON_IsString(test))
		put(screen, PLAIN, "  %s\n", id_of(test));
	else if (json_get(test, "since"))
		put(screen, PLAIN, "  %s: %s since %s%s%s\n", id_of(test), json_str(test, "outcome"),
		    format_night(test, "since", "since_time").text, json_str(test, "reason") ? "; " : "",
		    str_or(json_str(test, "reason"), ""));
	else if (json_get(test, "line"))
		put(screen, PLAIN, "  %s (line %ld)\n", id_of(test), json_int(test, "line", 0));
	else if (!json_get(test, "a"))
		put(screen, PLAIN, "  %s%s%s\n", id_of(test), json_str(test, "reason") ? ": " : "",
		    str_or(json_str(test, "reason"), ""));
	else if (json_str(test, "a"))
		put(screen, PLAIN, "  %s: %s -> %s\n", id_of(test), json_str(test, "a"),
		    str_or(json_str(test, "excerpt"), json_str(test, "b")));
	else
		put(screen, PLAIN, "  %s: %s -> %s\n", id_of(test), format_duration(json_num(test, "a", 0)).text,
		    format_duration(json_num(test, "b", 0)).text);
}

/* Prints one line for the tests of one file, takes them off *left, and returns the first test of the next file. */
static const cJSON *put_file_line(struct screen *screen, const cJSON *first, long *left)
{
	int length = (int)strcspn(id_of(first), ":");
	const cJSON *test = first;
	long count = 0;

	for (; test && !strncmp(id_of(test), id_of(first), (size_t)length + 1); test = test->next)
		count++;
	if (count > 1)
		put(screen, PLAIN, "  %.*s: %ld tests\n", length, id_of(first), count);
	else
		put_test_line(screen, first);
	*left -= count;
	return test;
}

/* `advice` says how to see all of a list that has been summed up. */
static void put_list_with(struct screen *screen, const cJSON *from, const char *key, const char *title,
			  enum style style, const char *advice)
{
	const cJSON *test = json_first(json_get(from, key));
	long left = json_count(from, key);

	if (!left)
		return;
	put(screen, style, "%s (%ld)\n", title, left);
	if (left <= MOST_LINES) {
		for (; test; test = test->next)
			put_test_line(screen, test);
		return;
	}
	for (int lines = 0; test && lines < MOST_LINES; lines++)
		test = put_file_line(screen, test, &left);
	put(screen, DIM, left ? "  and %ld more; " : "  ", left);
	put(screen, DIM, "%s\n", advice);
}

void put_test_list(struct screen *screen, const cJSON *from, const char *key, const char *title, enum style style)
{
	put_list_with(screen, from, key, title, style, "--json lists each");
}

void put_tests_not_run(struct screen *screen, const cJSON *status)
{
	put_list_with(screen, status, "not_run_tests", "Not run within the time limit", YELLOW,
		      "'campaign results --select not_run' lists each");
}

static void put_message(struct screen *screen, const char *lead, const char *message)
{
	SCOPED(str) char *line = text_excerpt(message);

	put(screen, PLAIN, "  %s%s%s\n", lead, *lead && *line ? ": " : "", line);
}

static void put_outside_failures(struct screen *screen, const cJSON *from)
{
	if (json_count(from, "new_session_failures"))
		put(screen, RED, "New failures outside the tests (%ld)\n", json_count(from, "new_session_failures"));
	JSON_EACH(message, json_get(from, "new_session_failures"))
		put_message(screen, "", message->valuestring);
}

static bool is_unresolved(const cJSON *side)
{
	return outcome_is_unresolved(outcome_parse(json_str(side, "outcome")));
}

/* Files that cannot be collected come first, since one of them explains many tests that are missing. */
static void put_new_failures(struct screen *screen, const cJSON *from)
{
	long count = 0;

	for (int wants_tests = 0; wants_tests < 2; wants_tests++) {
		JSON_EACH(test, json_get(from, "tests")) {
			const cJSON *a = json_get(test, "a"), *b = json_get(test, "b");

			if (!is_unresolved(b) || is_unresolved(a) || (strstr(id_of(test), "::") != NULL) != wants_tests)
				continue;
			if (!count)
				put(screen, RED, "Messages of the new failures\n");
			SCOPED(str) char *lead =
				xasprintf("%s: %s -> %s", id_of(test), str_or(json_str(a, "outcome"), "absent"),
					  json_str(b, "outcome"));

			if (count++ < MOST_LINES)
				put_message(screen, lead, json_str(b, "message"));
		}
	}
	if (count > MOST_LINES)
		put(screen, DIM, "  and %ld more; --json lists each\n", count - MOST_LINES);
	put_outside_failures(screen, from);
}

static void put_incomplete(struct screen *screen, const cJSON *from)
{
	if (json_int(from, "not_run", 0))
		put(screen, YELLOW, "A time limit left %ld test%s out of the comparison.\n",
		    json_int(from, "not_run", 0), plural(json_int(from, "not_run", 0)));
	JSON_EACH(reason, json_get(from, "incomplete"))
		put(screen, RED, "%s\n", reason->valuestring);
}

void put_value(struct screen *screen, const cJSON *value, const char *absent)
{
	SCOPED(str) char *printed = json_text(value);

	if (!value || cJSON_IsNull(value))
		put(screen, DIM, "%s", absent);
	else
		put(screen, PLAIN, "%s", cJSON_IsString(value) && *value->valuestring ? value->valuestring : printed);
}

void put_differences(struct screen *screen, const cJSON *differences)
{
	JSON_EACH(difference, differences) {
		put(screen, PLAIN, "  %s: ", json_str(difference, "key"));
		put_value(screen, json_get(difference, "a"), "(unset)");
		put(screen, DIM, " -> ");
		put_value(screen, json_get(difference, "b"), "(unset)");
		put(screen, PLAIN, "\n");
	}
}

void put_comparison(struct screen *screen, const cJSON *comparison)
{
	put_test_list(screen, comparison, "regressed", "Regressed", RED);
	put_new_failures(screen, comparison);
	put_test_list(screen, comparison, "fixed", "Fixed", GREEN);
	put_test_list(screen, comparison, "now_skipped", "Now skipped", YELLOW);
	put_test_list(screen, comparison, "added", "Added", BOLD);
	put_test_list(screen, comparison, "removed", "Removed", BOLD);
	put_test_list(screen, comparison, "slower", "Much slower", YELLOW);
	put_incomplete(screen, comparison);
	put(screen, PLAIN, "%ld test%s compared: %ld fixed, %ld regressed.\n\n", json_int(comparison, "compared", 0),
	    plural(json_int(comparison, "compared", 0)), json_count(comparison, "fixed"),
	    json_count(comparison, "regressed"));
	put_wrapped(screen, str_or(json_str(comparison, "statement"), ""), 0);
	put_differences(screen, json_get(comparison, "differences"));
	JSON_EACH(way, json_get(comparison, "ran_differently"))
		put(screen, PLAIN, "  %s: tests before it in its process: %ld -> %ld\n", json_str(way, "nodeid"),
		    json_int(way, "a", 0), json_int(way, "b", 0));
	if (json_str(comparison, "advice"))
		put_wrapped(screen, json_str(comparison, "advice"), 0);
}

void put_baseline(struct screen *screen, const cJSON *baseline)
{
	SCOPED(str) char *name = json_str(baseline, "file")
					 ? xstrdup(json_str(baseline, "file"))
					 : xasprintf("campaign %ld", json_int(baseline, "campaign", 0));

	if (json_str(baseline, "file") || json_int(baseline, "campaign", 0)) {
		put_test_list(screen, baseline, "reasons", "Known failures", YELLOW);
		put_test_list(screen, baseline, "unmatched", "In the baseline, but no test of this campaign", YELLOW);
		put_test_list(screen, baseline, "new_failures", "New failures", RED);
		put_outside_failures(screen, baseline);
		put_test_list(screen, baseline, "changes", "Changed: failing in another way", RED);
		put_test_list(screen, baseline, "lost", "Lost: passed before, and skipped or gone now", RED);
		put_test_list(screen, baseline, "unexpected_passes", "Failing in the baseline, and passing now", GREEN);
		put(screen, PLAIN, "Failures against %s: %ld new, %ld known, %ld now passing; %ld changed, %ld lost\n",
		    name, json_count(baseline, "new_failures"), json_count(baseline, "known_failures"),
		    json_count(baseline, "unexpected_passes"), json_count(baseline, "changed"),
		    json_count(baseline, "lost"));
	} else {
		put(screen, PLAIN, "There is no earlier night to compare with, so any failure counts as new.\n");
	}
	put_test_list(screen, baseline, "accepted", "Accepted regressions", YELLOW);
	put_test_list(screen, baseline, "regressions", "Regressions: passed in an earlier night, and not since", RED);
	if (json_count(baseline, "regressions"))
		put(screen, PLAIN, "Each fails the series until it passes, or 'campaign series accept' accepts it.\n");
}

static const char *title_of_kind(const cJSON *parity, const cJSON *kind)
{
	return str_or(json_str(json_get(parity, "titles"), kind->string), kind->string);
}

/* Names a group's first test, with its outcome on both sides. */
static void put_example(struct screen *screen, const cJSON *parity, const cJSON *group)
{
	const char *nodeid = id_of(json_first(json_get(group, "nodeids")));

	put(screen, DIM, "         %s", nodeid);
	JSON_EACH(test, json_get(parity, "sides")) {
		const cJSON *a = json_get(test, "a"), *b = json_get(test, "b");

		if (!str_equal(id_of(test), nodeid) && !str_equal(json_str(a, "nodeid"), nodeid))
			continue;
		put(screen, DIM, " (%s in A, %s in B)", str_or(json_str(a, "outcome"), "absent"),
		    str_or(json_str(b, "outcome"), "absent"));
		break;
	}
	put(screen, DIM, "%s\n", json_int(group, "count", 0) > 1 ? ", ..." : "");
}

void put_parity(struct screen *screen, const cJSON *parity)
{
	put(screen, PLAIN, "A is %s, and B is %s. Tests in common: %ld\n\n", json_str(parity, "a"),
	    json_str(parity, "b"), json_int(parity, "compared", 0));
	JSON_EACH(count, json_get(parity, "counts"))
		put(screen, PLAIN, "%7d  %s\n", count->valueint, title_of_kind(parity, count));
	JSON_EACH(kind, json_get(parity, "groups")) {
		int groups = 0;

		if (json_first(kind))
			put(screen, BOLD, "\n%s\n", title_of_kind(parity, kind));
		for (const cJSON *group = json_first(kind); group && groups < MOST_GROUPS;
		     group = group->next, groups++) {
			put(screen, PLAIN, "%7ld  %s\n", json_int(group, "count", 0), json_str(group, "reason"));
			put_example(screen, parity, group);
		}
		if (cJSON_GetArraySize(kind) > groups)
			put(screen, DIM, "and %d more groups; --format md has all\n",
			    cJSON_GetArraySize(kind) - groups);
	}
	put(screen, PLAIN, "\n");
	put_new_failures(screen, parity);
	put_incomplete(screen, parity);
}

static void add_regression_cells(struct table *table, const cJSON *row)
{
	table_cell(table, json_get(row, "regressions") ? "%ld" : "-", json_int(row, "regressions", 0));
	table_cell(table, "%s", format_night(row, "red_since", "red_since_time").text);
}

static void put_nights(struct screen *screen, const cJSON *nights)
{
	static const char *const kinds[] = { "new", "changed", "lost" };
	struct table table = table_new("ID|BEGAN|RESULT|TESTS|PASSED|UNRESOLVED|NEW|CHANGED|LOST|REGRESSIONS|SINCE");
	const cJSON *before = NULL;

	JSON_EACH(night, nights) {
		long unresolved = json_int(night, "unresolved", 0);
		bool is_judged = json_get(night, "new");
		const char *state =
			str_equal(json_str(night, "state"), "completed") ? "invalid" : json_str(night, "state");

		table_cell(&table, "%ld", json_int(night, "id", 0));
		table_cell(&table, "%.20s", local_time(night, "created", NULL).text);
		table_cell(&table, "%s", !is_judged ? state : json_bool(night, "failed") ? "failed" : "ok");
		table_cell(&table, "%ld", json_int(night, "total", 0));
		table_cell(&table, "%ld", json_int(json_get(night, "counts"), "passed", 0));
		table_cell(&table, before && json_get(night, "baseline") ? "%ld (%+ld)" : "%ld", unresolved,
			   unresolved - json_int(before, "unresolved", 0));
		for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
			table_cell(&table, is_judged ? "%ld" : "-", json_int(night, kinds[i], 0));
		add_regression_cells(&table, is_judged ? night : NULL);
		before = is_judged && (!before || json_get(night, "baseline")) ? night : before;
	}
	put_table(screen, &table);
}

/* The reply is the accepted tests, a list of nights, or a list of series, depending on the arguments. */
void put_series(struct screen *screen, const cJSON *list)
{
	if (cJSON_IsObject(list)) {
		put_test_list(screen, list, "accepted", "Accepted", BOLD);
		if (!json_count(list, "accepted"))
			put(screen, PLAIN, "No test keeps the series red, so there is nothing to accept.\n");
		return;
	}
	if (json_get(json_first(list), "id")) {
		put_nights(screen, list);
		return;
	}
	struct table table = table_new("SERIES|NIGHTS|NEWEST|EVERY|NEXT|REGRESSIONS|SINCE");

	JSON_EACH(series, list) {
		table_cell(&table, "%s", json_str(series, "name"));
		table_cell(&table, "%ld", json_int(series, "nights", 0));
		table_cell(&table, json_get(series, "newest") ? "%ld" : "-", json_int(series, "newest", 0));
		table_cell(&table, "%s", str_or(json_str(series, "every"), "-"));
		table_cell(&table, "%s", local_time(series, "next", NULL).text);
		add_regression_cells(&table, series);
	}
	put_table(screen, &table);
}
