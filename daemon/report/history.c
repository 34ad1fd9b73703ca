#include "daemon/report/history.h"

#include "daemon/store/annotations.h"

char *repro_from(struct repro_source *source, struct store *store, struct scope run, const char *nodeid)
{
	run.run = run.run ? run.run : 1;
	return repro_source_command(source, store, run,
				    &(struct strv){ .items = (char *[]){ (char *)nodeid, NULL }, .count = 1 });
}

cJSON *history_of_test(struct store *store, struct scope scope, long node, struct err *e)
{
	cJSON *shown = store_result(store, scope, node);

	if (!shown) {
		err_format(e, ERR_INPUT, "that test is not part of %s",
			   scope.run ? "this run" : "the campaign's current results: name its run, as ID:RUN");
		return NULL;
	}
	const char *nodeid = json_str(shown, "nodeid");
	struct scope run = { .campaign = scope.campaign, .run = (int)json_int(shown, "run", 1) };
	SCOPED(repro_source) struct repro_source source = { 0 };
	SCOPED(str) char *repro = repro_from(&source, store, run, nodeid);
	SCOPED(json) cJSON *notes = store_notes(store, scope.campaign);

	json_set_str(shown, "repro", repro);
	JSON_EACH(attempt, json_set(shown, "attempts", store_attempts(store, scope, node)))
		json_remove(attempt, "id");
	json_set(shown, "history", store_node_history(store, nodeid, INT_MAX));
	json_array_at(shown, "notes");
	JSON_EACH(note, notes)
		if (str_equal(json_str(note, "nodeid"), nodeid))
			cJSON_AddItemToArray(json_get(shown, "notes"), json_copy(note));
	return shown;
}
