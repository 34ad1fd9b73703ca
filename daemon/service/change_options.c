/* `set` changes the options of a live run. It first scans the GPUs and reads lists of exclusions. */
#include "common/fs.h"
#include "daemon/device/gpus.h"
#include "daemon/engine/run_commands.h"
#include "daemon/experiment/experiment.h"
#include "daemon/intake/audit.h"
#include "daemon/intake/exclusions.h"
#include "daemon/intake/placement.h"
#include "daemon/loop/background.h"
#include "daemon/service/service.h"
#include "proto/commands.h"
#include "proto/conditions.h"

struct change {
	struct caller caller;
	struct scope scope;
	const cJSON *params;
	struct run_spec given;         /* The options that are given. */
	struct run_spec before, after; /* The run's options, before and after the change. */
	struct strv env;
	char *arch;
	struct exclusions rules; /* Those that it adds; or if it takes some back, all that still hold. */
	cJSON *gpus;
	bool failed;
	struct err error;
};

/* The option that a --no-OPTION takes back, or OPT_NONE. Such a param is true, or lists the entries to remove. */
static enum option_id undone_option(const cJSON *param)
{
	const struct option *option = command_find_option(command_find("set"), param->string);

	return option ? option->undoes : OPT_NONE;
}

static char *absolute_test(const char *dir, const char *given)
{
	SCOPED(str) char *copy = xstrdup(given);

	return path_absolute(dir, text_trim_pasted(copy));
}

/* An excluded test may be spelled in any way that means the same, and a --timeout-for rule by its pattern alone. */
static bool names_entry(const struct run_spec *spec, enum option_id id, const char *named, const char *entry)
{
	if (id == OPT_exclude) {
		SCOPED(str) char *left = absolute_test(spec->dir, named);
		SCOPED(str) char *right = absolute_test(spec->dir, entry);

		return str_equal(left, right);
	}
	return str_equal(named, entry) ||
	       (id == OPT_timeout_for && str_starts(entry, named) && strrchr(entry, '=') == entry + strlen(named));
}

/* The index of the first entry of the option that `named` stands for, or -1. */
static long find_entry(const struct run_spec *spec, enum option_id id, const char *named)
{
	const struct strv *entries = run_spec_entries(spec, id);

	for (size_t i = 0; i < entries->count; i++)
		if (names_entry(spec, id, named, entries->items[i]))
			return (long)i;
	return -1;
}

/* Refuses params that name an entry which the run lacks, or that both set an option and take it back. */
static int undo_check(const struct run_spec *spec, const cJSON *params, struct err *e)
{
	JSON_EACH(param, params) {
		const struct option *option = &RUN_OPTIONS[undone_option(param)];

		if (!option->id)
			continue;
		/* For a repeatable option the two together replace entries. */
		if (!option->many && cJSON_IsTrue(param) && option_value(params, option->id))
			return err_input(e, "give --%s or --no-%s, not both", option->name, option->name);
		JSON_EACH(named, param)
			if (find_entry(spec, option->id, named->valuestring) < 0)
				return err_input(
					e,
					"--no-%s: the run has no --%s '%.300s'; name one as 'campaign spec' shows it, "
					"or none to take them all back",
					option->name, option->name, named->valuestring);
	}
	return 0;
}

static void undo_options(struct run_spec *spec, const cJSON *params)
{
	JSON_EACH(param, params) {
		enum option_id id = undone_option(param);

		if (!id)
			continue;
		JSON_EACH(named, param)
			for (long index; (index = find_entry(spec, id, named->valuestring)) >= 0;)
				run_spec_remove_entry(spec, id, (size_t)index);
		if (cJSON_IsTrue(param) || (cJSON_IsArray(param) && !run_spec_entries(spec, id)->count))
			run_spec_remove(spec, id);
	}
}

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
	struct run_view now = run_view(run);
	struct run_spec spec = run_spec_copy(now.spec);

	undo_options(&spec, given->json);
	placement_override(&spec, given);
	if (now.record->placement.kind == DEVICE_CLUSTER)
		run_spec_take(&spec, now.spec, OPT_slurm, now.spec->origin[OPT_slurm]);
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

static int check_change(const struct run *run, const struct change *change, struct err *e)
{
	const cJSON *params = change->params;

	JSON_EACH(param, params)
		if (option_changed_by(param)->id && experiment_check_change(run, option_changed_by(param), e) < 0)
			return -1;
	if (undo_check(&change->before, params, e) < 0 || conditions_check("set", params, change->after.json, e) < 0)
		return -1;
	if (takes_exclusions_back(change) && run_end_of(run) == RUN_END_COMPLETED)
		return err_input(e,
				 "the run has just run its last test: 'campaign rerun %ld TEST' runs an excluded one",
				 run_scope(run).campaign);
	return 0;
}

static int reconfigure(struct run *run, const struct change *change, struct err *e)
{
	struct run_view now = run_view(run);
	SCOPED(run_spec) struct run_spec spec = changed_spec(run, &change->given);
	SCOPED(settings) struct settings settings = { 0 };
	SCOPED(placement) struct placement placement = { 0 };
	enum device_kind kind = now.record->placement.kind;

	if (settings_parse(&settings, (struct project){ .spec = &spec, .build = now.build }, e) < 0 ||
	    (changes_devices(change->given.json) &&
	     placement_resolve(&placement, &spec, &now.build->env, change->gpus, build_torch(now.build), e) < 0))
		return -1;
	if (now.phase >= RUN_FREEZING && placement.kind && placement.kind != kind)
		return err_input(
			e,
			"the run's tests were collected for the %s, and cannot move: cancel it, and use rerun or submit",
			DEVICE_KIND_NAMES[kind]);
	if (placement.kind && placement_check_rules(&placement, &spec, &change->given, e) < 0)
		return -1;
	if (placement.kind)
		placement_widen(&placement, &spec, &run_view(run_root(run)).plan->groups);
	run_reconfigure(run, &spec, placement.kind ? &placement : NULL);
	return 0;
}

static int apply(struct run *run, struct change *change, struct err *e)
{
	const cJSON *params = change->params;
	SCOPED(buf) struct buf names = { 0 };
	SCOPED(mem) struct run **trials = NULL; /* A new priority reorders the live runs, so we list them first. */
	size_t trial_count = 0;

	if (check_change(run, change, e) < 0 || reconfigure(run, change, e) < 0)
		return -1;
	RUN_EACH(trial)
		if (run_view(trial).parent == run)
			*ARRAY_PUSH(trials, trial_count) = trial;
	for (size_t i = 0; i < trial_count; i++)
		reconfigure(trials[i], change, e); /* What the run accepted cannot fail for a trial. */
	JSON_EACH(param, params)
		if (option_changed_by(param)->id)
			buf_printf(&names, " %s", param->string);
	run_log(run, "set:%s", buf_str(&names));
	run_apply_change(run, &(struct run_change){ .before = &change->before,
						    .given = &change->given,
						    .changes_window = changes(params, OPT_window),
						    .changes_timeout = changes(params, OPT_timeout) ||
								       changes(params, OPT_timeout_for),
						    .replaces_exclusions = takes_exclusions_back(change),
						    .rules = &change->rules });
	return 0;
}

static void finish_change(void *context)
{
	SCOPED(mem) struct change *change = context;
	struct err *e = &change->error;
	struct run *run = change->failed ? NULL : find_live_run(change->scope, e);
	/* If another `set` has come first, what we have read may be incomplete, so we begin again. */
	bool is_outdated = run && !cJSON_Compare(run_view(run).spec->json, change->before.json, true);

	if (is_outdated)
		change_options(run, change->scope, change->params, change->caller);
	else
		change->caller.done(change->caller.owner, NULL, run && apply(run, change, e) == 0 ? NULL : e);
	exclusions_drop(&change->rules);
	cJSON_Delete(change->gpus);
	run_spec_drop(&change->given);
	run_spec_drop(&change->before);
	run_spec_drop(&change->after);
	strv_drop(&change->env);
	free(change->arch);
}

/* No option names the hazards that an audit leaves out, so taking an exclusion back must not let them run. */
static bool keep_hazards_out(struct change *change)
{
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &change->error);

	if (reader)
		audit_exclude_hazards(&change->after, reader, change->arch, &change->rules);
	return reader;
}

static void read_exclusions(void *context)
{
	struct change *change = context;
	bool reads_all = takes_exclusions_back(change);

	change->failed = exclusions_read(reads_all ? &change->after : &change->given, change->after.dir,
					 (struct skip_platform){ .arch = change->arch, .env = &change->env },
					 &change->rules, &change->error) < 0;
	if (change->failed && reads_all)
		err_format(&change->error, ERR_INPUT,
			   "the exclusions that stay must be read again: %s; fix that, or remove that "
			   "list too with --no-exclude-file",
			   change->error.msg);
	else if (reads_all && run_spec_is_audit(&change->after))
		change->failed = !keep_hazards_out(change);
}

static void on_scanned(void *context, const cJSON *present)
{
	struct change *change = context;

	change->gpus = json_copy(present);
	offload(read_exclusions, finish_change, change);
}

void change_options(const struct run *run, struct scope scope, const cJSON *params, struct caller caller)
{
	struct change *change = NEW(struct change, .caller = caller, .scope = scope, .params = params,
				    .given = run_spec_of(params), .before = run_spec_copy(run_view(run).spec));

	change->after = changed_spec(run, &change->given);
	change->arch = xstrdup(run_view(run).record->placement.arch);
	strv_extend(&change->env, run_view(run).build->env.items);
	if (changes_devices(params))
		gpus_scan(on_scanned, change);
	else
		on_scanned(change, NULL);
}
