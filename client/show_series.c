#include "client/show_series.h"

#include "client/comparison.h"
#include "common/text.h"
#include "common/timefmt.h"

static void add_standing(struct table *table, const cJSON *row)
{
	table_cell(table, json_get(row, "regressions") ? "%ld" : "-", json_int(row, "regressions", 0));
	table_cell(table, "%s", night_in_words(row, "red_since", "red_since_time").text);
}

static void put_nights(struct screen *screen, const cJSON *nights)
{
	static const char *const kinds[] = { "new", "changed", "lost" };
	struct table table = table_new("ID|BEGAN|RESULT|NODES|PASSED|UNRESOLVED|NEW|CHANGED|LOST|REGRESSIONS|SINCE");
	const cJSON *before = NULL;

	JSON_EACH(night, nights) {
		long unresolved = json_int(night, "unresolved", 0);
		bool is_judged = json_get(night, "new");
		bool is_completed = str_equal(json_str(night, "state"), "completed");

		table_cell(&table, "%ld", json_int(night, "id", 0));
		table_cell(&table, "%.20s", local_time(night, "created", NULL).text);
		table_cell(&table, "%s",
			   !is_judged                   ? is_completed ? "invalid" : json_str(night, "state")
					     : json_bool(night, "failed") ? "failed"
							: "ok");
		table_cell(&table, "%ld", json_int(night, "total", 0));
		table_cell(&table, "%ld", json_int(json_get(night, "counts"), "passed", 0));
		table_cell(&table, before && json_get(night, "baseline") ? "%ld (%+ld)" : "%ld", unresolved,
			   unresolved - json_int(before, "unresolved", 0));
		for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
			table_cell(&table, is_judged ? "%ld" : "-", json_int(night, kinds[i], 0));
		add_standing(&table, night);
		before = is_judged && (!before || json_get(night, "baseline")) ? night : before;
	}
	put_table(screen, &table);
}

void put_series(struct screen *screen, const cJSON *list)
{
	if (cJSON_IsObject(list)) {
		put_nodes(screen, list, "accepted", "Accepted", BOLD);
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
		add_standing(&table, series);
	}
	put_table(screen, &table);
}
