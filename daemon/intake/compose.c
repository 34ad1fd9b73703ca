/* Puts a new run's options and environment together, from the request and from what the run inherits. */
#include "common/secrets.h"
#include "common/zone.h"
#include "daemon/intake/audit.h"
#include "daemon/intake/choice.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/launch.h"
#include "daemon/intake/placement.h"
#include "daemon/intake/submission.h"
#include "daemon/store/series.h"
#include "proto/conditions.h"
#include "proto/option_secrets.h"

/* The caller frees the text. */
static char *describe_value(const char *name, const struct strv *env)
{
	SCOPED(str) char *value = environment_shown_value(env, name);

	return value ? xasprintf("'%.120s'", value) : xstrdup("unset");
}

/* People expect a rerun to have their shell's variables, but it has the earlier run's. */
static void warn_of_shell_differences(struct submission *submission)
{
	const struct strv *shell = &submission->caller_env, *inherited = &submission->env;
	SCOPED(strv) struct strv names = { 0 };

	STRV_EACH(assignment, shell)
		strv_push_owned(&names, env_name(assignment));
	STRV_EACH(assignment, inherited)
		strv_push_owned(&names, env_name(assignment));
	strv_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if ((i && str_equal(name, names.items[i - 1])) ||
		    str_equal(env_get(shell, name), env_get(inherited, name)) ||
		    environment_is_chosen(&submission->given, name) ||
		    !(environment_matters(name) || environment_is_chosen(&submission->spec, name)))
			continue;
		SCOPED(str) char *here = describe_value(name, shell);
		SCOPED(str) char *kept = describe_value(name, inherited);

		json_push_format(submission->warnings,
				 "%s is %s in this shell, but the rerun keeps it %s; --env or --unset changes that",
				 name, here, kept);
	}
}

/* A variable whose secret was masked in the export is left out, so that it comes from the user's own environment. */
static int accept_variables(struct submission *submission, const struct run_spec *theirs, struct err *e)
{
	SCOPED(run_spec) struct run_spec variables = run_spec_of(NULL);

	run_spec_take(&variables, theirs, OPT_unset, ORIGIN_INHERITED);
	STRV_EACH(assignment, &theirs->env)
		if (!strstr(assignment, SECRET_MASK))
			run_spec_add_entry(&variables, OPT_env, assignment, ORIGIN_INHERITED);
	return environment_apply_choices(&submission->env, &variables, &submission->spec, e);
}

/* Somebody else's export must not run a command on this machine unless the user has accepted that. */
static int inherit_from_export(struct submission *submission, const struct run_spec *theirs, struct err *e)
{
	bool accepts = submission->given.accept_settings;

	strv_extend(&submission->env, submission->caller_env.items);
	JSON_EACH(stored, theirs->json) {
		const struct option *option = option_of_key(stored->string);
		SCOPED(str) char *value = json_text(stored);
		bool runs_code = option->flags & RUNS_CODE;

		if (runs_code && option_has_masked_secret(stored)) {
			json_push_format(submission->warnings,
					 "the imported run had %s %s, which is left out: give it again with its secret",
					 stored->string, value);
			continue;
		}
		if (option->flags & SAFE_TO_IMPORT || (runs_code && accepts && !(option->flags & SETS_VARIABLES)))
			run_spec_take(&submission->spec, theirs, option->id, ORIGIN_INHERITED);
		if (runs_code)
			json_push_format(submission->warnings, "the imported run had %s %s, which %s", stored->string,
					 value,
					 accepts ? "this run has too" : "is left out: add --accept-settings to use it");
	}
	return accepts ? accept_variables(submission, theirs, e) : 0;
}

static bool is_import(struct store *reader, struct scope run)
{
	SCOPED(json) cJSON *row = store_run(reader, run);

	return run_kind_of(row) == KIND_IMPORT;
}

static int inherit(struct submission *submission, const struct run_spec *base, struct store *reader, struct err *e)
{
	SCOPED(str) char *path =
		artifact_path(submission->home, submission->base.campaign, submission->base.run, "environment");

	if (base->handed_over)
		return inherit_from_export(submission, base, e);
	JSON_EACH(stored, base->json) {
		const struct option *option = option_of_key(stored->string);

		if (option->flags & INHERITED)
			run_spec_take(&submission->spec, base, option->id, ORIGIN_INHERITED);
	}
	if (is_import(reader, submission->base)) {
		strv_extend(&submission->env, submission->caller_env.items);
		return 0;
	}
	if (environment_load(path, &submission->env, e) < 0)
		return -1;
	if (json_get(submission->params, "environment") && !run_kind_has_trials(submission->kind))
		warn_of_shell_differences(submission);
	return 0;
}

/* Puts the request's options on top of the inherited ones. Its variables are applied later, with the environment. */
static void take_given(struct run_spec *spec, const struct run_spec *given)
{
	placement_override(spec, given);
	JSON_EACH(param, given->json) {
		const struct option *option = option_of_key(param->string);

		if (!(option->flags & (NOT_STORED | SETS_VARIABLES)))
			run_spec_take(spec, given, option->id, given->origin[option->id]);
	}
}

/* A campaign, and a series, keep the way that they ran, so that their runs can be compared. */
static enum batch_mode usual_batch_mode(const struct submission *submission, struct store *reader)
{
	const char *series = submission->spec.series;
	SCOPED(json) cJSON *nights = series && !submission->base.campaign ? store_nights(reader, series) : NULL;
	const cJSON *last_night = cJSON_GetArrayItem(nights, cJSON_GetArraySize(nights) - 1);
	struct scope run = submission->base;

	if (last_night)
		run = (struct scope){ .campaign = json_int(last_night, "id", 0), .run = 1 };
	if (!run.campaign)
		return BATCH_MODE_RUNNER;
	SCOPED(run_spec) struct run_spec earlier = store_spec(reader, run);

	return is_import(reader, run) && !earlier.handed_over ? BATCH_MODE_RUNNER : earlier.batch_mode;
}

/* Inherited options decide whether a new one does anything, so this comes after they have been put together. */
static int check_conditions(const struct submission *submission, bool is_handed_over, struct err *e)
{
	SCOPED(json) cJSON *in_force = json_copy(submission->spec.json);
	const char *command = run_spec_is_audit(&submission->spec) ? "audit" : "submit";

	if (submission->kind == KIND_CULPRIT)
		command = "culprit";
	else if (submission->base.campaign)
		command = run_kind_has_trials(submission->kind) ? "diagnose" : "rerun";
	json_merge(in_force, submission->given.json);
	option_put(in_force, OPT_handed_over, cJSON_CreateBool(is_handed_over));
	return conditions_check(command, submission->given.json, in_force, e);
}

/* A trial runs its tests once each, in one process that has its device to itself. */
static void adapt_to_trials(struct run_spec *spec)
{
	OPTION_EACH(option, DROPPED_IN_TRIALS)
		run_spec_remove(spec, option->id);
	if (spec->batch_mode == BATCH_MODE_SHARD || spec->batch_mode == BATCH_MODE_TEST)
		run_spec_set_choice(spec, OPT_batch_mode, BATCH_MODE_FILE);
	run_spec_set_number(spec, OPT_retries, 0);
}

/* A broken zone that nobody asked for, and that no window needs, is no reason to refuse the run. */
static void take_users_timezone(struct run_spec *spec, const struct strv *env)
{
	SCOPED(str) char *zone = zone_of_user(env_get(env, "TZ"));
	struct err ignored;
	bool is_needed = run_spec_has(spec, OPT_window) || spec->every;

	run_spec_set_text(spec, OPT_timezone, is_needed || zone_check(zone, &ignored) == 0 ? zone : "UTC");
}

int compose_spec(struct submission *submission, struct store *reader, struct err *e)
{
	struct run_spec *spec = &submission->spec;
	SCOPED(run_spec) struct run_spec base = store_spec(reader, submission->base);

	*spec = run_spec_of(NULL);
	environment_leave_login(&submission->caller_env);
	if (submission->base.campaign) {
		if (inherit(submission, &base, reader, e) < 0)
			return -1;
	} else {
		if (choice_translate(&submission->given, json_str(submission->params, "cwd"), e) < 0)
			return -1;
		strv_extend(&submission->env, submission->caller_env.items);
	}
	take_given(spec, &submission->given);
	if (!run_spec_has(spec, OPT_batch_mode))
		run_spec_set_choice(spec, OPT_batch_mode, usual_batch_mode(submission, reader));
	if (!submission->base.campaign && run_spec_is_audit(spec))
		audit_adapt_options(spec);
	if (check_conditions(submission, base.handed_over, e) < 0)
		return -1;
	if (run_kind_has_trials(submission->kind))
		adapt_to_trials(spec);
	if (!spec->timezone)
		take_users_timezone(spec, &submission->caller_env);
	return environment_apply_choices(&submission->env, &submission->given, spec, e);
}
