#include "daemon/intake/audit.h"

#include "common/fs.h"
#include "common/index.h"
#include "daemon/framework/framework.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/intake/choice.h"
#include "daemon/intake/skiplist.h"
#include "daemon/store/journal.h"

enum { USUAL_REPEAT = 5, DEEPEST_FOLDER = 20 };

static bool is_same_file(const char *a, const char *b)
{
	SCOPED(str) char *real_a = a ? realpath(a, NULL) : NULL;
	SCOPED(str) char *real_b = b ? realpath(b, NULL) : NULL;

	return real_a && str_equal(real_a, real_b);
}

void audit_adapt_options(struct run_spec *spec)
{
	if (!run_spec_has(spec, OPT_repeat))
		run_spec_set_number(spec, OPT_repeat, USUAL_REPEAT);
	if (spec->repeat == 1 && !run_spec_has(spec, OPT_retries))
		run_spec_set_number(spec, OPT_retries, 0);
	/* Crashes and hangs in a row are to be expected here. The GPU is still checked after each. */
	if (!run_spec_has(spec, OPT_max_adjacent_aborts))
		run_spec_set_number(spec, OPT_max_adjacent_aborts, 0);
	if (!run_spec_has(spec, OPT_max_adjacent_timeouts))
		run_spec_set_number(spec, OPT_max_adjacent_timeouts, 0);
	if (!run_spec_has(spec, OPT_stop_pattern))
		run_spec_add_entry(spec, OPT_stop_pattern, "", ORIGIN_DAEMON);
	/* A script may pass the same options as to its ordinary run, which excludes the list. */
	for (size_t i = spec->exclude_file.count; i-- > 0;)
		if (is_same_file(spec->exclude_file.items[i], spec->list))
			run_spec_remove_entry(spec, OPT_exclude_file, i);
	if (is_same_file(spec->disabled_tests, spec->list))
		run_spec_remove(spec, OPT_disabled_tests);
}

static bool is_gone(struct project project, const struct skip_pattern *pattern)
{
	SCOPED(str) char *path = skip_pattern_path(pattern);

	return path && framework_of(project.spec)->ids_name_files &&
	       !fs_exists(FORMATTED("%s/%s", project.build->dir, path)) && !pytorch_makes_file(project.build, path);
}

/* Intel spells files from the folder in which its runner starts, so one that we do not find may still exist. */
static bool is_outside(struct project project, const struct skip_pattern *pattern)
{
	SCOPED(str) char *path = skip_pattern_path(pattern);

	return framework_of(project.spec)->ids_name_files && path &&
	       (str_starts_any(path, "../|/") || (pattern->syntax == SKIP_BY_KEYWORDS && is_gone(project, pattern)));
}

static int read_list(struct submission *submission, struct err *e)
{
	struct audited_list *audited = &submission->audited;
	struct project project = submission_project(submission);
	SCOPED(skiplist) struct skiplist list = { 0 };

	if (skiplist_read(&list, submission->spec.list, e) < 0 || skiplist_locate(&list, submission->build.dir, e) < 0)
		return -1;
	STRV_EACH(warning, &list.warnings)
		json_push_str(submission->warnings, warning);
	audited->path = xstrdup(submission->spec.list);
	audited->sha256 = xstrdup(sha256_of(buf_str(&list.bytes), list.bytes.len).hex);
	audited->arch = xstrdup(submission->placement.arch);
	audited->leaves_out_gpus = submission->spec.cpu && (submission->placement.hide_gpus ||
							    torch_is_gpu_build(build_torch(&submission->build)));
	STRV_EACH(assignment, &submission->build.env)
		if (str_starts(assignment, "PYTORCH_TEST_WITH_"))
			strv_push(&audited->variables, assignment);
	struct skip_platform platform = { .arch = audited->arch, .env = &audited->variables };

	ARRAY_EACH(entry, list.entries, list.count) {
		struct audited_entry *kept = ARRAY_PUSH(audited->entries.items, audited->entries.count);

		*kept = (struct audited_entry){ .text = xstrdup(entry->text),
						.reason = xstrdup(entry->reason),
						.line = entry->line,
						.pattern = { .syntax = entry->pattern.syntax,
							     .text = xstrdup(entry->pattern.text),
							     .scope = xstrdup(entry->pattern.scope) },
						.applies = skiplist_applies(&list, entry, platform),
						.is_outside = is_outside(project, &entry->pattern) };
		kept->is_gone = !kept->is_outside && is_gone(project, &entry->pattern);
		strv_extend(&kept->platforms, entry->platforms.items);
	}
	return 0;
}

/* Finds the files and folders that hold the list's tests. Returns false if only the whole project does. */
static bool find_listed_paths(const struct submission *submission, struct strv *paths)
{
	SCOPED(string_index) struct string_index seen = { 0 };

	ARRAY_EACH(entry, submission->audited.entries.items, submission->audited.entries.count) {
		if (!entry->applies || entry->is_gone || entry->is_outside)
			continue;
		SCOPED(str) char *path = skip_pattern_path(&entry->pattern);

		/* pytest refuses to start if it is given a file that no plugin collects. */
		if (!path || !(str_ends(path, ".py") || fs_is_dir(FORMATTED("%s/%s", submission->build.dir, path))))
			return false;
		if (!(*string_index_at(&seen, path))++)
			strv_push(paths, path);
	}
	return true;
}

/* Whether the arguments after -- may hide tests in a way that discovery does not report. */
static bool arguments_hide_tests(const struct submission *submission)
{
	const struct run_spec *spec = &submission->spec;
	const char *filters = run_spec_is_native(spec)
				      ? "--gtest_filter|-R|-E|-L|-I|--tests-|--exclude-|--label-|--rerun-failed"
				      : "--ignore|--lf|--last-failed|--pyargs";

	STRV_EACH(word, &spec->pytest_args)
		if (str_starts_any(word, filters) || strstr(word, ".py::") || str_ends(word, ".py") ||
		    (!run_spec_is_native(spec) && *word && fs_is_dir(FORMATTED("%s/%s", submission->build.dir, word))))
			return true;
	return run_spec_is_native(spec) && env_get(&submission->build.env, "GTEST_FILTER");
}

static bool is_under_any(const char *id, const struct strv *chosen)
{
	STRV_EACH(wanted, chosen)
		if (nodeid_is_under(id, wanted))
			return true;
	return false;
}

/*
 * Finds the files outside `chosen` that are named like files of tests, and passes over the folders that pytest does.
 * A folder that is too deep, as in a circle of links, counts as such a file and ends the search, which returns false.
 */
static bool find_test_files(const char *dir, const char *folder, const struct strv *chosen, int depth,
			    struct strv *files)
{
	SCOPED(strv) struct strv names = { 0 };

	fs_list(FORMATTED("%s/%s", dir, folder), &names);
	if (depth && strv_contains(&names, "pyvenv.cfg"))
		return true;
	STRV_EACH(name, &names) {
		SCOPED(str) char *path = str_equal(folder, ".") ? xstrdup(name) : xasprintf("%s/%s", folder, name);

		if (*name == '.' || is_choice("build|dist|node_modules|venv", name) || is_under_any(path, chosen))
			continue;
		bool is_folder = fs_is_dir(FORMATTED("%s/%s", dir, path));

		if (is_folder ? depth == DEEPEST_FOLDER
			      : str_ends(name, ".py") && (str_starts(name, "test") || str_ends(name, "_test.py")))
			strv_push(files, path);
		if (is_folder && (depth == DEEPEST_FOLDER || !find_test_files(dir, path, chosen, depth + 1, files)))
			return false;
	}
	return true;
}

static bool has_other_test_files(const char *dir, const struct strv *chosen)
{
	SCOPED(strv) struct strv files = { 0 };

	find_test_files(dir, ".", chosen, 0, &files);
	return files.count > 0;
}

/* Settings such as `testpaths` narrow an audit as PATHs do, but that shows only once discovery has opened its files. */
static void note_test_files(struct submission *submission)
{
	SCOPED(strv) struct strv files = { 0 };

	find_test_files(submission->build.dir, ".", &(struct strv){ 0 }, 0, &files);
	/* pytest never opens a helper such as testing.py, and we keep it from opening PyTorch's run_test.py. */
	STRV_EACH(file, &files)
		if ((str_starts(basename(file), "test_") || str_ends(file, "_test.py")) &&
		    !str_equal(file, submission->runner.own_file))
			strv_push(&submission->audited.test_files, file);
}

/* `chosen` has the tests, files and folders that the user has narrowed the audit to, if any. */
static void mark_covered(struct submission *submission, const struct strv *chosen)
{
	const struct run_spec *spec = &submission->spec;

	if (spec->regex || spec->shard || (!spec->covers_list && arguments_hide_tests(submission)))
		return;
	bool covers_all = spec->covers_list || !chosen->count ||
			  (!run_spec_is_native(spec) && !has_other_test_files(submission->build.dir, chosen) &&
			   !submission->choice.wanted.count);

	ARRAY_EACH(entry, submission->audited.entries.items, submission->audited.entries.count) {
		SCOPED(str) char *path = skip_pattern_path(&entry->pattern);

		entry->is_covered = covers_all || is_under_any(entry->pattern.syntax == SKIP_BY_ID ? entry->pattern.text
												   : str_or(path, "."),
							       chosen);
	}
}

int audit_choose_tests(struct submission *submission, struct err *e)
{
	struct choice *choice = &submission->choice;
	SCOPED(run_spec) struct run_spec spec = run_spec_copy(&submission->spec);
	SCOPED(strv) struct strv listed = { 0 };

	if (read_list(submission, e) < 0)
		return -1;
	bool is_narrowed = spec.paths.count || spec.preset || spec.from_file || spec.rerun_failed;
	bool follows_list = !is_narrowed && !run_spec_is_native(&spec) && find_listed_paths(submission, &listed);

	if (follows_list)
		run_spec_set(&spec, OPT_paths, json_from_strv(&listed));
	if (choice_of_options(choice, &submission->plan, (struct project){ .spec = &spec, .build = &submission->build },
			      &submission->runner, submission->warnings, e) < 0)
		return -1;
	if (follows_list && !listed.count) {
		submission->plan.collect.nothing_to_collect = true;
		strv_drop(&submission->plan.guesses);
	}
	if (!is_narrowed && !follows_list && !run_spec_is_native(&spec) && !spec.covers_list)
		note_test_files(submission);
	mark_covered(submission, !is_narrowed           ? &(struct strv){ 0 }
				 : choice->wanted.count ? &choice->wanted
							: &choice->paths);
	return 0;
}

void audit_exclude_hazards(const struct run_spec *spec, struct store *reader, const char *arch,
			   struct exclusions *rules)
{
	SCOPED(json) cJSON *hazards = spec->include_hazards ? NULL : store_hazards(reader, arch);

	JSON_EACH(hazard, hazards)
		exclusions_add(rules, &(struct exclusion){ .nodeid = json_str(hazard, "nodeid"),
							   .reason = "it has broken a GPU or taken a host down before; "
								     "--include-hazards runs it" });
}
