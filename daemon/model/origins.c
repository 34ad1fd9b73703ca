#include "daemon/model/origins.h"

/* clang-format off */
#define SUITE(member) FIELD(struct suite_origin, member)
const struct field SUITE_ORIGIN_FIELDS[] = {
	SUITE(marks), SUITE(whole), SUITE(alone), SUITE(indirect), SUITE(as), SUITE(script), SUITE(test_folder), SUITE(cwd),
	SPARSE_FIELD(struct suite_origin, enabled), SPARSE_FIELD(struct suite_origin, argv),
	SPARSE_FIELD(struct suite_origin, env), SUITE(file), SPARSE_FIELD(struct suite_origin, group), SUITE(isolated),
	SUITE(serial), SUITE(uses_ports), SUITE(has_deselected), { 0 }
};

static const struct field GROUP_ORIGIN_FIELDS[] = {
	INLINE_FIELD(struct group_origin, group, FILE_GROUP_FIELDS), FIELD(struct group_origin, skip),
	FIELD(struct group_origin, conftests), { 0 }
};

#define OWN(member) FIELD(struct origins, member)
static const struct field ORIGINS_FIELDS[] = {
	INLINE_FIELD(struct origins, collected, COLLECT_REQUEST_FIELDS), MAP_FIELD(struct origins, suites, SUITE_ORIGIN_FIELDS),
	OWN(selective), OWN(own_loop), OWN(test_folder), OWN(requests), OWN(config_args),
	LIST_FIELD(struct origins, groups, GROUP_ORIGIN_FIELDS), { 0 }
};
/* clang-format on */

struct origins *origins_presumed(const struct strv *paths)
{
	struct origins *origins = xcalloc(1, sizeof *origins);

	strv_extend(&origins->collected.paths, paths->items);
	return origins;
}

struct origins *origins_of_old_run(const cJSON *config_args)
{
	struct origins *origins = xcalloc(1, sizeof *origins);

	origins->config_args = config_args ? json_copy(config_args) : cJSON_CreateArray();
	return origins;
}

cJSON *origins_encode(const struct origins *origins)
{
	cJSON *stored = codec_encode(ORIGINS_FIELDS, origins, cJSON_CreateObject());

	if (!origins->is_discovered)
		json_remove(stored, "suites");
	return stored;
}

struct origins *origins_decode(const cJSON *stored)
{
	struct origins *origins = xcalloc(1, sizeof *origins);

	codec_decode(ORIGINS_FIELDS, origins, stored);
	origins->is_discovered = json_get(stored, "suites");
	return origins;
}

struct origins *origins_copy(const struct origins *origins)
{
	SCOPED(json) cJSON *stored = origins_encode(origins);

	return origins_decode(stored);
}

void origins_drop(struct origins **origins)
{
	if (*origins)
		codec_drop(ORIGINS_FIELDS, *origins);
	free(*origins);
	*origins = NULL;
}

const struct suite_origin *origins_suite(const struct origins *origins, const char *path)
{
	static const struct suite_origin unknown;

	ARRAY_EACH(suite, origins->suites.items, origins->suites.count)
		if (str_equal(suite->path, path))
			return suite;
	return &unknown;
}

const struct suite_origin *origins_suite_of_test(const struct origins *origins, const char *nodeid)
{
	const struct suite_origin *unlabelled = origins_suite(origins, NULL);

	ARRAY_EACH(suite, origins->suites.items, origins->suites.count) {
		const char *file = str_or(suite->file, suite->path);
		bool is_in_file = str_starts(nodeid, file) && str_starts(nodeid + strlen(file), "::");

		if (str_equal(nodeid, suite->path) ||
		    (is_in_file && suite->file && str_ends(nodeid, suite->path + strlen(file))))
			return suite;
		if (is_in_file && !suite->file)
			unlabelled = suite;
	}
	return unlabelled;
}

const char *origins_file(const struct origins *origins, const char *path)
{
	const struct suite_origin *suite = origins_suite(origins, path);

	return suite->file ? suite->file : path;
}

static const struct group_origin *group_of(const struct origins *origins, const struct suite_origin *suite)
{
	static const struct group_origin none;

	return suite->group > 0 && (size_t)suite->group <= origins->groups.count
		       ? &origins->groups.items[suite->group - 1]
		       : &none;
}

const struct file_group *origins_group(const struct origins *origins, const char *path)
{
	return &group_of(origins, origins_suite(origins, path))->group;
}

int origins_gpus(const struct origins *origins, const char *path)
{
	return origins_group(origins, path)->gpus;
}

static void replace_list(struct strv *list, const struct strv *with)
{
	strv_drop(list);
	strv_extend(list, with->items);
}

cJSON *origins_job(const struct origins *origins, const char *path)
{
	const struct suite_origin *suite = origins_suite(origins, path);
	const struct group_origin *group = group_of(origins, suite);
	const char *file = origins_file(origins, path);
	SCOPED(collect_request) struct collect_request request = { 0 };

	codec_copy(COLLECT_REQUEST_FIELDS, &request, &origins->collected);
	request.together &= !file;
	if (suite->group) {
		replace_list(&request.only, &group->group.files);
		replace_list(&request.skip, &group->skip);
		replace_list(&request.conftests, &group->conftests);
	}
	if (file)
		strv_remove(&request.skip, file);
	if (file && !suite->whole) {
		strv_drop(&request.only);
		strv_push(&request.only, file);
	}
	if (file && origins->config_args)
		strv_push(&request.paths, file);
	cJSON *job = collect_request_job(&request);

	json_set_str(job, "file", file);
	json_set_bool(job, "own_loop", origins->own_loop);
	if (suite->enabled)
		json_set_int(job, "enabled", suite->enabled);
	if (file && origins->config_args)
		json_push_str(json_set(job, "config_args", json_copy(origins->config_args)), "--rootdir=.");
	return job;
}

bool origins_may_widen(const struct origins *origins, const char *file)
{
	const struct suite_origin *suite = origins_suite(origins, file);

	return suite->path && !suite->whole && !suite->alone && origins->suites.count > 1;
}

bool origins_marks_agree(const struct origins *origins, const char *file, const char *marks)
{
	return str_equal(origins_suite(origins, file)->marks, marks);
}

void origins_widen(struct origins *origins, const char *file)
{
	ARRAY_EACH(suite, origins->suites.items, origins->suites.count)
		suite->whole |= str_equal(suite->path, file);
}
