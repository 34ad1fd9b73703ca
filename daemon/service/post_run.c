/* What follows a run's last verdict: the project's own files, a night's judgement, --keep, --diagnose and
 * --culprit-build. */
#include "daemon/engine/run_commands.h"
#include "daemon/service/service.h"
#include "daemon/store/series_results.h"

static void on_judged(void *owner, cJSON *unused, const struct err *failure)
{
	struct run *run = owner;
	struct run_view now = run_view(run);

	if (!now.is_dropped && failure)
		store_mark_night_due(loop.store, run_scope(run).campaign);
	else if (!now.is_dropped)
		prune_series(now.spec, run_scope(run).campaign);
	/* If the night could not be read, the run still ends. `wait` judges anew, and reports what is wrong. */
	run_end_post_run(run, !failure || !loop.stopping);
}

struct experiment_start {
	struct run *run;
	cJSON *params;
};

static void on_experiment_started(void *owner, cJSON *answer, const struct err *failure)
{
	SCOPED(mem) struct experiment_start *start = owner;

	cJSON_Delete(answer);
	cJSON_Delete(start->params);
	if (failure && !run_view(start->run).is_dropped)
		run_log(start->run, "%s", failure->msg);
	run_end_post_run(start->run, !loop.stopping);
}

static void begin_experiment(struct run *run, enum run_kind kind)
{
	struct experiment_start *start =
		NEW(struct experiment_start, .run = run_begin_post_run(run), .params = cJSON_CreateObject());
	struct start_order order = {
		.kind = kind, .scope = run_scope(run), .is_automatic = true, .params = start->params
	};
	struct err e;

	if (kind == KIND_CULPRIT)
		json_set_str(start->params, KEY_OF(OPT_build), run_view(run).spec->culprit_build);
	/* Unlike an experiment that a user asks for later, this one ends with the run's CI job. */
	if (run_view(run).spec->tied_to)
		json_set_str(start->params, KEY_OF(OPT_tied_to), run_view(run).spec->tied_to);
	if (start_run(&order, (struct caller){ .done = on_experiment_started, .owner = start }, &e) < 0)
		on_experiment_started(start, NULL, &e);
}

void post_run_advance(void)
{
	RUN_EACH(run) {
		enum post_run step = run_due_post_run(run);

		if (step == POST_RUN_COVERAGE)
			project_files_combine_coverage(run);
		else if (step == POST_RUN_REPORTS)
			project_files_write_reports(run);
		else if (step == POST_RUN_JUDGEMENT)
			judge_night(run_scope(run).campaign, run_scope(run).run == 1, NULL,
				    (struct caller){ .done = on_judged, .owner = run_begin_post_run(run) });
		else if (step == POST_RUN_DIAGNOSIS)
			begin_experiment(run, KIND_DIAGNOSIS);
		else if (step == POST_RUN_CULPRITS)
			begin_experiment(run, KIND_CULPRIT);
	}
	judging_advance();
}
