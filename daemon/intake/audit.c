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

static int read_list(struct submission *submission, struct err *e)
{
	struct audited_list *audited = &submission->audited;
	SCOPED(skiplist) struct skiplist list = { 0 };

	if (skiplist_read(&list, submission->spec.list, e) < 0 || skiplist_locate(&list, submission->build.dir, e) < 0)
		return -1;
	STRV_EACH(warning, &list.warnings)
		json_push_str(submission->warnings, warning);
	audited->path = xstrdup(submission->spec.list);
	audited->sha256 = xstrdup(sha256_of(buf_str(&list.bytes), list.bytes.len).hex);
	audited->arch = xstrdup(submission->placement.arch);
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
						.is_gone = is_gone(submission_project(submission), &entry->pattern) };
		strv_extend(&kept->platforms, entry->platforms.items);
	}
	return 0;
}

/* Finds the files and folders that hold the list's tests. Returns false if only the whole project does. */
static bool find_listed_paths(const struct submission *submission, struct strv *paths)
{
	SCOPED(string_index) struct string_index seen = { 0 };

	ARRAY_EACH(entry, submission->audited.entries.items, submission->audited.entries.count) {
		if (!entry->applies || entry->is_gone)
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

/* Whether a folder has a file outside `chosen` that is named like one of tests. It passes over what pytest does. */
static bool has_other_test_files(const char *dir, const char *folder, const struct strv *chosen, int depth)
{
	SCOPED(strv) struct strv names = { 0 };

	fs_list(FORMATTED("%s/%s", dir, folder), &names);
	if (depth && strv_contains(&names, "pyvenv.cfg"))
		return false;
	STRV_EACH(name, &names) {
		SCOPED(str) char *path = str_equal(folder, ".") ? xstrdup(name) : xasprintf("%s/%s", folder, name);

		if (*name == '.' || is_choice("build|dist|node_modules|venv", name) || is_under_any(path, chosen))
			continue;
		if (str_ends(name, ".py") && (str_starts(name, "test") || str_ends(name, "_test.py")))
			return true;
		if (fs_is_dir(FORMATTED("%s/%s", dir, path)) &&
		    (depth == DEEPEST_FOLDER || has_other_test_files(dir, path, chosen, depth + 1)))
			return true;
	}
	return false;
}

/* `chosen` has the tests, files and folders that the user has narrowed the audit to, if any. */
static void mark_covered(struct submission *submission, const struct strv *chosen)
{
	const struct run_spec *spec = &submission->spec;

	if (spec->regex || spec->shard || (!spec->covers_list && arguments_hide_tests(submission)))
		return;
	bool covers_all = spec->covers_list || !chosen->count ||
			  (!run_spec_is_native(spec) && !has_other_test_files(submission->build.dir, ".", chosen, 0) &&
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
