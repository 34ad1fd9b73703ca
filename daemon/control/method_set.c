/* set: changes the options of a live run. */
#include "common/clock.h"
#include "common/text.h"
#include "daemon/control/method_steer.h"
#include "daemon/control/methods.h"
#include "daemon/device/gpus.h"
#include "daemon/engine/dispatch.h"
#include "daemon/experiment/experiment.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/placement.h"
#include "daemon/intake/undo.h"
#include "daemon/loop/background.h"
#include "proto/conditions.h"

struct change {
	struct request *request;
	struct run_spec given;         /* The options that the request sets. */
	struct run_spec before, after; /* The run's, as the request found them and as it leaves them. */
	struct strv env;
	struct exclusions rules; /* Those that it adds; or if it takes some back, all that still hold. */
	cJSON *gpus;
	bool failed;
	struct err error;
};

/* The option that a param sets or takes back. For `campaign` and `cwd` it is the empty row. */
static const struct option *option_changed_by(const cJSON *param)
{
	return undone_option(param) ? &RUN_OPTIONS[undone_option(param)] : option_of_key(param->string);
}

static bool changes(const cJSON *params, enum option_id id)
{
	JSON_EACH(param, params)
		if (option_changed_by(param)->id == id)
			return true;
	return false;
}

static bool changes_devices(const cJSON *params)
{
	JSON_EACH(param, params)
		if (option_changed_by(param)->flags & CHOOSES_DEVICES)
			return true;
	return false;
}

static bool takes_exclusions_back(const struct change *change)
{
	JSON_EACH(param, change->given.json) {
		enum option_id id = undone_option(param);

		if ((id == OPT_exclude || id == OPT_exclude_file) && !cJSON_IsFalse(param) &&
		    run_spec_has(&change->before, id))
			return true;
	}
	return false;
}

static struct run_spec changed_spec(const struct run *run, const struct run_spec *given)
{
	struct run_spec spec = run_spec_copy(&run->spec);

	undo_options(&spec, given->json);
	placement_override(&spec, given);
	if (run->record.placement.kind == DEVICE_CLUSTER)
		run_spec_take(&spec, &run->spec, OPT_slurm, run->spec.origin[OPT_slurm]);
	if ((run->parent || run->kind == KIND_BISECT) && changes(given->json, OPT_gpu_ids))
		run_spec_set_number(&spec, OPT_num_gpus, run->settings.gpus_per_job);
	JSON_EACH(param, given->json) {
		const struct option *option = option_of_key(param->string);

		if (option->flags & APPENDS_IN_SET) {
			JSON_EACH(entry, param)
				run_spec_add_entry(&spec, option->id, entry->valuestring, ORIGIN_COMMAND_LINE);
		} else {
			run_spec_take(&spec, given, option->id, ORIGIN_COMMAND_LINE);
		}
	}
	return spec;
}

static void add_exclusions(struct run *run, const struct exclusions *rules)
{
	if (run->work)
		run_say(run, "%ld more nodes are excluded", dispatch_exclude(run, rules));
	if (run->work && !run->record.readmits)
		return;
	ARRAY_EACH(rule, rules->items, rules->count)
		exclusions_add(&run_edit(run)->late_exclusions, rule);
}

/* It takes the rules, and leaves their list empty. */
static void replace_exclusions(struct run *run, struct exclusions *rules)
{
	struct run_record *record = run_edit(run);

	exclusions_drop(&record->late_exclusions);
	record->late_exclusions = *rules;
	*rules = (struct exclusions){ 0 };
	record->readmits = true;
}

static int check_change(const struct run *run, const struct change *change, struct err *e)
{
	const cJSON *params = change->request->params;

	JSON_EACH(param, params)
		if (option_changed_by(param)->id && experiment_check_change(run, option_changed_by(param), e) < 0)
			return -1;
	if (undo_check(&change->before, params, e) < 0 || conditions_check("set", params, change->after.json, e) < 0)
		return -1;
	if (takes_exclusions_back(change) && run_end_of(run) == RUN_END_COMPLETED)
		return err_input(e,
				 "the run has just run its last test: 'campaign rerun %ld NODE' runs an excluded one",
				 run->scope.campaign);
	return 0;
}

static int reconfigure(struct run *run, const struct change *change, struct err *e)
{
	SCOPED(run_spec) struct run_spec spec = changed_spec(run, &change->given);
	SCOPED(settings) struct settings settings = { 0 };
	SCOPED(placement) struct placement placement = { 0 };
	enum device_kind kind = run->record.placement.kind;

	if (settings_parse(&settings, (struct project){ .spec = &spec, .build = &run->build }, e) < 0 ||
	    (changes_devices(change->given.json) &&
	     placement_resolve(&placement, &spec, &run->build.env, change->gpus, build_torch(&run->build), e) < 0))
		return -1;
	if (run->phase >= RUN_FREEZING && placement.kind && placement.kind != kind)
		return err_input(
			e,
			"the run's nodes were collected for the %s, and cannot move: cancel it, and use rerun or submit",
			DEVICE_KIND_NAMES[kind]);
	run_reconfigure(run, &spec, placement.kind ? &placement : NULL);
	return 0;
}

static void record_set(struct run *run, const cJSON *before, const cJSON *params)
{
	struct run_record *record = run_edit(run);

	if (!record->sets) {
		record->submitted = json_copy(before);
		record->sets = cJSON_CreateArray();
	}
	cJSON *set = json_push_object(record->sets), *options = json_set(set, "options", json_copy(params));

	json_set_time(set, "time", wall_now());
	json_remove(options, "campaign");
	json_remove(options, "cwd");
}

static int apply(struct run *run, struct change *change, struct err *e)
{
	const cJSON *params = change->request->params;
	SCOPED(buf) struct buf names = { 0 };
	SCOPED(mem) struct run **trials = NULL; /* a new priority reorders the list */
	size_t trial_count = 0;

	if (check_change(run, change, e) < 0 || reconfigure(run, change, e) < 0)
		return -1;
	record_set(run, change->before.json, params);
	LIST_EACH(trial, live_runs)
		if (trial->parent == run)
			*ARRAY_PUSH(trials, trial_count) = trial;
	for (size_t i = 0; i < trial_count; i++)
		reconfigure(trials[i], change, e); /* what suits the run suits its trials */
	JSON_EACH(param, params)
		if (option_changed_by(param)->id)
			buf_printf(&names, " %s", param->string);
	run_say(run, "set:%s", buf_str(&names));
	if (changes(params, OPT_window))
		run_edit(run)->ignore_window_until = 0;
	if (changes(params, OPT_timeout) || changes(params, OPT_timeout_for))
		dispatch_recall_leases(run);
	/* A worker is told only at its start whether the project's own limit for a test may replace ours. */
	if (run_spec_has(&change->before, OPT_timeout) && !run_spec_has(&run->spec, OPT_timeout))
		run->pool.revision++;
	if (takes_exclusions_back(change))
		replace_exclusions(run, &change->rules);
	else if (change->rules.count)
		add_exclusions(run, &change->rules);
	return 0;
}

static void finish_change(void *context)
{
	SCOPED(mem) struct change *change = context;
	struct run *run = change->failed ? NULL : live_run(change->request);

	if (run && !cJSON_Compare(run->spec.json, change->before.json, true)) {
		handle_set(change->request); /* Another set came first, so what was read may not be all. */
	} else if (change->failed || (run && apply(run, change, &change->error) < 0)) {
		request_fail(change->request, &change->error);
	} else if (run) {
		request_wait(change->request, reply_with_status);
	}
	exclusions_drop(&change->rules);
	cJSON_Delete(change->gpus);
	run_spec_drop(&change->given);
	run_spec_drop(&change->before);
	run_spec_drop(&change->after);
	strv_drop(&change->env);
}

static void read_exclusions(void *context)
{
	struct change *change = context;
	bool reads_all = takes_exclusions_back(change);

	change->failed = exclusions_read(reads_all ? &change->after : &change->given, change->after.dir, &change->env,
					 &change->rules, &change->error) < 0;
	if (change->failed && reads_all)
		err_format(&change->error, ERR_INPUT,
			   "the exclusions that stay must be read again: %s; mend that, or take that "
			   "list back too with --no-exclude-file",
			   change->error.msg);
}

static void on_scanned(void *context, const cJSON *present)
{
	struct change *change = context;

	change->gpus = json_copy(present);
	offload(read_exclusions, finish_change, change);
}

void handle_set(struct request *request)
{
	const struct run *run = live_run(request);

	if (!run)
		return;
	if (cJSON_GetArraySize(request->params) <= 1 + (json_get(request->params, "cwd") != NULL)) {
		request_refuse(request, "set needs an option to change: see 'campaign set --help'");
		return;
	}
	struct change *change = xcalloc(1, sizeof *change);

	*change = (struct change){ .request = request,
				   .given = run_spec_of(request->params),
				   .before = run_spec_copy(&run->spec) };
	change->after = changed_spec(run, &change->given);
	strv_extend(&change->env, run->build.env.items);
	if (changes_devices(request->params))
		gpus_scan(on_scanned, change);
	else
		on_scanned(change, NULL);
}
