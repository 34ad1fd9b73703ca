#include "daemon/intake/choice.h"

#include <string.h>
#include <strings.h>

#include "common/fs.h"
#include "common/text.h"
#include "common/textfile.h"
#include "daemon/framework/native/native.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/import/import.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/idlist.h"
#include "daemon/intake/settings.h"
#include "proto/limits.h"

static const char WRAPPED_FILES[] =
	"test/test_modules.py test/test_ops.py test/test_ops_gradients.py test/test_torch.py";
static const char TRITON_FILES[] =
	"test/inductor/test_torchinductor.py test/inductor/test_flex_attention.py "
	"test/inductor/test_max_autotune.py test/inductor/test_aot_inductor.py "
	"test/inductor/test_flex_decoding.py test/inductor/test_torchinductor_codegen_dynamic_shapes.py "
	"test/inductor/test_torchinductor_opinfo.py";

static int translate_presets(cJSON *params, struct err *e)
{
	static const char *const flags[][2] = { { "include_inductor_all_tests", "inductor" },
						{ "include_inductor_wrapped_tests", "inductor-wrapped" },
						{ "include_triton_nightly_inductor_tests", "triton-nightly" } };

	for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
		const char *preset = json_str(params, "preset");

		if (json_bool(params, flags[i][0]) && preset && !str_equal(preset, flags[i][1]))
			return err_input(e, "a campaign has one preset, not both %s and %s: submit one for each",
					 preset, flags[i][1]);
		if (json_bool(params, flags[i][0]))
			json_set_str(params, "preset", flags[i][1]);
		json_remove(params, flags[i][0]);
	}
	return 0;
}

static int translate_csv(cJSON *params, const char *given, struct err *e)
{
	SCOPED(str) char *from_cwd = path_absolute(str_or(json_str(params, "cwd"), "/"), given);
	SCOPED(str) char *from_dir = path_absolute(str_or(json_str(params, "dir"), "/"), given);

	if (json_get(params, "from_file"))
		return err_input(e, "%s is a second list of nodes: give one", given);
	json_set_str(params, "from_file", !fs_exists(from_cwd) && fs_exists(from_dir) ? from_dir : from_cwd);
	return 0;
}

int choice_translate(cJSON *params, struct err *e)
{
	SCOPED(strv) struct strv paths = { 0 };

	if (translate_presets(params, e) < 0)
		return -1;
	JSON_EACH(path, json_get(params, "paths")) {
		const char *extension = strrchr(path->valuestring, '.');

		if (!extension || strcasecmp(extension, ".csv") != 0 || strstr(path->valuestring, "::"))
			strv_push(&paths, path->valuestring);
		else if (translate_csv(params, path->valuestring, e) < 0)
			return -1;
	}
	JSON_EACH(file, json_get(params, "input_files")) {
		const char *name = file->valuestring;

		strv_push_owned(&paths, xasprintf("%s%s%s", *name == '/' || str_starts(name, "test/") ? "" : "test/",
						  name, strchr(name, '.') ? "" : ".py"));
	}
	bool names_cases = false; /* where their programs are expected */

	JSON_EACH(program, json_get(params, "gtest"))
		names_cases |= strstr(program->valuestring, "::") != NULL;
	JSON_EACH(program, json_get(params, "gtest")) {
		char *name = strstr(program->valuestring, "::");

		if (names_cases)
			strv_push(&paths, program->valuestring);
		if (name)
			*name = '\0';
	}
	if (json_bool(params, "all_tests") && !paths.count && !json_get(params, "preset") &&
	    !json_get(params, "from_file"))
		strv_push(&paths, "test/inductor/test_torchinductor.py");
	json_remove(params, "all_tests");
	json_remove(params, "input_files");
	json_remove(params, "paths");
	if (paths.count)
		json_set(params, "paths", json_from_strv(&paths));
	return 0;
}

struct chooser {
	const char *dir, *files_dir;
	struct strv paths, wanted;
	bool names_nodes;
	char *last_file; /* lists have long runs of one file */
};

static void chooser_drop(struct chooser *chooser)
{
	strv_drop(&chooser->paths);
	strv_drop(&chooser->wanted);
	free(chooser->last_file);
}

const char *folder_of_files(const cJSON *options)
{
	return framework_of(options)->ids_name_files ? json_str(options, "dir") : NULL;
}

static bool exists_in(const char *dir, const char *file)
{
	SCOPED(str) char *path = dir ? xasprintf("%s/%s", dir, file) : NULL;

	return !path || fs_exists(path);
}

static void want(struct chooser *chooser, const char *nodeid)
{
	SCOPED(str) char *file = nodeid_file(nodeid);

	strv_push(&chooser->wanted, nodeid);
	chooser->names_nodes |= !str_equal(file, nodeid);
	if (str_equal(file, chooser->last_file))
		return;
	str_assign(&chooser->last_file, file);
	/* A conftest is a node only when it was broken, and stands for the tests beneath it. */
	if (str_equal(file, "conftest.py") || str_ends(file, "/conftest.py")) {
		file[strlen(file) - strlen("conftest.py") - (strchr(file, '/') != NULL)] = '\0';
		strv_push(&chooser->wanted, str_or(file, "."));
	}
	if (!strv_contains(&chooser->paths, str_or(file, ".")) && exists_in(chooser->files_dir, file))
		strv_push(&chooser->paths, str_or(file, "."));
}

static int want_existing(struct chooser *chooser, const char *given, struct err *e)
{
	SCOPED(str) char *copy = xstrdup(given);

	if (!exists_in(chooser->dir, given))
		given = text_trim_pasted(copy);
	SCOPED(str) char *nodeid = nodeid_relative(chooser->dir, given, e);
	SCOPED(str) char *file = nodeid ? nodeid_file(nodeid) : NULL;

	if (!nodeid)
		return -1;
	if (!*given || !exists_in(chooser->files_dir, file))
		return err_input(e, "there is no '%s' in %s: paths are relative to --dir", *given ? file : "",
				 chooser->dir);
	want(chooser, nodeid);
	return 0;
}

static int want_listed(struct chooser *chooser, const cJSON *entries, const char *source, struct err *e)
{
	if (!json_first(entries))
		return err_input(e, "%s names no node to run", source);
	JSON_EACH(entry, entries) {
		SCOPED(str) char *nodeid = nodeid_relative(chooser->dir, json_str(entry, "node"), e);

		if (!nodeid)
			return err_input(e, "%s, line %ld: %s", source, json_int(entry, "line", 0), e->msg);
		SCOPED(str) char *file = nodeid_file(nodeid);
		/* PyTorch's CI runs pytest inside test/, and its logs spell ids from there. */
		SCOPED(str) char *in_test = xasprintf("test/%s", nodeid);
		SCOPED(str) char *file_in_test = nodeid_file(in_test);
		bool moved = !str_equal(file, chooser->last_file) && !exists_in(chooser->files_dir, file) &&
			     exists_in(chooser->files_dir, file_in_test);

		want(chooser, moved ? in_test : nodeid);
	}
	chooser->names_nodes = true;
	return 0;
}

static int want_from_file(struct chooser *chooser, const char *path, struct err *e)
{
	SCOPED(json) cJSON *entries = cJSON_CreateArray();

	if (!path)
		return 0;
	return idlist_read(path, entries, e) < 0 ? -1 : want_listed(chooser, entries, path, e);
}

static int want_failed(struct chooser *chooser, const cJSON *options, struct strv *warnings, struct err *e)
{
	const char *path = json_str(options, "rerun_failed");
	SCOPED(json) cJSON *entries = cJSON_CreateArray();
	SCOPED(imported) struct imported imported = { 0 };

	if (!path)
		return 0;
	/* GoogleTest's reports and logs do not name their program. */
	SCOPED(json) cJSON *programs = native_programs_of(options);

	if (cJSON_GetArraySize(programs) == 1)
		imported.program = json_first(programs)->string;
	if (import_path(&imported, path, e) < 0)
		return -1;
	import_conclude(&imported);
	import_warnings(&imported, warnings);
	for (size_t i = 0; i < imported.node_count; i++) {
		enum outcome outcome = imported.nodes[i].verdict.outcome;

		if (imported.nodes[i].verdict.is_verdict && outcome_is_failure(outcome) &&
		    (outcome != OUTCOME_TIMEDOUT || json_bool(options, "rerun_include_timeouts")))
			json_set_str(json_push_object(entries), "node", imported.nodes[i].nodeid);
	}
	return want_listed(chooser, entries, path, e);
}

static int want_preset(struct chooser *chooser, const char *preset, const cJSON *pytorch, struct err *e)
{
	SCOPED(strv) struct strv files = { 0 };

	if (!str_equal(preset, "inductor"))
		strv_split(&files, str_equal(preset, "inductor-wrapped") ? WRAPPED_FILES : TRITON_FILES, " ");
	else if (json_str(pytorch, "list_error"))
		return err_input(e, "--preset inductor: cannot read TESTS from %s/tools/testing/discover_tests.py: %s",
				 chooser->dir, json_str(pytorch, "list_error"));
	else
		json_to_strv(json_get(pytorch, "inductor"), &files);
	/* A file that an older or newer checkout lacks is no reason to refuse the rest. */
	STRV_EACH(file, &files)
		if (exists_in(chooser->files_dir, file))
			want(chooser, file);
	if (!chooser->paths.count)
		return err_input(e, "--preset %s: %s has none of its files; point --dir at a PyTorch checkout", preset,
				 chooser->dir);
	return 0;
}

static cJSON *finish(const struct chooser *chooser, bool listed)
{
	cJSON *choice = cJSON_CreateObject();

	json_set(choice, "paths", json_from_strv(&chooser->paths));
	json_set_bool(choice, "listed", listed);
	if (chooser->names_nodes || listed)
		json_set(choice, "wanted", json_from_strv(&chooser->wanted));
	return choice;
}

cJSON *choice_of_options(const cJSON *options, const cJSON *pytorch, struct strv *warnings, struct err *e)
{
	SCOPED(chooser) struct chooser chooser = { .dir = json_str(options, "dir"),
						   .files_dir = folder_of_files(options) };
	const char *preset = json_str(options, "preset");
	bool listed = json_get(options, "from_file") || json_get(options, "rerun_failed");

	JSON_EACH(path, json_get(options, "paths"))
		if (want_existing(&chooser, path->valuestring, e) < 0)
			return NULL;
	if (want_from_file(&chooser, json_str(options, "from_file"), e) < 0 ||
	    want_failed(&chooser, options, warnings, e) < 0)
		return NULL;
	/* With nodes of the user's own choosing, a preset only sets the mode. */
	if (preset && !chooser.wanted.count && want_preset(&chooser, preset, pytorch, e) < 0)
		return NULL;
	STRV_EACH(path, &chooser.paths) {
		if (str_equal(preset, "inductor-wrapped") && nodeid_is_under(path, "test/inductor")) {
			err_format(
				e, ERR_INPUT,
				"%s is a native Inductor test, and cannot run wrapped: submit it without that preset",
				path);
			return NULL;
		}
	}
	cJSON *choice = finish(&chooser, listed);

	json_set_str(choice, "regex", json_str(options, "regex"));
	return choice;
}

cJSON *choice_of_nodes(const struct strv *nodeids, const char *dir)
{
	SCOPED(chooser) struct chooser chooser = { .dir = dir, .files_dir = dir };

	STRV_EACH(nodeid, nodeids)
		want(&chooser, nodeid);
	cJSON *choice = finish(&chooser, true);

	STRV_EACH(nodeid, nodeids)
		if (!strstr(nodeid, "::"))
			json_push_str(json_array_at(choice, "file_nodes"), nodeid);
	return choice;
}

int choice_exclude(cJSON *choice, const cJSON *params, const char *dir, const struct strv *env, struct err *e)
{
	const char *disabled = json_str(params, "disabled_tests");
	cJSON *rules = json_array_at(choice, "exclusions");
	SCOPED(buf) struct buf text = { 0 };

	if (exclusions_read(params, dir, rules, e) < 0 ||
	    (disabled && textfile_read(disabled, MAX_JSON_FILE_BYTES, &text, e) < 0))
		return -1;
	return disabled ? exclusions_parse_disabled(buf_str(&text), disabled, env, rules, e) : 0;
}
