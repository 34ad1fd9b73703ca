#include "daemon/intake/submission.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/secrets.h"
#include "common/text.h"
#include "common/zone.h"
#include "daemon/framework/native/native.h"
#include "daemon/framework/origins.h"
#include "daemon/framework/pytest/nodeid.h"
#include "daemon/intake/choice.h"
#include "daemon/intake/clusters.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/fingerprint.h"
#include "daemon/intake/launch.h"
#include "daemon/intake/placement.h"
#include "daemon/intake/rerun.h"
#include "daemon/intake/settings.h"
#include "daemon/store/journal.h"
#include "daemon/store/runs.h"
#include "daemon/store/series.h"
#include "daemon/triage/switches.h"
#include "proto/commands.h"
#include "proto/conditions.h"

static const char NOT_OPTIONS[] =
	"campaign|cwd|environment|name|collect_only|diagnostic|env|unset|rules|node|json|help|spec|accept_settings";
static const char CHOICES_OF_ONE_RUN[] =
	"paths|regex|from_file|exclude|exclude_file|disabled_tests|rerun_failed|"
	"rerun_include_timeouts|select|signature|nodes|diagnose|every|before_command|keep";
/* Of a run that a colleague handed over, these run nothing that the user has not seen. */
static const char HARMLESS_OPTIONS[] =
	"preset|timeout|timeout_for|collect_timeout|batch_timeout|retries|batch_mode|on_failure|"
	"shard_size|repeat|warm_caches|gpus_per_job";

static void describe_value(struct buf *out, const char *name, const struct strv *env)
{
	SCOPED(strv) struct strv secrets = { 0 };

	secrets_of(env, &secrets);
	SCOPED(str) char *value = secrets_masked(&secrets, env_get(env, name));

	if (value)
		buf_printf(out, "'%.120s'", secret_name(name) ? SECRET_MASK : value);
	else
		buf_puts(out, "unset");
}

/* People expect a rerun to have their shell's variables, and it has the earlier run's. */
static void warn_of_shell_differences(struct submission *submission)
{
	SCOPED(strv) struct strv names = { 0 };
	const struct strv *sides[] = { &submission->caller_env, &submission->env };

	for (size_t side = 0; side < ARRAY_LEN(sides); side++)
		STRV_EACH(assignment, sides[side])
			strv_push_owned(&names, env_name(assignment));
	strv_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		SCOPED(buf) struct buf text = { 0 };

		if ((i && str_equal(name, names.items[i - 1])) ||
		    str_equal(env_get(sides[0], name), env_get(sides[1], name)) ||
		    environment_is_chosen(submission->params, name) ||
		    !(environment_matters(name) || environment_is_chosen(submission->options, name)))
			continue;
		describe_value(&text, name, sides[0]);
		buf_puts(&text, " in this shell, but the rerun keeps it ");
		describe_value(&text, name, sides[1]);
		json_push_format(submission->warnings, "%s is %s; --env or --unset changes that", name, text.data);
	}
}

/* A secret then comes from the user's own environment. */
static cJSON *variables_without_secrets(const cJSON *options)
{
	cJSON *variables = cJSON_CreateObject();

	json_set(variables, "unset", json_copy(json_get(options, "unset")));
	JSON_EACH(assignment, json_get(options, "env"))
		if (!strstr(assignment->valuestring, SECRET_MASK))
			json_push_str(json_array_at(variables, "env"), assignment->valuestring);
	return variables;
}

static int inherit_from_colleague(struct submission *submission, const cJSON *theirs, struct err *e)
{
	bool accepts = json_bool(submission->params, "accept_settings");
	SCOPED(json) cJSON *variables = variables_without_secrets(theirs);

	strv_extend(&submission->env, submission->caller_env.items);
	JSON_EACH(option, theirs) {
		SCOPED(str) char *value = json_text(option);
		bool is_variable = is_choice("env|unset", option->string);
		bool runs =
			is_variable ||
			is_choice("gtest|ctest|expand_gtest|pytest_args|smoke_command|recover_command", option->string);

		if (runs && option_has_masked_secret(option)) {
			json_push_format(submission->warnings,
					 "the imported run had %s %s, which is left out: give it again with its secret",
					 option->string, value);
			continue;
		}
		if (is_choice(HARMLESS_OPTIONS, option->string) || (runs && accepts && !is_variable))
			json_set(submission->options, option->string, json_copy(option));
		if (runs)
			json_push_format(submission->warnings, "the imported run had %s %s, which %s", option->string,
					 value,
					 accepts ? "this run has too" : "is left out: --accept-settings takes it");
	}
	return accepts ? environment_apply_choices(&submission->env, variables, submission->options, e) : 0;
}

static int inherit(struct submission *submission, struct store *reader, struct err *e)
{
	SCOPED(json) cJSON *base = store_run(reader, submission->base);
	SCOPED(str) char *path =
		artifact_path(submission->home, submission->base.campaign, submission->base.run, "environment");

	if (json_bool(json_get(base, "options"), "handed_over"))
		return inherit_from_colleague(submission, json_get(base, "options"), e);
	JSON_EACH(option, json_get(base, "options"))
		if (!is_choice(CHOICES_OF_ONE_RUN, option->string))
			json_set(submission->options, option->string, json_copy(option));
	if (str_equal(json_str(base, "kind"), "import")) {
		json_remove(submission->options, "files");
		json_remove(submission->options, "revision");
		json_remove(submission->options, "program");
		strv_extend(&submission->env, submission->caller_env.items);
		return 0;
	}
	if (environment_load(path, &submission->env, e) < 0)
		return -1;
	if (json_get(submission->params, "environment") && !run_kind_has_trials(submission->kind))
		warn_of_shell_differences(submission);
	return 0;
}

static int check_framework(const cJSON *options, struct err *e)
{
	if (json_get(options, "gtest") && json_bool(options, "ctest"))
		return err_input(
			e,
			"a campaign has --gtest or --ctest, not both; --expand-gtest finds the cases of ctest's programs");
	return options_are_native(options) && json_get(options, "preset")
		       ? err_input(e, "a --preset is of pytest files, and does not go with --gtest or --ctest")
		       : 0;
}

static int resolve_project(struct submission *submission, struct err *e)
{
	cJSON *options = submission->options;
	const char *cwd = str_or(json_str(submission->params, "cwd"), "/");
	const char *dir = str_or(json_str(options, "dir"), json_str(submission->params, "cwd"));
	const char *python = json_str(options, "python") ? json_str(options, "python") : "python3";

	if (!dir)
		return err_input(e, "the request needs a dir, or a cwd");
	SCOPED(str) char *real_dir = realpath(dir, NULL);

	if (!real_dir || !fs_is_dir(real_dir))
		return err_input(e, "--dir: %s is not a folder%s%s", dir, real_dir ? "" : ": ",
				 real_dir ? "" : strerror(errno));
	json_set_str(options, "dir", real_dir);
	if (check_framework(options, e) < 0)
		return -1;
	if (options_are_native(options)) {
		json_remove(options, "python");
		return 0;
	}
	SCOPED(str) char *found = *python ? path_find_program(python, env_get(&submission->env, "PATH"), cwd) : NULL;

	if (!found)
		return err_input(e, "there is no interpreter '%s'%s: choose one that has pytest with --python PATH",
				 python, strchr(python, '/') ? "" : " on your PATH");
	json_set_str(options, "python", found);
	return 0;
}

static int check_helpers(const struct submission *submission, struct err *e)
{
	const char *log_file = json_str(submission->options, "log_file"),
		   *slurm = json_str(submission->options, "slurm");
	SCOPED(str) char *log_folder = log_file ? path_absolute(log_file, "..") : NULL;
	SCOPED(str) char *srun = slurm ? path_find_program("srun", env_get(&submission->env, "PATH"), "/") : NULL;
	SCOPED(strv) struct strv words = { 0 };

	if (log_file && (fs_is_dir(log_file) || access(fs_exists(log_file) ? log_file : log_folder, W_OK) < 0))
		return err_input(e, "--log-file: cannot write %s: %s", log_file,
				 strerror(fs_is_dir(log_file) ? EISDIR : errno));
	if (slurm && !srun)
		return err_input(e, "--slurm needs srun on your PATH: submit from a login node");
	if (!strv_split_words(&words, slurm) || (words.count && *words.items[0] != '-'))
		return err_input(e, "--slurm: '%s' is not a list of srun options, such as '-p mi300 --time 4:00:00'",
				 slurm);
	return 0;
}

static void force_one_process(struct submission *submission)
{
	static const char *const dropped[] = { "shard_size", "repeat", "jobs", "stop_on_failure", "progress_issue" };
	cJSON *options = submission->options;

	for (size_t i = 0; i < ARRAY_LEN(dropped); i++)
		json_remove(options, dropped[i]);
	if (is_choice("shard|test", batch_mode_of(options)))
		json_set_str(options, "batch_mode", "file");
	json_set_int(options, "retries", 0);
	if (submission->kind == KIND_BISECT && (json_get(options, "num_gpus") || json_get(options, "gpu_ids")))
		json_set_int(options, "num_gpus", json_int(options, "gpus_per_job", 1));
}

/* A campaign, and a series, keep the way that they ran, so that their runs can be compared. */
static void choose_batch_mode(struct submission *submission, struct store *reader)
{
	const char *series = json_str(submission->options, "series");
	SCOPED(json) cJSON *nights = series && !submission->base.campaign ? store_nights(reader, series) : NULL;
	const cJSON *last_night = nights ? cJSON_GetArrayItem(nights, cJSON_GetArraySize(nights) - 1) : NULL;
	struct scope earlier = last_night ? (struct scope){ json_int(last_night, "id", 0), 1 } : submission->base;
	SCOPED(json) cJSON *run = earlier.campaign ? store_run(reader, earlier) : NULL;
	const cJSON *options = json_get(run, "options");
	bool has_run = run && (!str_equal(json_str(run, "kind"), "import") || json_bool(options, "handed_over"));

	json_set_str(submission->options, "batch_mode", has_run ? batch_mode_of(options) : "runner");
}

static int choose_again(struct submission *submission, struct store *reader, struct err *e)
{
	return rerun_choose(&(struct rerun){ .params = submission->params,
					     .campaign = submission->base.campaign,
					     .home = submission->home,
					     .dir = json_str(submission->options, "dir"),
					     .nodeids = &submission->nodeids,
					     .warnings = submission->warnings,
					     .failure_rate = &submission->failure_rate },
			    reader, e);
}

static int take_up_plan(struct submission *submission, struct store *reader, struct err *e)
{
	SCOPED(json) cJSON *row = store_run(reader, (struct scope){ submission->planned, 1 });
	SCOPED(str) char *path = artifact_path(submission->home, submission->planned, 1, "environment");

	json_merge(submission->options, json_get(row, "options"));
	return environment_load(path, &submission->env, e) < 0 || resolve_project(submission, e) < 0
		       ? -1
		       : check_helpers(submission, e);
}

/* Now, rather than in the night. */
static int check_diagnosis(const struct submission *submission, struct err *e)
{
	SCOPED(json) cJSON *changes = cJSON_CreateArray();
	const cJSON *params = submission->params;

	return json_bool(params, "diagnose") ? switches_read(params, submission->home, changes, e) : 0;
}

/* The run's options must have been put together by now, since inherited ones decide what a new one does. */
static int check_conditions(const struct submission *submission, struct store *reader, struct err *e)
{
	const char *command = !submission->base.campaign              ? "submit"
			      : run_kind_has_trials(submission->kind) ? "diagnose"
								      : "rerun";
	SCOPED(json) cJSON *base = submission->base.campaign ? store_run(reader, submission->base) : NULL;
	SCOPED(json) cJSON *in_force = json_copy(submission->options);

	json_merge(in_force, submission->params);
	json_set_bool(in_force, "handed_over", json_bool(json_get(base, "options"), "handed_over"));
	return conditions_check(command, submission->params, in_force, e);
}

int submission_begin(struct submission *submission, struct store *reader, struct err *e)
{
	bool is_rerun = submission->base.campaign;

	submission->options = cJSON_CreateObject();
	submission->warnings = cJSON_CreateArray();
	if (submission->planned)
		return take_up_plan(submission, reader, e);
	environment_leave_login(&submission->caller_env);
	if (submission->kind == KIND_BISECT &&
	    bisection_choose(submission->params, &submission->base, reader, &submission->nodeids, e) < 0)
		return -1;
	if (is_rerun ? inherit(submission, reader, e) < 0 : choice_translate(submission->params, e) < 0)
		return -1;
	if (!is_rerun)
		strv_extend(&submission->env, submission->caller_env.items);
	placement_override(submission->options, submission->params);
	JSON_EACH(param, submission->params)
		if (!is_choice(NOT_OPTIONS, param->string))
			json_set(submission->options, param->string, json_copy(param));
	if (!json_get(submission->options, "batch_mode"))
		choose_batch_mode(submission, reader);
	if (check_conditions(submission, reader, e) < 0)
		return -1;
	if (run_kind_has_trials(submission->kind))
		force_one_process(submission);
	if (!json_get(submission->options, "timezone")) {
		SCOPED(str) char *zone = zone_of_user(env_get(&submission->caller_env, "TZ"));
		/* A zone that nobody asked for, and that no window needs, is no reason to refuse. */
		bool usable = json_get(submission->options, "window") || json_get(submission->options, "every") ||
			      zone_check(zone, e) == 0;

		json_set_str(submission->options, "timezone", usable ? zone : "UTC");
	}
	if (environment_apply_choices(&submission->env, submission->params, submission->options, e) < 0 ||
	    resolve_project(submission, e) < 0 || check_helpers(submission, e) < 0)
		return -1;
	if (submission->kind == KIND_DIAGNOSIS)
		return clusters_choose(submission, reader, e);
	if (check_diagnosis(submission, e) < 0)
		return -1;
	return is_rerun && !submission->nodeids.count ? choose_again(submission, reader, e) : 0;
}

const char *submission_probe(const struct submission *submission, const char *identity_path, struct strv *argv)
{
	SCOPED(json) cJSON *request = cJSON_CreateObject();

	json_set_str(request, "dir", json_str(submission->options, "dir"));
	json_set_str(request, "preset", submission->base.campaign ? NULL : json_str(submission->options, "preset"));
	json_set_str(request, "identity", identity_path);
	json_array_at(request, "paths");
	if (json_first(json_get(submission->options, "paths")))
		json_push_str(json_get(request, "paths"),
			      json_first(json_get(submission->options, "paths"))->valuestring);
	return framework_of(submission->options)->probe(submission->options, request, argv);
}

/* A rerun starts pytest as the earlier run did, so that it finds the same nodes under the same configuration. */
static void collect_as_before(cJSON *project, const cJSON *origins, const struct strv *nodeids, const char *dir)
{
	SCOPED(strv) struct strv files = { 0 };

	if (!dir)
		return;
	STRV_EACH(nodeid, nodeids) {
		SCOPED(str) char *file = nodeid_file(nodeid);

		if (!files.count || (!str_equal(file, files.items[files.count - 1]) && !strv_contains(&files, file)))
			strv_push(&files, file);
	}
	SCOPED(json) cJSON *request = origins_request_again(origins, &files, dir);

	json_merge(project, request);
}

static void warn_of_files(struct submission *submission)
{
	SCOPED(strv) struct strv paths = { 0 };

	json_to_strv(json_get(submission->choice, "paths"), &paths);
	framework_of(submission->options)
		->warn(submission->project, &paths, submission->placement.vendor, submission->warnings);
}

/* What discovery and the first spares need is small, and stays in memory with the run. */
static void add_paths(cJSON *project, const cJSON *choice)
{
	const cJSON *paths = json_get(choice, "paths");
	SCOPED(json) cJSON *guesses = cJSON_CreateArray();

	json_set(project, "paths", json_copy(paths));
	json_set_bool(project, "nothing_to_collect", !json_first(paths) && json_get(choice, "wanted"));
	JSON_EACH(path, paths)
		if (str_ends(path->valuestring, ".py") && cJSON_GetArraySize(guesses) < 64)
			json_push_str(guesses, path->valuestring);
	json_remove(project, "guesses");
	if (json_first(paths) && str_ends(json_first(paths)->valuestring, ".py"))
		json_set(project, "guesses", json_steal(&guesses));
}

static void add_plan(struct submission *submission)
{
	add_paths(submission->project, submission->choice);
	json_set_num(submission->project, "failure_rate", submission->failure_rate);
	if (submission->kind == KIND_BISECT)
		json_set_str(submission->project, "victim", submission->nodeids.items[submission->nodeids.count - 1]);
	if (run_kind_has_trials(submission->kind))
		json_set_int(submission->project, "base", submission->base.run);
}

cJSON *submission_narrow(cJSON *project, const cJSON *origins, const struct strv *nodeids, const cJSON *options)
{
	const char *dir = folder_of_files(options);
	cJSON *choice = choice_of_nodes(nodeids, dir);

	json_remove(project, "only");
	add_paths(project, choice);
	collect_as_before(project, origins, nodeids, dir);
	return choice;
}

static void warn_of_hazards(struct submission *submission, struct store *reader)
{
	SCOPED(json) cJSON *hazards = store_hazards(reader, submission->placement.arch);
	const cJSON *paths = json_get(submission->choice, "paths");
	int told = 0;

	JSON_EACH(hazard, hazards) {
		bool may_be_chosen = !json_first(paths);

		JSON_EACH(path, paths)
			may_be_chosen |= str_equal(path->valuestring, ".") ||
					 str_starts(json_str(hazard, "nodeid"), path->valuestring);
		if (may_be_chosen && told++ < 10)
			json_push_format(
				submission->warnings,
				"%s has %s before; if it is in this campaign it runs last, alone (--exclude leaves it out)",
				json_str(hazard, "nodeid"),
				str_equal(json_str(hazard, "cause"), "host_lost") ? "taken a host down"
										  : "broken a GPU");
	}
}

static int check_interpreter(const struct submission *submission, struct err *e)
{
	const cJSON *fingerprint = json_get(submission->project, "fingerprint");
	const char *python = json_str(submission->options, "python"),
		   *version = json_str(json_get(fingerprint, "pytest"), "version");

	if (json_str(submission->project, "problem"))
		return err_input(e, "%s", json_str(submission->project, "problem"));
	if (python && !version)
		return err_input(e,
				 "%s has no pytest: install it there, or choose another interpreter with --python PATH",
				 python);
	if (python && strverscmp(version, "7") < 0)
		return err_input(
			e,
			"%s has pytest %s, and 7 or later is needed: upgrade it, or choose another with --python PATH",
			python, version);
	if (!submission->gpus && !json_bool(submission->options, "cpu") && !json_get(submission->options, "slurm"))
		return err_system(e, "the GPU driver does not answer: see 'campaign doctor', or pass --cpu");
	return 0;
}

int submission_complete(struct submission *submission, struct store *reader, struct err *e)
{
	const cJSON *options = submission->options,
		    *torch = json_get(json_get(submission->project, "fingerprint"), "torch");
	const char *dir = json_str(options, "dir");
	SCOPED(strv) struct strv warnings = { 0 };

	if (check_interpreter(submission, e) < 0)
		return -1;
	submission->choice =
		submission->base.campaign
			? choice_of_nodes(&submission->nodeids, folder_of_files(options))
			: choice_of_options(options, json_get(submission->project, "pytorch"), &warnings, e);
	STRV_EACH(warning, &warnings)
		json_push_str(submission->warnings, warning);
	if (!submission->choice ||
	    placement_resolve(&submission->placement, options, &submission->env, submission->gpus, torch, e) < 0)
		return -1;
	const cJSON *injections = json_set(
		submission->project, "injections",
		environment_injections(&submission->env, options, submission->project, submission->placement.vendor));

	strv_extend(&submission->injected_env, submission->env.items);
	environment_inject(&submission->injected_env, injections);
	if (choice_exclude(submission->choice, options, dir, &submission->injected_env, e) < 0)
		return -1;
	SCOPED(json) cJSON *origins = store_document(reader, submission->base, "origins");

	add_plan(submission);
	if (submission->base.campaign)
		collect_as_before(submission->project, origins, &submission->nodeids, folder_of_files(options));
	warn_of_files(submission);
	submission->fingerprint = fingerprint_make(submission->project, &submission->injected_env, options, injections,
						   &submission->placement);
	/* What passes under a change is not flaky. */
	submission->code = submission->diagnosis_state
				   ? NULL
				   : fingerprint_code(submission->fingerprint, submission->project, options);
	submission->setting = placement_setting(&submission->placement, &submission->injected_env);
	if (!submission->base.campaign)
		warn_of_hazards(submission, reader);
	return submission->diagnosis_state ? clusters_add_changes(submission, reader, e) : 0;
}

void submission_drop(struct submission *submission)
{
	cJSON *values[] = { submission->options, submission->warnings,    submission->project,        submission->gpus,
			    submission->choice,  submission->fingerprint, submission->diagnosis_state };

	for (size_t i = 0; i < ARRAY_LEN(values); i++)
		cJSON_Delete(values[i]);
	placement_drop(&submission->placement);
	strv_drop(&submission->caller_env);
	strv_drop(&submission->env);
	strv_drop(&submission->nodeids);
	strv_drop(&submission->injected_env);
	free(submission->setting);
	free(submission->code);
}
