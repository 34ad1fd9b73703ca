/* What follows a run's last verdict: the project's own files, a night's judgement, --keep, and --diagnose. */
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

static void on_diagnosis_started(void *run, cJSON *answer, const struct err *failure)
{
	cJSON_Delete(answer);
	if (failure && !run_view(run).is_dropped)
		run_log(run, "%s", failure->msg);
	run_end_post_run(run, !loop.stopping);
}

static void begin_diagnosis(struct run *run)
{
	struct caller caller = { .done = on_diagnosis_started, .owner = run_begin_post_run(run) };
	struct err e;

	if (start_run(&(struct start_order){ .kind = KIND_DIAGNOSIS, .scope = run_scope(run) }, caller, &e) < 0)
		on_diagnosis_started(run, NULL, &e);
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
			begin_diagnosis(run);
	}
	judging_advance();
}
