#include "daemon/store/notices.h"

#include "daemon/store/runs.h"
#include "daemon/store/sql.h"
#include "proto/limits.h"

static const char OVERFLOW[] = "more sessions failed, each in other words: see 'campaign log'";

static cJSON *list_in(struct store *store, struct scope run, const char *name)
{
	cJSON *list = store_document(store, run, name);

	return list ? list : cJSON_CreateArray();
}

void store_set_warnings(struct store *store, struct scope run, const cJSON *warnings)
{
	if (json_first(warnings))
		store_put_document(store, run, "warnings", warnings);
}

cJSON *store_warnings(struct store *store, struct scope scope)
{
	return list_in(store, (struct scope){ .campaign = scope.campaign, .run = scope.run ? scope.run : 1 },
		       "warnings");
}

static cJSON *find_message(const cJSON *failures, const char *message)
{
	JSON_EACH(failure, failures)
		if (str_equal(json_str(failure, "message"), message))
			return failure;
	return NULL;
}

bool store_add_session_failure(struct store *store, struct scope run, const char *file, const char *message,
			       const char *traceback)
{
	SCOPED(json) cJSON *failures = list_in(store, run, "session_failures");
	bool overflows = !find_message(failures, message) && cJSON_GetArraySize(failures) >= MAX_SESSION_FAILURES;
	cJSON *failure = find_message(failures, overflows ? OVERFLOW : message);
	SCOPED(strv) struct strv files = { 0 };

	json_to_strv(json_get(failure, "files"), &files);
	if (failure && (!file || strv_contains(&files, file)))
		return overflows;
	if (!failure) {
		failure = json_push_object(failures);
		json_set_int(failure, "run", run.run);
		json_set_str(failure, "message", overflows ? OVERFLOW : message);
		json_set_str(failure, "traceback", overflows ? NULL : str_or(traceback, NULL));
		json_array_at(failure, "files");
	}
	if (file)
		json_push_str(json_get(failure, "files"), file);
	store_put_document(store, run, "session_failures", failures);
	return true;
}

static bool withdraw_from(struct store *store, struct scope run, const char *prefix, bool keeps_history)
{
	SCOPED(json) cJSON *failures = list_in(store, run, "session_failures");
	SCOPED(json) cJSON *kept = cJSON_CreateArray();
	bool has_changed = false;

	JSON_EACH(failure, failures) {
		bool is_withdrawn = str_starts(json_str(failure, "message"), prefix) && !json_count(failure, "files") &&
				    !json_bool(failure, "superseded");

		has_changed |= is_withdrawn;
		if (is_withdrawn)
			json_set_bool(failure, "superseded", true);
		if (!is_withdrawn || keeps_history)
			cJSON_AddItemToArray(kept, json_copy(failure));
	}
	if (has_changed)
		store_put_document(store, run, "session_failures", kept);
	return has_changed;
}

bool store_withdraw_session_failures(struct store *store, struct scope run, const char *prefix)
{
	bool has_changed = false;

	for (struct scope each = { .campaign = run.campaign, .run = 1 }; each.run <= run.run; each.run++)
		has_changed |= withdraw_from(store, each, prefix, each.run < run.run);
	return has_changed;
}

/* Appends those failures of an earlier run that still hold, because their files have not been run again. */
static void add_current_failures(struct store *store, struct scope run, const cJSON *failures, cJSON *current)
{
	SCOPED(strv) struct strv not_rerun = { 0 };

	sql_strings(
		&not_rerun, store,
		"SELECT DISTINCT path FROM result JOIN node ON node.id = result.node JOIN suite ON suite.id = node.suite "
		"WHERE result.campaign = ?1 AND run = 0 AND outcome != 'excluded' AND coalesce(source, 0) <= ?2",
		run);
	strv_sort(&not_rerun);
	JSON_EACH(failure, failures) {
		if (json_bool(failure, "superseded"))
			continue;
		SCOPED(json) cJSON *kept = json_copy(failure);
		cJSON *files = json_set(kept, "files", cJSON_CreateArray());

		JSON_EACH(file, json_get(failure, "files"))
			if (strv_find(&not_rerun, file->valuestring) >= 0)
				json_push_str(files, file->valuestring);
		if (json_count(failure, "files") ? json_first(files) != NULL : not_rerun.count > 0)
			cJSON_AddItemToArray(current, json_steal(&kept));
	}
}

cJSON *store_session_failures(struct store *store, struct scope scope)
{
	if (scope.run)
		return list_in(store, scope, "session_failures");
	SCOPED(json) cJSON *runs = sql_rows(
		store,
		"SELECT number, body AS 'failures:json', number = (SELECT max(number) FROM run WHERE campaign = ?1) AS 'newest:bool' "
		"FROM run JOIN document d ON d.campaign = ?1 AND d.run = number AND d.name = 'session_failures' "
		"WHERE run.campaign = ?1 AND kind IN " COUNTING_KINDS " AND invalid_reason IS NULL ORDER BY number",
		scope.campaign);
	cJSON *current = cJSON_CreateArray();

	JSON_EACH(run, runs) {
		struct scope each = { .campaign = scope.campaign, .run = (int)json_int(run, "number", 0) };

		if (json_bool(run, "newest"))
			JSON_EACH(failure, json_get(run, "failures"))
				cJSON_AddItemToArray(current, json_copy(failure));
		else
			add_current_failures(store, each, json_get(run, "failures"), current);
	}
	return current;
}
