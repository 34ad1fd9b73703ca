#include "daemon/intake/submission.h"

#include <unistd.h>

#include "common/fs.h"
#include "daemon/framework/pytest/pytorch.h"
#include "daemon/intake/audit.h"
#include "daemon/intake/choice.h"
#include "daemon/intake/clusters.h"
#include "daemon/intake/durations_file.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/intake/launch.h"
#include "daemon/intake/placement.h"
#include "daemon/intake/presets.h"
#include "daemon/intake/rerun.h"
#include "daemon/intake/runner_groups.h"
#include "daemon/model/shard.h"
#include "daemon/store/journal.h"

enum { MOST_HAZARD_WARNINGS = 10 };

static int check_framework(const struct run_spec *spec, struct err *e)
{
	if (run_spec_has(spec, OPT_gtest) && spec->ctest)
		return err_input(
			e,
			"a campaign has --gtest or --ctest, not both; --expand-gtest finds the cases of ctest's programs");
	if (run_spec_is_native(spec) && spec->preset)
		return err_input(e, "a --preset names pytest files, and does not go with --gtest or --ctest");
	return 0;
}

/* Finds the build's folder and interpreter. The options get their full paths too, so that a rerun has the same ones. */
static int locate_build(struct submission *submission, struct err *e)
{
	struct run_spec *spec = &submission->spec;
	struct build *build = &submission->build;
	const char *cwd = json_str(submission->params, "cwd"), *dir = str_or(spec->dir, cwd);
	const char *python = spec->python ? spec->python : "python3";

	if (!dir)
		return err_input(e, "the request needs a dir, or a cwd");
	build->dir = realpath(dir, NULL);
	if (!build->dir)
		return err_input(e, "--dir: %s is not a folder: %s", dir, strerror(errno));
	if (!fs_is_dir(build->dir))
		return err_input(e, "--dir: %s is not a folder", dir);
	run_spec_set_text(spec, OPT_dir, build->dir);
	if (check_framework(spec, e) < 0)
		return -1;
	if (run_spec_is_native(spec)) {
		run_spec_remove(spec, OPT_python);
		return 0;
	}
	if (*python)
		build->python = path_find_program(python, env_get(&submission->env, "PATH"), str_or(cwd, "/"));
	if (!build->python)
		return err_input(e, "there is no interpreter '%s'%s: choose one that has pytest with --python PATH",
				 python, strchr(python, '/') ? "" : " on your PATH");
	run_spec_set_text(spec, OPT_python, build->python);
	return 0;
}

static int check_log_file(const char *path, struct err *e)
{
	SCOPED(str) char *folder = path_absolute(path, "..");

	if (!fs_is_dir(path) && access(fs_exists(path) ? path : folder, W_OK) == 0)
		return 0;
	return err_input(e, "--log-file: cannot write %s: %s", path, strerror(fs_is_dir(path) ? EISDIR : errno));
}

static int check_slurm(const char *arguments, const struct strv *env, struct err *e)
{
	SCOPED(str) char *srun = path_find_program("srun", env_get(env, "PATH"), "/");
	SCOPED(strv) struct strv words = { 0 };

	if (!srun)
		return err_input(e, "--slurm needs srun on your PATH: submit from a login node");
	if (!strv_split_words(&words, arguments) || (words.count && *words.items[0] != '-'))
		return err_input(e, "--slurm: '%s' is not a list of srun options, such as '-p mi300 --time 4:00:00'",
				 arguments);
	return 0;
}

/* A mistake in --vary or --switches is reported now, and not when the run ends in the night. */
static int check_switches(const struct submission *submission, struct err *e)
{
	SCOPED(trial_changes) struct trial_changes changes = { 0 };

	return switches_read(&submission->given, submission->home, &changes, e);
}

/* They are printed here, off the loop, since a large suite has megabytes of them. */
static int read_durations(struct submission *submission, struct err *e)
{
	if (durations_read(submission->spec.durations, &submission->env, &submission->durations, e) < 0)
		return err_input(e, "--durations: %s", e->msg);
	SCOPED(json) cJSON *encoded = durations_encode(&submission->durations);
	SCOPED(str) char *text = json_text(encoded);

	submission->encoded_durations = cJSON_CreateRaw(text);
	if (durations_are_empty(&submission->durations))
		json_push_format(submission->warnings, "--durations: %s has the time of no test",
				 submission->spec.durations);
	return 0;
}

/* A planned campaign was checked when it was submitted, and has kept its options and environment since. */
static int load_planned(struct submission *submission, struct store *reader, struct err *e)
{
	SCOPED(str) char *path = artifact_path(submission->home, submission->planned, 1, "environment");

	submission->spec = store_spec(reader, (struct scope){ .campaign = submission->planned, .run = 1 });
	return environment_load(path, &submission->env, e);
}

int submission_begin(struct submission *submission, struct store *reader, struct err *e)
{
	const struct run_spec *spec = &submission->spec;

	submission->warnings = cJSON_CreateArray();
	submission->given = run_spec_of(submission->params);
	JSON_EACH(key, json_get(submission->params, "from_spec")) {
		enum option_id id = option_of_key(key->valuestring)->id;

		if (run_spec_has(&submission->given, id))
			submission->given.origin[id] = ORIGIN_FILE;
	}
	if (submission->kind == KIND_BISECT && bisection_choose(submission, reader, e) < 0)
		return -1;
	int status = submission->planned ? load_planned(submission, reader, e) : compose_spec(submission, reader, e);

	if (status < 0 || shard_parse(spec->shard, &(struct shard){ 0 }, e) < 0 || locate_build(submission, e) < 0 ||
	    (spec->log_file && check_log_file(spec->log_file, e) < 0) ||
	    (spec->slurm && check_slurm(spec->slurm, &submission->env, e) < 0) ||
	    (spec->durations && read_durations(submission, e) < 0) ||
	    (submission->given.diagnose && check_switches(submission, e) < 0))
		return -1;
	if (submission->kind == KIND_DIAGNOSIS)
		return clusters_choose(submission, reader, e);
	return submission->base.campaign && !submission->nodeids.count ? rerun_choose(submission, reader, e) : 0;
}

const char *submission_probe(const struct submission *submission, const char *identity_path, struct strv *argv)
{
	const struct run_spec *spec = &submission->spec;
	SCOPED(json) cJSON *request = cJSON_CreateObject();
	cJSON *paths = json_array_at(request, "paths");

	json_set_str(request, "dir", submission->build.dir);
	json_set_bool(request, "needs_runner", presets_need_runner(spec));
	json_set_bool(request, "lists_inductor", !submission->base.campaign && has_preset(spec, PRESET_INDUCTOR));
	json_set_str(request, "identity", identity_path);
	if (spec->paths.count)
		json_push_str(paths, spec->paths.items[0]);
	return framework_of(spec)->probe(submission_project(submission), request, argv);
}

/* Warns of tests that have broken a GPU or a host. We do not know the run's tests yet, so this goes by its paths. */
static void warn_of_hazards(struct submission *submission, struct store *reader)
{
	SCOPED(json) cJSON *hazards = store_hazards(reader, submission->placement.arch);
	const struct strv *paths = &submission->choice.paths;
	int warned = 0;

	JSON_EACH(hazard, hazards) {
		bool may_be_chosen = !paths->count;

		STRV_EACH(path, paths)
			may_be_chosen |= str_equal(path, ".") || str_starts(json_str(hazard, "nodeid"), path);
		if (may_be_chosen && warned++ < MOST_HAZARD_WARNINGS)
			json_push_format(
				submission->warnings,
				"%s has %s before; if it is in this campaign it runs last, alone (--exclude leaves it out)",
				json_str(hazard, "nodeid"),
				str_equal(json_str(hazard, "cause"), "host_lost") ? "taken a host down"
										  : "broken a GPU");
	}
}

static int check_build(const struct build *build, struct err *e)
{
	const char *version = json_str(json_get(build->probe.fingerprint, "pytest"), "version");

	if (build->probe.problem)
		return err_input(e, "%s", build->probe.problem);
	if (build->python && !version)
		return err_input(e,
				 "%s has no pytest: install it there, or choose another interpreter with --python PATH",
				 build->python);
	if (build->python && strverscmp(version, "7") < 0)
		return err_input(
			e,
			"%s has pytest %s, and 7 or later is needed: upgrade it, or choose another with --python PATH",
			build->python, version);
	return 0;
}

int submission_place(struct submission *submission, struct err *e)
{
	const struct run_spec *spec = &submission->spec;
	struct build *build = &submission->build;
	struct placement *placement = &submission->placement;

	if (check_build(build, e) < 0)
		return -1;
	if (!submission->gpus && !spec->cpu && !spec->slurm)
		return err_system(e, "the GPU driver does not answer: see 'campaign doctor', or pass --cpu");
	if (presets_check(submission_project(submission), e) < 0 ||
	    placement_resolve(placement, spec, &submission->env, submission->gpus, build_torch(build), e) < 0 ||
	    placement_check_rules(placement, spec, &submission->given, e) < 0)
		return -1;
	strv_extend(&build->env, submission->env.items);
	environment_choose_injections(build, spec, placement->vendor);
	environment_inject(build);
	return 0;
}

const char *submission_ask_runner(const struct submission *submission, int gpus_in_view, struct strv *argv)
{
	const struct placement *placement = &submission->placement;
	struct runner_question question = { .gpus = distributed_gpus(&submission->spec, placement),
					    .gpus_in_view = gpus_in_view,
					    .arch = placement->kind == DEVICE_GPU ? placement->arch : NULL };

	if (!submission->base.campaign)
		presets_add_selections(&submission->spec, &question);
	const char *input = runner_plan_ask(submission_project(submission), &question, argv);

	free(question.selections.items);
	return input;
}

/*
 * Without the plan, files would lack their set-up and their GPUs, and their tests would fail or skip for that. Only a
 * user who has asked for plain pytest's way can do without it.
 */
static int accept_runner_plan(struct submission *submission, struct err *e)
{
	const struct run_spec *spec = &submission->spec;
	const char *problem = submission->runner.problem;
	struct pytorch_checkout *checkout = submission->build.probe.pytorch;

	if (problem && (spec->preset || spec->batch_mode != BATCH_MODE_SESSION))
		return err_input(e, "cannot ask %s how its tests are run: %s; fix that, or choose another --python%s",
				 checkout->runner, problem,
				 spec->preset ? "" : ", or give --batch-mode session to run them as plain pytest does");
	if (problem)
		json_push_format(submission->warnings,
				 "cannot ask %s how its tests are run, so no file gets its special set-up: %s",
				 checkout->runner, problem);
	else if (checkout)
		runner_plan_keep(&submission->runner, checkout);
	return 0;
}

static int choose_tests(struct submission *submission, struct store *reader, struct err *e)
{
	struct project project = submission_project(submission);

	if (submission->spec.list)
		return audit_choose_tests(submission, e);
	if (!submission->base.campaign)
		return choice_of_options(&submission->choice, &submission->plan, project, &submission->runner,
					 submission->warnings, e);
	SCOPED(origins) struct origins *earlier = store_origins(reader, submission->base);

	if (submission->kind == KIND_CULPRIT) {
		strv_drop(&submission->nodeids);
		submission->nodeids = (struct strv){ 0 };
		ARRAY_EACH(test, submission->culprit_state.tests.items, submission->culprit_state.tests.count)
			strv_push(&submission->nodeids, test->nodeid);
	}
	choice_of_nodes(&submission->choice, &submission->plan, project, &submission->nodeids, earlier);
	if (submission->kind == KIND_BISECT && submission->nodeids.items)
		submission->plan.victim = xstrdup(submission->nodeids.items[submission->nodeids.count - 1]);
	if (run_kind_has_trials(submission->kind))
		submission->plan.base = submission->base.run;
	return 0;
}

int submission_complete(struct submission *submission, struct store *reader, struct err *e)
{
	const struct run_spec *spec = &submission->spec;
	struct build *build = &submission->build;
	struct placement *placement = &submission->placement;

	if (accept_runner_plan(submission, e) < 0 || choose_tests(submission, reader, e) < 0)
		return -1;
	/* pytest takes run_test.py for a test file by its name, and its handlers for tests. */
	if (submission->runner.own_file &&
	    collect_request_covers(&submission->plan.collect, submission->runner.own_file))
		strv_push(&submission->plan.collect.skip, submission->runner.own_file);
	runner_groups_make(&submission->plan, &submission->runner, spec, placement);
	/* A later run names its tests, and their ids have the backend. */
	if (!submission->base.campaign &&
	    runner_groups_check_backend(&submission->plan, &submission->runner, spec, e) < 0)
		return -1;
	placement_widen(placement, spec, &submission->plan.groups);
	if (exclusions_read(spec, build->dir, (struct skip_platform){ .arch = placement->arch, .env = &build->env },
			    &submission->choice.exclusions, e) < 0)
		return -1;
	pytorch_warn(build, &submission->choice.paths, placement->vendor, submission->warnings);
	submission->fingerprint = fingerprint_make(&build->probe, submission_project(submission), placement);
	submission->setting = placement_setting(placement, spec, &build->env);
	if (!submission->base.campaign && run_spec_is_audit(spec))
		audit_exclude_hazards(spec, reader, placement->arch, &submission->choice.exclusions);
	else if (!submission->base.campaign)
		warn_of_hazards(submission, reader);
	/* A diagnosis gets no `code`, since a test that passes under one of its changes is not flaky. */
	if (submission->kind == KIND_DIAGNOSIS)
		return clusters_add_changes(submission, reader, e);
	/* Nor does a search for culprits, whose trials have other code than was probed here. */
	if (submission->kind != KIND_CULPRIT)
		submission->code = fingerprint_code(submission->fingerprint, &build->probe, spec);
	return 0;
}

void submission_drop(struct submission *submission)
{
	strv_drop(&submission->caller_env);
	run_spec_drop(&submission->given);
	run_spec_drop(&submission->spec);
	strv_drop(&submission->env);
	strv_drop(&submission->nodeids);
	cJSON_Delete(submission->warnings);
	diagnosis_state_drop(&submission->diagnosis_state);
	culprit_state_drop(&submission->culprit_state);
	durations_drop(&submission->durations);
	cJSON_Delete(submission->encoded_durations);
	build_drop(&submission->build);
	cJSON_Delete(submission->gpus);
	runner_plan_drop(&submission->runner);
	run_plan_drop(&submission->plan);
	choice_drop(&submission->choice);
	audited_list_drop(&submission->audited);
	placement_drop(&submission->placement);
	cJSON_Delete(submission->fingerprint);
	free(submission->setting);
	free(submission->code);
}
