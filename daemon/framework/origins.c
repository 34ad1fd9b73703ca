#include "daemon/framework/origins.h"

#include "common/fs.h"
#include "common/text.h"

cJSON *origins_presumed(const cJSON *paths)
{
	cJSON *origins = cJSON_CreateObject();

	json_set(origins, "paths", json_copy(paths));
	return origins;
}

cJSON *origins_of_old_run(const cJSON *config_args)
{
	cJSON *origins = cJSON_CreateObject();

	json_set(origins, "config_args", config_args ? json_copy(config_args) : cJSON_CreateArray());
	return origins;
}

static const cJSON *traits_of(const cJSON *origins, const char *file)
{
	return file ? json_get(json_get(origins, "suites"), file) : NULL;
}

bool origins_trait(const cJSON *origins, const char *file, const char *trait)
{
	return json_bool(traits_of(origins, file), trait);
}

cJSON *origins_job(const cJSON *origins, const char *file)
{
	cJSON *job = cJSON_CreateObject(), *paths = json_array_at(job, "paths"), *skip = json_array_at(job, "skip"),
	      *conftests = json_array_at(job, "conftests");

	json_set_str(job, "file", file);
	json_set_bool(job, "together", !file && json_bool(origins, "together"));
	json_set_bool(job, "own_loop", json_bool(origins, "own_loop"));
	if (json_get(traits_of(origins, file), "enabled"))
		json_set_int(job, "enabled", json_int(traits_of(origins, file), "enabled", 0));
	JSON_EACH(path, json_get(origins, "paths"))
		json_push_str(paths, path->valuestring);
	JSON_EACH(skipped, json_get(origins, "skip"))
		if (!str_equal(skipped->valuestring, file))
			json_push_str(skip, skipped->valuestring);
	JSON_EACH(conftest, json_get(origins, "conftests"))
		json_push_str(conftests, conftest->valuestring);
	if (!file || origins_trait(origins, file, "whole"))
		json_set(job, "only", json_copy(json_get(origins, "only")));
	else
		json_push_str(json_array_at(job, "only"), file);
	if (json_get(origins, "config_args") && file) {
		json_push_str(json_set(job, "config_args", json_copy(json_get(origins, "config_args"))), "--rootdir=.");
		json_push_str(paths, file);
	}
	return job;
}

bool origins_may_widen(const cJSON *origins, const char *file)
{
	return traits_of(origins, file) && !origins_trait(origins, file, "whole") &&
	       !origins_trait(origins, file, "alone") && json_first(json_get(origins, "suites"))->next;
}

bool origins_marks_agree(const cJSON *origins, const char *file, const char *marks)
{
	return str_equal(json_str(traits_of(origins, file), "marks"), marks);
}

void origins_widen(cJSON *origins, const char *file)
{
	json_set_bool(json_object_at(json_object_at(origins, "suites"), file), "whole", true);
}

static bool exists_in(const char *dir, const char *file)
{
	SCOPED(str) char *path = path_absolute(dir, file);

	return fs_exists(path);
}

/* A conftest, or a node that a hook renamed, gives a `file` that is no suite. */
static bool needs_every_file(const cJSON *origins, const char *file)
{
	return !traits_of(origins, file) || origins_trait(origins, file, "whole") ||
	       json_get(traits_of(origins, file), "marks");
}

cJSON *origins_request_again(const cJSON *origins, const struct strv *files, const char *dir)
{
	bool whole = json_bool(origins, "selective") || json_bool(origins, "together");

	if (!json_get(origins, "suites"))
		return NULL;
	STRV_EACH(file, files) {
		if (!traits_of(origins, file) && str_ends(file, ".py") && !str_ends(file, "conftest.py") &&
		    exists_in(dir, file))
			return NULL;
		whole |= needs_every_file(origins, file);
	}
	cJSON *request = cJSON_CreateObject(), *paths = json_array_at(request, "paths");

	JSON_EACH(path, json_get(origins, "paths"))
		if (exists_in(dir, path->valuestring))
			json_push_str(paths, path->valuestring);
	json_set_bool(request, "nothing_to_collect", json_count(origins, "paths") && !json_first(paths));
	json_set(request, "conftests", json_copy(json_get(origins, "conftests")));
	json_set(request, "only", whole ? json_copy(json_get(origins, "only")) : json_from_strv(files));
	return request;
}
