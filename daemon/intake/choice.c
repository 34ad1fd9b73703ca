#include "daemon/intake/choice.h"

#include "common/fs.h"
#include "daemon/framework/native/native.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/import/import.h"
#include "daemon/intake/idlist.h"

enum { MOST_GUESSES = 64 };

static const char WRAPPED_FILES[] =
	"test/test_modules.py test/test_ops.py test/test_ops_gradients.py test/test_torch.py";
static const char TRITON_FILES[] =
	"test/inductor/test_torchinductor.py test/inductor/test_flex_attention.py "
	"test/inductor/test_max_autotune.py test/inductor/test_aot_inductor.py "
	"test/inductor/test_flex_decoding.py test/inductor/test_torchinductor_codegen_dynamic_shapes.py "
	"test/inductor/test_torchinductor_opinfo.py";

/* `flag` is run_tests.py's own for the preset. */
static int translate_preset(struct run_spec *given, enum option_id flag, const char *preset, struct err *e)
{
	const char *earlier = option_text(given->json, OPT_preset);

	if (!cJSON_IsTrue(option_value(given->json, flag)))
		return 0;
	if (earlier && !str_equal(earlier, preset))
		return err_input(e, "a campaign has one preset, not both %s and %s: submit one for each", earlier,
				 preset);
	run_spec_set_text(given, OPT_preset, preset);
	given->origin[OPT_preset] = given->origin[flag];
	return 0;
}

static int translate_csv(struct run_spec *given, const char *path, const char *cwd, struct err *e)
{
	SCOPED(str) char *from_cwd = path_absolute(str_or(cwd, "/"), path);
	SCOPED(str) char *from_dir = path_absolute(str_or(given->dir, "/"), path);

	if (given->from_file)
		return err_input(e, "%s is a second list of tests: give one", path);
	run_spec_set_text(given, OPT_from_file, !fs_exists(from_cwd) && fs_exists(from_dir) ? from_dir : from_cwd);
	given->origin[OPT_from_file] = given->origin[OPT_paths];
	return 0;
}

/* --gtest also takes PROGRAM::CASE. If any word is such an id, all become paths, and --gtest keeps their programs. */
static void translate_gtest_cases(struct run_spec *given, struct strv *paths)
{
	SCOPED(strv) struct strv programs = { 0 };
	bool names_cases = false;

	STRV_EACH(word, &given->gtest) {
		const char *separator = strstr(word, "::");

		strv_push_owned(&programs, separator ? xstrndup(word, (size_t)(separator - word)) : xstrdup(word));
		names_cases |= separator != NULL;
	}
	if (!names_cases)
		return;
	strv_extend(paths, given->gtest.items);
	run_spec_set(given, OPT_gtest, json_from_strv(&programs));
}

int choice_translate(struct run_spec *given, const char *cwd, struct err *e)
{
	SCOPED(strv) struct strv paths = { 0 };
	enum option_origin origin = run_spec_has(given, OPT_paths) ? given->origin[OPT_paths] : ORIGIN_COMMAND_LINE;

	if (translate_preset(given, OPT_include_inductor_all_tests, "inductor", e) < 0 ||
	    translate_preset(given, OPT_include_inductor_wrapped_tests, "inductor-wrapped", e) < 0 ||
	    translate_preset(given, OPT_include_triton_nightly_inductor_tests, "triton-nightly", e) < 0)
		return -1;
	STRV_EACH(path, &given->paths) {
		const char *extension = strrchr(path, '.');

		if (!extension || strcasecmp(extension, ".csv") != 0 || strstr(path, "::"))
			strv_push(&paths, path);
		else if (translate_csv(given, path, cwd, e) < 0)
			return -1;
	}
	STRV_EACH(name, &given->input_files)
		strv_push_owned(&paths, xasprintf("%s%s%s", *name == '/' || str_starts(name, "test/") ? "" : "test/",
						  name, strchr(name, '.') ? "" : ".py"));
	translate_gtest_cases(given, &paths);
	if (given->all_tests && !paths.count && !given->preset && !given->from_file)
		strv_push(&paths, "test/inductor/test_torchinductor.py");
	run_spec_remove(given, OPT_paths);
	STRV_EACH(path, &paths)
		run_spec_add_entry(given, OPT_paths, path, origin);
	return 0;
}

struct chooser {
	struct choice *choice;
	const char *dir;
	const char *files_dir; /* The same, or NULL if the framework's ids name no files. */
	bool names_nodes;      /* Something smaller than a file is wanted. */
	char *last_file;       /* A list has many tests of one file in a row, so this saves looking for it again. */
};

static struct chooser chooser_of(struct choice *choice, struct project project)
{
	const char *dir = project.build->dir;

	return (struct chooser){ .choice = choice,
				 .dir = dir,
				 .files_dir = framework_of(project.spec)->ids_name_files ? dir : NULL };
}

static void chooser_drop(struct chooser *chooser)
{
	free(chooser->last_file);
}

/* Without a `dir`, any file is taken to exist. */
static bool exists_in(const char *dir, const char *file)
{
	SCOPED(str) char *path = dir ? xasprintf("%s/%s", dir, file) : NULL;

	return !path || fs_exists(path);
}

static void want(struct chooser *chooser, const char *nodeid)
{
	SCOPED(str) char *file = nodeid_file(nodeid);

	strv_push(&chooser->choice->wanted, nodeid);
	chooser->names_nodes |= !str_equal(file, nodeid);
	if (str_equal(file, chooser->last_file))
		return;
	str_assign(&chooser->last_file, file);
	/* A conftest has a result of its own only if it was broken. It then stands for the tests of its folder. */
	if (str_equal(file, "conftest.py") || str_ends(file, "/conftest.py")) {
		char *slash = strrchr(file, '/');

		*(slash ? slash : file) = '\0';
		strv_push(&chooser->choice->wanted, str_or(file, "."));
	}
	if (!strv_contains(&chooser->choice->paths, str_or(file, ".")) && exists_in(chooser->files_dir, file))
		strv_push(&chooser->choice->paths, str_or(file, "."));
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
		return err_input(e, "%s names no test to run", source);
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
	chooser->choice->listed = true;
	return 0;
}

static int want_from_file(struct chooser *chooser, const char *path, struct err *e)
{
	SCOPED(json) cJSON *entries = cJSON_CreateArray();

	return idlist_read(path, entries, e) < 0 ? -1 : want_listed(chooser, entries, path, e);
}

/* Wants the tests that failed in the log of --rerun-failed. */
static int want_failed(struct chooser *chooser, struct project project, cJSON *warnings, struct err *e)
{
	const char *path = project.spec->rerun_failed;
	SCOPED(json) cJSON *entries = cJSON_CreateArray();
	SCOPED(json) cJSON *programs = native_programs_of(project);
	SCOPED(imported) struct imported imported = { 0 };
	SCOPED(strv) struct strv import_problems = { 0 };

	/* GoogleTest's reports and logs do not name their program. */
	if (cJSON_GetArraySize(programs) == 1)
		imported.program = json_first(programs)->string;
	if (import_path(&imported, path, e) < 0)
		return -1;
	import_conclude(&imported);
	import_warnings(&imported, &import_problems);
	STRV_EACH(problem, &import_problems)
		json_push_str(warnings, problem);
	ARRAY_EACH(node, imported.nodes, imported.node_count)
		if (node->verdict.is_verdict && outcome_is_failure(node->verdict.outcome) &&
		    (node->verdict.outcome != OUTCOME_TIMEDOUT || project.spec->rerun_include_timeouts))
			json_set_str(json_push_object(entries), "node", node->nodeid);
	return want_listed(chooser, entries, path, e);
}

static int want_preset(struct chooser *chooser, struct project project, struct err *e)
{
	const struct pytorch_checkout *checkout = project.build->probe.pytorch;
	enum preset preset = (enum preset)__builtin_ctz(project.spec->preset);
	SCOPED(strv) struct strv files = { 0 };

	if (preset != PRESET_INDUCTOR)
		strv_split(&files, preset == PRESET_INDUCTOR_WRAPPED ? WRAPPED_FILES : TRITON_FILES, " ");
	else if (checkout && checkout->list_error)
		return err_input(e, "--preset inductor: cannot read TESTS from %s/tools/testing/discover_tests.py: %s",
				 chooser->dir, checkout->list_error);
	else if (checkout)
		strv_extend(&files, checkout->inductor.items);
	/* A file that an older or newer checkout lacks is no reason to refuse the rest. */
	STRV_EACH(file, &files)
		if (exists_in(chooser->files_dir, file))
			want(chooser, file);
	if (!chooser->choice->paths.count)
		return err_input(e, "--preset %s: %s has none of its files; point --dir at a PyTorch checkout",
				 option_text(project.spec->json, OPT_preset), chooser->dir);
	return 0;
}

/* Has discovery collect the choice's paths. If they begin with files, those are likely to run first. */
static void plan_collection(struct run_plan *plan, const struct choice *choice)
{
	strv_extend(&plan->collect.paths, choice->paths.items);
	plan->collect.nothing_to_collect = !choice->paths.count && choice->wanted.count;
	STRV_EACH(path, &choice->paths)
		if (str_ends(choice->paths.items[0], ".py") && str_ends(path, ".py") &&
		    plan->guesses.count < MOST_GUESSES)
			strv_push(&plan->guesses, path);
}

int choice_of_options(struct choice *choice, struct run_plan *plan, struct project project, cJSON *warnings,
		      struct err *e)
{
	const struct run_spec *spec = project.spec;
	SCOPED(chooser) struct chooser chooser = chooser_of(choice, project);

	STRV_EACH(path, &spec->paths)
		if (want_existing(&chooser, path, e) < 0)
			return -1;
	if ((spec->from_file && want_from_file(&chooser, spec->from_file, e) < 0) ||
	    (spec->rerun_failed && want_failed(&chooser, project, warnings, e) < 0))
		return -1;
	/* With tests of the user's own choosing, a preset only sets the variables. */
	if (spec->preset && !choice->wanted.count && want_preset(&chooser, project, e) < 0)
		return -1;
	STRV_EACH(path, &choice->paths)
		if (spec->preset == CHOICE_BIT(PRESET_INDUCTOR_WRAPPED) && nodeid_is_under(path, "test/inductor"))
			return err_input(
				e,
				"%s is a native Inductor test, and cannot run wrapped: submit it without that preset",
				path);
	if (!chooser.names_nodes && !choice->listed)
		strv_drop(&choice->wanted);
	choice->regex = xstrdup(spec->regex);
	plan_collection(plan, choice);
	if (!plan->guesses.count && !choice->wanted.count)
		strv_extend(&plan->guesses, project.build->probe.first_files.items);
	return 0;
}

/*
 * Gives pytest the arguments that the earlier run did, so that it finds the same tests under the same configuration,
 * but has it open only the files that are needed. If the earlier run did not see one of those, nothing is changed.
 */
static void collect_as_before(struct collect_request *request, const struct origins *earlier,
			      const struct strv *nodeids, const char *dir)
{
	SCOPED(strv) struct strv files = { 0 };
	bool needs_every_file = earlier->selective || earlier->collected.together;

	STRV_EACH(nodeid, nodeids) {
		SCOPED(str) char *file = nodeid_file(nodeid);

		if (!files.count || (!str_equal(file, files.items[files.count - 1]) && !strv_contains(&files, file)))
			strv_push(&files, file);
	}
	STRV_EACH(file, &files) {
		const struct suite_origin *suite = origins_suite(earlier, file);

		if (!suite->path && str_ends(file, ".py") && !str_ends(file, "conftest.py") && exists_in(dir, file))
			return;
		/* The id of a conftest, or of a test that a hook renamed, gives a `file` that is no suite. */
		needs_every_file |= !suite->path || suite->whole || suite->marks;
	}
	strv_drop(&request->paths);
	STRV_EACH(path, &earlier->collected.paths)
		if (exists_in(dir, path))
			strv_push(&request->paths, path);
	request->nothing_to_collect = earlier->collected.paths.count && !request->paths.count;
	strv_extend(&request->conftests, earlier->collected.conftests.items);
	strv_extend(&request->only, needs_every_file ? earlier->collected.only.items : files.items);
}

void choice_of_nodes(struct choice *choice, struct run_plan *plan, struct project project, const struct strv *nodeids,
		     const struct origins *earlier)
{
	SCOPED(chooser) struct chooser chooser = chooser_of(choice, project);

	choice->listed = true;
	STRV_EACH(nodeid, nodeids) {
		want(&chooser, nodeid);
		if (!strstr(nodeid, "::"))
			strv_push(&choice->file_nodes, nodeid);
	}
	plan_collection(plan, choice);
	if (chooser.files_dir && earlier && earlier->is_discovered)
		collect_as_before(&plan->collect, earlier, nodeids, chooser.dir);
}
