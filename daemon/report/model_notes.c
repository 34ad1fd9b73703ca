#include "daemon/report/model_notes.h"

#include "common/index.h"
#include "daemon/report/reruns.h"

static bool has_note(const cJSON *cluster, const cJSON *note)
{
	JSON_EACH(present, json_get(cluster, "notes"))
		if (json_int(present, "id", 0) == json_int(note, "id", 0))
			return true;
	return false;
}

static bool has_any_test(const cJSON *cluster, const struct string_index *tests)
{
	JSON_EACH(nodeid, json_get(cluster, "nodeids"))
		if (string_index_get(tests, nodeid->valuestring))
			return true;
	return false;
}

static void follow_tests(cJSON *model, cJSON *note)
{
	SCOPED(string_index) struct string_index tests = { 0 };

	JSON_EACH(nodeid, json_get(note, "nodeids"))
		*string_index_at(&tests, nodeid->valuestring) = 1;
	json_remove(note, "nodeids");
	JSON_EACH(cluster, json_get(model, "clusters"))
		if (!has_note(cluster, note) && has_any_test(cluster, &tests))
			cJSON_AddItemToArray(json_array_at(cluster, "notes"), json_copy(note));
}

static bool is_in_a_cluster(const cJSON *model, const cJSON *note)
{
	PIECE_EACH(key, "clusters|provisional_clusters|resolved", "|")
		JSON_EACH(cluster, json_get(model, key))
			if (has_note(cluster, note))
				return true;
	return false;
}

void model_place_notes(cJSON *model, const struct report_source *source, const cJSON *notes)
{
	SCOPED(json) cJSON *earlier = notes_on_earlier_failures(source);
	cJSON *others = json_array_at(model, "notes");

	JSON_EACH(note, earlier)
		follow_tests(model, note);
	JSON_EACH(note, notes) {
		/* A note on a failure of another run or campaign has no place in a report that lacks the failure. */
		bool is_ours = !source->scope.run && !json_bool(note, "seen_before");

		if (json_get(note, "signature") && (!is_ours || is_in_a_cluster(model, note)))
			continue;
		cJSON *copy = json_push_object(others);

		json_merge(copy, note);
		if (json_get(note, "signature"))
			json_set_bool(copy, "earlier", true);
	}
}
