#include "daemon/engine/run.h"

#include "common/clock.h"
#include "common/fs.h"
#include "daemon/engine/run_private.h"
#include "daemon/intake/environment.h"
#include "daemon/intake/launch.h"
#include "daemon/intake/placement.h"
#include "daemon/store/events.h"

static const double FIRST_START_COST = 0.5;

static const struct run_traits TRAITS[] = {
	[KIND_TRIAL] = { .is_hidden = true, .ignores_history = true, .expects_failures = true },
	[KIND_BUNDLE] = { 0 },
};

struct run *live_runs;

struct run_view run_view(const struct run *run)
{
	return (struct run_view){ .kind = run->kind,
				  .parent = run->parent,
				  .created = run->created,
				  .time_limit_ends = run->cutoff.limit.seconds > 0 ? run->cutoff.limit.ends : 0,
				  .setting = run->setting,
				  .spec = &run->spec,
				  .settings = &run->settings,
				  .build = &run->build,
				  .plan = &run->plan,
				  .origins = run->origins,
				  .record = &run->record,
				  .state = run->step.next,
				  .phase = run->phase,
				  .own_work = run->own_work,
				  .must_stop = run->step.release != RELEASE_NEVER,
				  .holds_devices = run->allocations != NULL,
				  .is_dropped = run->dropped,
				  .awaits_trials = run->awaits_trials,
				  .has_work = run->work != NULL,
				  .total = run->work ? run->work->total : 0,
				  .done = run->work ? run->work->total - run->work->queue.open : 0,
				  .work = run->work,
				  .allocations = run->allocations,
				  .eligible_gpus = run->pool.eligible };
}

struct scope run_scope(const struct run *run)
{
	return run->scope;
}

struct project run_project(const struct run *run)
{
	return (struct project){ .spec = &run->spec, .build = &run->build };
}

struct run *run_after(const struct run *run)
{
	return run ? run->next : live_runs;
}

struct run *run_root(const struct run *run)
{
	return run->parent ? run->parent : (struct run *)run;
}

bool run_is_named(const struct run *run, struct scope scope)
{
	return run->scope.campaign == scope.campaign &&
	       (scope.run ? run->scope.run == scope.run : !run->traits.is_hidden);
}

struct run *run_find(struct scope scope)
{
	LIST_EACH(run, live_runs)
		if (run_is_named(run, scope))
			return run;
	return NULL;
}

char *run_artifact(const struct run *run, const char *name)
{
	const char *folder = run->plan.variation.build_folder;

	return artifact_path(loop.home, run->scope.campaign, run_root(run)->scope.run,
			     folder ? FORMATTED("%s/%s", folder, name) : name);
}

double run_timeout_for(const struct run *run, const char *nodeid)
{
	if (run->plan.variation.timeout > 0)
		return run->plan.variation.timeout;
	return settings_timeout_for(&run->settings, &run->build, nodeid);
}

bool run_is_through(const struct run *run)
{
	if (!run->work)
		return run->phase == RUN_UNDISCOVERED && run->cutoff.is_concluded;
	/* Under a limit, the run may yet fail for having run nothing, and what follows its end must know of that. */
	return !run->work->queue.open && !run->record.readmits &&
	       (run->spec.time_limit <= 0 || run->cutoff.is_concluded);
}

enum run_end run_end_of(const struct run *run)
{
	enum intent intent = run->record.control.intent;

	if (intent == INTENT_CANCEL)
		return RUN_END_CANCELLED;
	if (run_is_through(run))
		return RUN_END_COMPLETED;
	if (intent == INTENT_HALT)
		return RUN_END_HALTED;
	return intent == INTENT_PAUSE ? RUN_END_PAUSED : RUN_END_NONE;
}

char *run_records_folder(const struct run *run)
{
	/* The project's folder is the only one that a cluster's hosts are sure to share with us. */
	if (run->record.placement.kind == DEVICE_CLUSTER)
		return xasprintf("%s/.campaign-%s", run->build.dir, run->token);
	SCOPED(str) char *artifacts = artifacts_path(loop.home, run->scope.campaign, 0);

	return xasprintf("%s/records", artifacts);
}

enum post_run run_owes_post_run(const struct run *run)
{
	const cJSON *requests = run->origins->requests;
	enum run_end end = run->counts ? run_end_of(run) : RUN_END_NONE;

	if (end == RUN_END_COMPLETED && json_get(requests, "coverage") && !run->record.has_combined_coverage)
		return POST_RUN_COVERAGE;
	/* Before discovery has ended, we do not know that the project asks for no report. */
	if (end != RUN_END_NONE && (json_first(requests) || run->phase == RUN_UNDISCOVERED) &&
	    run->record.reported_end != end)
		return POST_RUN_REPORTS;
	if (end != RUN_END_COMPLETED)
		return POST_RUN_NONE;
	if (run->spec.series && !run->record.is_judged)
		return POST_RUN_JUDGEMENT;
	if (run->spec.culprit_build && !run->record.has_asked_for_culprits)
		return POST_RUN_CULPRITS;
	return run->spec.diagnose && !run->record.has_asked_for_diagnosis ? POST_RUN_DIAGNOSIS : POST_RUN_NONE;
}

struct run_record *run_edit(struct run *run)
{
	run->record_changed = true;
	return &run->record;
}

void run_leave_out(struct run *run, int node)
{
	work_close(run->work, node, -1);
	run->cutoff.has_unstored = true;
	run->cutoff.stored_up_to = 0;
}

void run_set_origins(struct run *run, struct origins *origins)
{
	origins_drop(&run->origins);
	run->origins = origins;
	store_put_origins(loop.store, run->scope, origins);
}

void run_note(struct run *run, enum run_update update)
{
	if (update > run->update)
		run->update = update;
}

void run_event(const struct run *run, const char *type, long node, const struct event_member *members, size_t count)
{
	SCOPED(json) cJSON *data = cJSON_CreateObject();

	ARRAY_EACH(member, members, count) {
		if (member->key && member->type == FIELD_TEXT)
			json_set_str(data, member->key, member->text);
		else if (member->key && member->type == FIELD_BOOL)
			json_set_bool(data, member->key, member->number != 0);
		else if (member->key)
			json_set_num(data, member->key, member->number);
	}
	store_add_event(loop.store, run_root(run)->scope, wall_now(), type, node, data);
	/* `status` and `gpus` show events of the whole run from memory, and a later report must have them too. */
	if (!node)
		loop_commit_soon();
}

static char *as_utf8(const char *text)
{
	struct buf clean = { 0 };

	text_add_utf8(&clean, text, strlen(text));
	return buf_take(&clean);
}

void run_log(const struct run *run, const char *format, ...)
{
	char text[2048];

	FORMAT_INTO(text, format);
	SCOPED(str) char *message = as_utf8(text);

	RUN_EVENT(run, "log", 0, EVENT_TEXT("message", message));
}

struct control run_control(const struct run *run)
{
	return (run->record.control.intent == INTENT_CANCEL ? run : run_root(run))->record.control;
}

bool run_steer(struct run *run, enum control_event event, double time)
{
	struct control_step step = control_step(run->record.control, event, time);

	if (!step.actions || (run->phase == RUN_BROKEN && event != CONTROL_CANCEL))
		return false;
	run_edit(run)->control = step.next;
	if (step.actions & CONTROL_DO_FORGIVE) {
		FAMILY_EACH(member, run) {
			pool_reset_failures(&member->pool);
			run_edit(member)->trips = 0;
		}
	}
	loop_commit_soon();
	loop_poke();
	return true;
}

void run_halt(struct run *run, enum reason reason, const char *format, ...)
{
	struct run *root = run_root(run);
	char text[2048];

	if (run_control(run).intent == INTENT_CANCEL || !run_steer(root, CONTROL_HALT, 0))
		return;
	FORMAT_INTO(text, format);
	free(root->record.halt_detail);
	root->record.halt_detail = as_utf8(text);
	root->record.halt_reason = reason;
}

void run_step_phase(struct run *run, enum phase_event event)
{
	run->phase = phase_step(run->phase, event);
	loop_poke();
}

static bool goes_first(const struct run *a, const struct run *b)
{
	if (a->settings.priority != b->settings.priority)
		return a->settings.priority > b->settings.priority;
	return a->parent == b || run_root(a)->created < run_root(b)->created;
}

/* Gives the run these options, which it takes over, and moves it to the position of its priority in the list. */
static int configure(struct run *run, struct run_spec spec, struct err *e)
{
	struct run **link = &live_runs;

	run_spec_drop(&run->spec);
	run->spec = spec;
	settings_drop(&run->settings);
	run->window.valid_until = 0;
	int status = settings_parse(&run->settings, run_project(run), e);

	run->settings.one_job_at_a_time |= run->kind == KIND_TRIAL;
	pool_configure(&run->pool);
	LIST_UNLINK(live_runs, run);
	while (*link && !goes_first(run, *link))
		link = &(*link)->next;
	run->next = *link;
	*link = run;
	loop_poke();
	return status;
}

void run_reconfigure(struct run *run, const struct run_spec *spec, struct placement *placement)
{
	struct err ignored;

	if (placement) {
		placement_drop(&run->record.placement);
		run_edit(run)->placement = *placement;
		*placement = (struct placement){ 0 };
	}
	configure(run, run_spec_copy(spec), &ignored);
	free(run->setting);
	run->setting = placement_setting(&run->record.placement, &run->spec, &run->build.env);
	store_set_options(loop.store, run->scope, spec->json, run->setting);
	store_put_option_origins(loop.store, run->scope, spec);
}

static void on_pool_logs(void *run, const char *text)
{
	run_log(run, "%s", text);
}

static void on_pool_halts(void *run, const char *why)
{
	run_halt(run, REASON_PREFLIGHT_FAILED, "%s", why);
}

static void on_pool_fences(void *run)
{
	run_edit(run_root(run));
	run_note(run_root(run), UPDATE_OF_TROUBLE);
}

struct run *run_new(struct scope scope, bool is_restored)
{
	static const struct pool_handlers handlers = { .log_event = on_pool_logs,
						       .halt = on_pool_halts,
						       .fenced = on_pool_fences };
	struct run *run = xcalloc(1, sizeof *run);
	SCOPED(json) cJSON *row = store_run(loop.store, scope);
	struct scope parent = { .campaign = scope.campaign, .run = (int)json_int(row, "parent", 0) };
	int reason = str_index(REASON_NAMES, REASON_COUNT, json_str(row, "reason"));
	enum run_kind kind = run_kind_of(row);
	struct run_spec spec = store_spec(loop.store, scope);
	struct err e;

	*run = (struct run){ .parent = parent.run ? run_hold(run_find(parent)) : NULL,
			     .references = 1,
			     .scope = scope,
			     .kind = kind,
			     .traits = TRAITS[kind],
			     .counts = run_kind_counts(kind) && !json_str(row, "invalid_reason"),
			     .created = json_num(row, "created", 0),
			     .token = xstrdup(json_str(row, "token")),
			     .setting = xstrdup(json_str(row, "setting")),
			     .build = store_build(loop.store, scope, &spec),
			     .plan = store_plan(loop.store, scope),
			     .origins = store_origins(loop.store, scope),
			     .record = run_record_of(row),
			     .phase = run_kind_has_trials(kind)          ? RUN_DELEGATING
				      : json_str(row, "manifest_sha256") ? RUN_FROZEN
									 : RUN_UNDISCOVERED,
			     .step = { .next = run_state_parse(json_str(row, "state")),
				       .reason = reason < 0 ? REASON_NONE : (enum reason)reason },
			     .detail = xstrdup(json_str(row, "detail")) };
	run->pace = (struct pace){ .start_cost = FIRST_START_COST, .failure_rate = run->plan.failure_rate };
	if (is_restored)
		run->first_process = (struct first_process){ .is_over = true, .cut_by = CAUSE_DAEMON_LOST };
	run->pool = (struct pool){ .campaign = scope.campaign,
				   .token = run->token,
				   .placement = &run->record.placement,
				   .settings = &run->settings,
				   .env = &run->build.env,
				   .history = &run_root(run)->record.devices,
				   .handlers = &handlers,
				   .owner = run };
	if (!run->origins)
		run->origins = run->phase == RUN_FROZEN ? origins_of_old_run(run->record.config_args)
							: origins_presumed(&run->plan.collect.paths);
	SCOPED(str) char *environment = run_artifact(run, "environment");

	if (configure(run, spec, &e) < 0 || environment_load(environment, &run->build.env, &e) < 0) {
		run_halt(run, REASON_PREFLIGHT_FAILED, "%s; fix that and restart the daemon, or cancel the campaign",
			 e.msg);
		run->phase = RUN_BROKEN;
	}
	environment_inject(&run->build);
	run->temporary = temporary_path(&run->build.env, run->token, scope.run);
	return run;
}

struct run *run_hold(struct run *run)
{
	run->references++;
	return run;
}

void run_release(struct run *run)
{
	void *owned[] = { run->token,      run->setting,         run->temporary, run->detail,          run->env_check,
			  run->disk_space, run->active_interval, run->forecast,  run->own_work_detail, run };

	loop_poke();
	if (--run->references)
		return;
	if (run->parent)
		run_release(run->parent);
	settings_drop(&run->settings);
	run_record_drop(&run->record);
	run_spec_drop(&run->spec);
	build_drop(&run->build);
	run_plan_drop(&run->plan);
	origins_drop(&run->origins);
	for (size_t i = 0; i < ARRAY_LEN(owned); i++)
		free(owned[i]);
}

void run_leave(struct run *run)
{
	pool_drop(&run->pool);
	LIST_UNLINK(live_runs, run);
	run->dropped = true;
	run_release(run);
}
