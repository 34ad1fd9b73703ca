#include "daemon/intake/choice.h"

#include "common/fs.h"
#include "daemon/framework/native/native.h"
#include "daemon/framework/pytest/handlers.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/import/import.h"
#include "daemon/intake/idlist.h"
#include "daemon/intake/presets.h"

enum { MOST_GUESSES = 64 };

/* `flag` is run_tests.py's own for the preset. */
static void translate_preset(struct run_spec *given, enum option_id flag, enum preset preset, const char *name)
{
	const char *earlier = option_text(given->json, OPT_preset);

	if (!cJSON_IsTrue(option_value(given->json, flag)) || has_preset(given, preset))
		return;
	run_spec_set_text(given, OPT_preset, earlier ? FORMATTED("%s,%s", earlier, name) : name);
	given->origin[OPT_preset] = given->origin[flag];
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

	translate_preset(given, OPT_include_inductor_all_tests, PRESET_INDUCTOR, "inductor");
	translate_preset(given, OPT_include_inductor_wrapped_tests, PRESET_INDUCTOR_WRAPPED, "inductor-wrapped");
	translate_preset(given, OPT_include_triton_nightly_inductor_tests, PRESET_TRITON_NIGHTLY, "triton-nightly");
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
	struct project project;
	const char *dir;
	bool ids_name_files;
	bool names_nodes; /* Something smaller than a file is wanted. */
	char *last_file;  /* A list has many tests of one file in a row, so this saves looking for it again. */

	/* Only a new campaign has these. */
	const struct runner_plan *runner;
	struct strv preset_files;
};

static struct chooser chooser_of(struct choice *choice, struct project project)
{
	return (struct chooser){ .choice = choice,
				 .project = project,
				 .dir = project.build->dir,
				 .ids_name_files = framework_of(project.spec)->ids_name_files };
}

static void chooser_drop(struct chooser *chooser)
{
	free(chooser->last_file);
	strv_drop(&chooser->preset_files);
}

static bool exists(const struct chooser *chooser, const char *path)
{
	SCOPED(str) char *whole = xasprintf("%s/%s", chooser->dir, path);

	return fs_exists(whole) || pytorch_makes_file(chooser->project.build, path);
}

/* If the framework's ids name no files, any is taken to exist. */
static bool may_have_tests(const struct chooser *chooser, const char *file)
{
	return !chooser->ids_name_files || exists(chooser, file);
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
	if (!strv_contains(&chooser->choice->paths, str_or(file, ".")) && may_have_tests(chooser, file))
		strv_push(&chooser->choice->paths, str_or(file, "."));
}

/* A file that PyTorch's runner only runs copies of stands for those, and so do its tests. */
static void want_or_copies(struct chooser *chooser, const char *nodeid)
{
	SCOPED(str) char *file = nodeid_file(nodeid);
	bool has_copies = false;

	ARRAY_EACH(entry, chooser->runner->entries.items, chooser->runner->entries.count) {
		SCOPED(str) char *source = handler_source_of(entry);

		if (source && str_equal(file, source)) {
			want(chooser, FORMATTED("%s%s", entry->file, nodeid + strlen(file)));
			has_copies = true;
		}
	}
	if (!has_copies)
		want(chooser, nodeid);
}

static int want_preset_under(struct chooser *chooser, const char *folder, struct err *e)
{
	const char *presets = option_text(chooser->project.spec->json, OPT_preset);
	bool has_any = false;

	STRV_EACH(file, &chooser->preset_files) {
		if (nodeid_is_under(file, folder)) {
			want(chooser, file);
			has_any = true;
		}
	}
	if (has_any)
		return 0;
	if (chooser->preset_files.count)
		return err_input(e,
				 "--preset %s: %s has none of its files; name another folder, or leave the preset out",
				 presets, folder);
	return err_input(e, "--preset %s: %s has none of its files; point --dir at a PyTorch checkout", presets,
			 chooser->dir);
}

static int want_existing(struct chooser *chooser, const char *given, struct err *e)
{
	SCOPED(str) char *copy = xstrdup(given);

	if (!exists(chooser, given))
		given = text_trim_pasted(copy);
	SCOPED(str) char *nodeid = nodeid_relative(chooser->dir, given, e);
	SCOPED(str) char *file = nodeid ? nodeid_file(nodeid) : NULL;

	if (!nodeid)
		return -1;
	if (!*given || !may_have_tests(chooser, file))
		return err_input(e, "there is no '%s' in %s: paths are relative to --dir", *given ? file : "",
				 chooser->dir);
	/* A folder also holds files that are no part of a stage. */
	if (presets_have_stage(chooser->project.spec) && fs_is_dir(FORMATTED("%s/%s", chooser->dir, nodeid)))
		return want_preset_under(chooser, nodeid, e);
	want_or_copies(chooser, nodeid);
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
		bool is_here = str_equal(file, chooser->last_file) || may_have_tests(chooser, file);

		if (!is_here && may_have_tests(chooser, file_in_test))
			want_or_copies(chooser, in_test);
		else
			want_or_copies(chooser,
				       is_here ? nodeid : str_or(nodeid_from_above(chooser->dir, nodeid), nodeid));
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

/* A file that an older or newer checkout lacks is no reason to refuse the rest. */
static int list_preset_files(struct chooser *chooser, cJSON *warnings, struct err *e)
{
	SCOPED(strv) struct strv files = { 0 };

	if (presets_files(chooser->project, chooser->runner, &files, e) < 0)
		return -1;
	STRV_EACH(file, &files) {
		if (strv_contains(&chooser->preset_files, file))
			continue;
		if (exists(chooser, file))
			strv_push(&chooser->preset_files, file);
		else if (strv_contains(&chooser->runner->selected, file))
			json_push_format(warnings, "run_test.py lists %s, but the checkout has no such file", file);
	}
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

int choice_of_options(struct choice *choice, struct run_plan *plan, struct project project,
		      const struct runner_plan *runner, cJSON *warnings, struct err *e)
{
	const struct run_spec *spec = project.spec;
	SCOPED(chooser) struct chooser chooser = chooser_of(choice, project);

	chooser.runner = runner;
	if (list_preset_files(&chooser, warnings, e) < 0)
		return -1;
	STRV_EACH(path, &spec->paths)
		if (want_existing(&chooser, path, e) < 0)
			return -1;
	if ((spec->from_file && want_from_file(&chooser, spec->from_file, e) < 0) ||
	    (spec->rerun_failed && want_failed(&chooser, project, warnings, e) < 0))
		return -1;
	/* With tests of the user's own choosing, a preset only sets the variables. */
	if (spec->preset && !choice->wanted.count && want_preset_under(&chooser, ".", e) < 0)
		return -1;
	STRV_EACH(path, &choice->paths)
		if (presets_wrapping(spec) == WRAPS_ALL && nodeid_is_under(path, "test/inductor"))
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
			      const struct strv *nodeids, const struct chooser *chooser)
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

		if (!suite->path && str_ends(file, ".py") && !str_ends(file, "conftest.py") && exists(chooser, file))
			return;
		/* The id of a conftest, or of a test that a hook renamed, gives a `file` that is no suite. */
		needs_every_file |= !suite->path || suite->whole || suite->marks;
	}
	strv_drop(&request->paths);
	STRV_EACH(path, &earlier->collected.paths)
		if (exists(chooser, path))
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
	if (chooser.ids_name_files && earlier && earlier->is_discovered)
		collect_as_before(&plan->collect, earlier, nodeids, &chooser);
}
