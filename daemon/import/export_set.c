#include "daemon/import/export_set.h"

#include <fts.h>

#include "common/fs.h"
#include "common/index.h"
#include "daemon/import/export_file.h"
#include "daemon/model/shard.h"
#include "proto/options.h"

enum { MOST_NAMED = 5 };

struct export
{
	char *path;
	cJSON *run;         /* Its first record. */
	struct shard shard; /* It has only `index` and `count` if the run ended before its tests were known. */
};

struct exports {
	struct export *items;
	size_t count;
};

static void export_drop(struct export *export)
{
	free(export->path);
	cJSON_Delete(export->run);
	shard_drop(&export->shard);
}

static void exports_drop(struct exports *exports)
{
	ARRAY_EACH(export, exports->items, exports->count)
		export_drop(export);
	free(exports->items);
}

static int keep_first(void *context, const cJSON *record, struct err *e)
{
	*(cJSON **)context = json_copy(record);
	return 0;
}

static int add_export(struct exports *exports, const char *path, struct err *e)
{
	struct export *export = ARRAY_PUSH(exports->items, exports->count);

	*export = (struct export){ .path = xstrdup(path) };
	if (export_file_each(path, keep_first, &export->run, e) < 0)
		return -1;
	export->shard = shard_decode(json_get(export->run, "shard"));
	if (!export->shard.count) {
		shard_drop(&export->shard);
		shard_parse(option_text(json_get(export->run, "options"), OPT_shard), &export->shard, IGNORE_ERROR);
	}
	return 0;
}

/* Each shard's job also leaves a JUnit file, but those alone would not show that a shard is missing. */
static int add_shards_under(struct exports *exports, const char *folder, struct err *e)
{
	FTS *tree = fts_open((char *[]){ (char *)folder, NULL }, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	int status = 0;

	for (const FTSENT *entry; tree && !status && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_F || !export_file_is(entry->fts_path))
			continue;
		status = add_export(exports, entry->fts_path, e);
		if (!exports->items[exports->count - 1].shard.count)
			export_drop(&exports->items[--exports->count]);
	}
	if (tree)
		fts_close(tree);
	return status;
}

static int find_exports(struct exports *exports, const struct strv *paths, struct err *e)
{
	const char *other = NULL;

	STRV_EACH(path, paths) {
		size_t before = exports->count;

		if (fs_is_dir(path) ? add_shards_under(exports, path, e) < 0
				    : export_file_is(path) && add_export(exports, path, e) < 0)
			return -1;
		other = exports->count == before && !other ? path : other;
	}
	if (!exports->count || !other)
		return 0;
	if (!fs_exists(other))
		return err_input(e, "cannot read %s: %s", other, strerror(ENOENT));
	return err_input(e, "%s is no export, and %s is one: import an export alone, or with those of the other shards",
			 other, exports->items->path);
}

/* What must be the same in all shards, and what merely ought to be, each by a name that a message can use. */
struct traits {
	cJSON *code, *surroundings;
};

static void traits_drop(struct traits *traits)
{
	cJSON_Delete(traits->code);
	cJSON_Delete(traits->surroundings);
}

static void add_trait(cJSON *traits, const char *name, const char *value)
{
	cJSON_AddStringToObject(traits, name, str_or(value, "none"));
}

static void add_native_traits(struct traits *traits, const cJSON *fingerprint, const char *dir)
{
	JSON_EACH(program,
		  cJSON_IsObject(json_get(fingerprint, "programs")) ? json_get(fingerprint, "programs") : NULL) {
		/* CMake's list has the path of the build in it, so it can be compared only at the same path. */
		if (str_ends(program->string, "CTestTestfile.cmake"))
			add_trait(traits->code, FORMATTED("%s/%s", dir, program->string), program->valuestring);
		else /* A program outside the project, such as a shell, has its whole path. */
			add_trait(*program->string == '/' ? traits->surroundings : traits->code, program->string,
				  program->valuestring);
	}
	JSON_EACH(library,
		  cJSON_IsObject(json_get(fingerprint, "libraries")) ? json_get(fingerprint, "libraries") : NULL)
		add_trait(str_starts_any(library->string, "/lib|/usr/lib") ? traits->surroundings : traits->code,
			  basename(library->string), library->valuestring);
}

static struct traits traits_of(const struct export *export)
{
	static const struct {
		const char *section, *key;
		bool is_code;
	} ENTRIES[] = {
		{ "checkout", "commit", true },
		{ "checkout", "diff_sha256", true },
		{ "torch", "version", true },
		{ "torch", "commit", true },
		{ "triton", "version", true },
		{ "triton", "commit", true },
		/* With these, the same ids stand for other tests. */
		{ "env", "PYTORCH_TEST_WITH_INDUCTOR", true },
		{ "env", "PYTORCH_TEST_WITH_DYNAMO", true },
		{ "gpu", "arch", false },
		{ "python", "version", false },
	};
	const cJSON *fingerprint = json_get(export->run, "fingerprint"), *options = json_get(export->run, "options");
	const cJSON *packages = json_get(fingerprint, "packages");
	struct traits traits = { .code = cJSON_CreateObject(), .surroundings = cJSON_CreateObject() };
	SCOPED(str) char *variables = json_text(option_value(options, OPT_env));

	ARRAY_EACH(entry, ENTRIES, ARRAY_LEN(ENTRIES))
		add_trait(entry->is_code ? traits.code : traits.surroundings,
			  FORMATTED("%s.%s", entry->section, entry->key),
			  json_str(json_get(fingerprint, entry->section), entry->key));
	add_trait(traits.code, "the digest of the sources", export->shard.sources_sha256);
	add_native_traits(&traits, fingerprint, str_or(option_text(options, OPT_dir), ""));
	add_trait(traits.surroundings, "--env", variables);
	JSON_EACH(package, cJSON_IsObject(packages) ? packages : NULL)
		add_trait(traits.surroundings, FORMATTED("packages.%s", package->string), package->valuestring);
	return traits;
}

/* Describes the first trait that both have, with different values. The caller frees it. NULL if there is none. */
static char *first_difference(const cJSON *a, const cJSON *b)
{
	JSON_EACH(trait, a) {
		const char *other = json_str(b, trait->string);

		if (other && !str_equal(other, json_str(a, trait->string)))
			return xasprintf("%.200s is %.80s in the first, and %.80s in the second", trait->string,
					 json_str(a, trait->string), other);
	}
	return NULL;
}

struct search {
	struct string_index others;
	char *found;
};

/* The tests of all shards directly follow the first record. */
static int visit_divided_test(struct search *search, const cJSON *record, bool is_of_others)
{
	struct divided_test test = divided_test_decode(record);

	if (!str_equal(json_str(record, "type"), "division"))
		return str_equal(json_str(record, "type"), "run");
	if (!test.nodeid || test.excluded)
		return 1;
	if (is_of_others)
		*string_index_at(&search->others, test.nodeid) = 1;
	else if (!string_index_get(&search->others, test.nodeid))
		search->found = xstrdup(test.nodeid);
	return !search->found;
}

static int note_test(void *search, const cJSON *record, struct err *e)
{
	return visit_divided_test(search, record, true);
}

static int look_for_test(void *search, const cJSON *record, struct err *e)
{
	return visit_divided_test(search, record, false);
}

/* The first test that `export` chose and `other` did not, or NULL. The caller frees it. */
static char *test_only_in(const struct export *export, const struct export *other)
{
	struct search search = { 0 };

	if (export_file_each(other->path, note_test, &search, IGNORE_ERROR) == 0)
		export_file_each(export->path, look_for_test, &search, IGNORE_ERROR);
	string_index_drop(&search.others);
	return search.found;
}

static int check_selection(const struct export *a, const struct export *b, struct err *e)
{
	const char *preset_a = option_text(json_get(a->run, "options"), OPT_preset),
		   *preset_b = option_text(json_get(b->run, "options"), OPT_preset);

	if (!str_equal(preset_a, preset_b))
		return err_input(
			e,
			"are shards of different selections: --preset is %.80s in the first, and %.80s in the second",
			str_or(preset_a, "not given"), str_or(preset_b, "not given"));
	if (str_equal(a->shard.tests_sha256, b->shard.tests_sha256))
		return 0;
	SCOPED(str) char *only_a = test_only_in(a, b);
	SCOPED(str) char *only_b = only_a ? NULL : test_only_in(b, a);

	if (!only_a && !only_b)
		return err_input(e, "are shards of different selections: they exclude different tests");
	return err_input(e,
			 "are shards of different selections: only the %s chose %.200s; all shards must collect and "
			 "exclude the same tests",
			 only_a ? "first" : "second", only_a ? only_a : only_b);
}

/* The message of an error goes on from the names of the two files. */
static int check_pair(const struct export *a, const struct export *b, struct strv *warnings, struct err *e)
{
	SCOPED(traits) struct traits of_a = traits_of(a);
	SCOPED(traits) struct traits of_b = traits_of(b);
	SCOPED(str) char *code = first_difference(of_a.code, of_b.code);
	SCOPED(str) char *surroundings = first_difference(of_a.surroundings, of_b.surroundings);

	if (code)
		return err_input(e, "are shards of different code: %s", code);
	if (check_selection(a, b, e) < 0)
		return -1;
	if (!str_equal(a->shard.durations_sha256, b->shard.durations_sha256))
		return err_input(e, "were divided by different durations: give all shards the same --durations file");
	if (!str_equal(a->shard.division_sha256, b->shard.division_sha256))
		return err_input(e, "divide the same tests differently: run all shards with one version of campaignd");
	if (surroundings && warnings->count < MOST_NAMED)
		strv_push_owned(warnings,
				xasprintf("shards %d/%d and %d/%d ran in different surroundings: %s", a->shard.index,
					  a->shard.count, b->shard.index, b->shard.count, surroundings));
	return 0;
}

static int by_shard(const void *a, const void *b)
{
	const struct export *left = a, *right = b;

	return left->shard.index != right->shard.index ? COMPARE(left->shard.index, right->shard.index)
						       : strcmp(left->path, right->path);
}

static int check_numbers(const struct exports *exports, struct err *e)
{
	ARRAY_EACH(export, exports->items, exports->count) {
		const struct export *before = export == exports->items ? NULL : export - 1;

		if (!export->shard.count)
			return err_input(
				e,
				"%s is a whole campaign, and not a shard: import it alone; only runs with --shard can be joined",
				export->path);
		if (before && before->shard.count != export->shard.count)
			return err_input(e, "%s is shard %d/%d, and %s is shard %d/%d: the numbers of shards differ",
					 before->path, before->shard.index, before->shard.count, export->path,
					 export->shard.index, export->shard.count);
		if (before && before->shard.index == export->shard.index)
			return err_input(e, "shard %d/%d is given twice, as %s and as %s: leave one out",
					 export->shard.index, export->shard.count, before->path, export->path);
	}
	return 0;
}

static void warn_of_missing(struct export_set *set, int count)
{
	SCOPED(strv) struct strv missing = { 0 };

	for (size_t index = 1, at = 0; index <= (size_t)count; index++) {
		if (at < set->shard_count && (size_t)set->shards[at] == index)
			at++;
		else
			strv_push_owned(&missing, xasprintf("%zu/%d", index, count));
	}
	SCOPED(str) char *names = strv_join_first(&missing, MOST_NAMED);

	if (missing.count)
		strv_push_owned(&set->warnings,
				xasprintf(missing.count == 1 ? "shard %s is missing, so its tests are missed"
							     : "shards %s are missing, so their tests are missed",
					  names));
}

static int join(struct export_set *set, struct exports *exports, struct err *e)
{
	const struct export *first = NULL;

	ARRAY_SORT(exports->items, exports->count, by_shard);
	if (check_numbers(exports, e) < 0)
		return -1;
	ARRAY_EACH(export, exports->items, exports->count) {
		if (!export->shard.division_sha256) {
			strv_push_owned(&set->warnings,
					xasprintf("%s is left out, since shard %d/%d ended before its tests were known",
						  export->path, export->shard.index, export->shard.count));
			continue;
		}
		if (first && check_pair(first, export, &set->warnings, e) < 0)
			return err_input(e, "%s and %s %s", first->path, export->path, e->msg);
		first = first ? first : export;
		strv_push(&set->files, export->path);
		*ARRAY_PUSH(set->shards, set->shard_count) = export->shard.index;
	}
	if (!first)
		return err_input(e, "%s has no test, since its shard ended before its tests were known%s",
				 exports->items->path, exports->count > 1 ? ", and so did the others" : "");
	warn_of_missing(set, first->shard.count);
	return 0;
}

int export_set_find(struct export_set *set, const struct strv *paths, struct err *e)
{
	SCOPED(exports) struct exports exports = { 0 };

	if (find_exports(&exports, paths, e) < 0)
		return -1;
	if (exports.count > 1 || (exports.count && exports.items->shard.count))
		return join(set, &exports, e);
	if (exports.count)
		strv_push(&set->files, exports.items->path);
	return 0;
}

void export_set_drop(struct export_set *set)
{
	strv_drop(&set->files);
	free(set->shards);
	strv_drop(&set->warnings);
}
