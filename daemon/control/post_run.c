#include "daemon/control/post_run.h"

#include "daemon/control/judging.h"
#include "daemon/control/methods.h"
#include "daemon/control/project_files.h"
#include "daemon/control/scheduled_run.h"
#include "daemon/engine/run.h"
#include "daemon/store/series_results.h"
#include "daemon/store/view.h"

static void on_judged(void *context, bool is_stored)
{
	struct run *run = context;

	run->is_in_post_run = false;
	if (!run->dropped && is_stored)
		nights_prune(&run->spec, run->scope.campaign);
	/* If the night could not be read, the run still ends. `wait` judges anew, and reports what is wrong. */
	if (!run->dropped && (is_stored || !loop.stopping))
		run_edit(run)->is_judged = true;
	if (!run->dropped && !is_stored)
		store_mark_night_due(loop.store, run->scope.campaign);
	run_release(run);
}

static void begin_judgement(struct run *run)
{
	run->is_in_post_run = true;
	judging_ask(run->scope.campaign, run->scope.run == 1, on_judged, run_hold(run));
}

static void on_diagnosis_asked(void *context)
{
	struct run *run = context;

	run->is_in_post_run = false;
	if (!run->dropped && !loop.stopping)
		run_edit(run)->has_asked_for_diagnosis = true;
	run_release(run);
}

static void on_diagnosis_refused(void *run, const char *why)
{
	if (!((struct run *)run)->dropped)
		run_say(run, "%s", why);
}

static void begin_diagnosis(struct run *run)
{
	run->is_in_post_run = true;
	handle_diagnose(request_of_our_own(run->scope, run_hold(run), on_diagnosis_refused, on_diagnosis_asked));
}

/* A process may still be writing its coverage after its last verdict, and may yet fail as it exits. */
static bool must_wait(const struct run *run, enum post_run step)
{
	return step != POST_RUN_DIAGNOSIS && (run->allocations || store_view_is_stale(loop.store, run->scope.campaign));
}

void post_run_advance(void)
{
	static void (*const begin[])(struct run * run) = { [POST_RUN_COVERAGE] = project_files_combine_coverage,
							   [POST_RUN_REPORTS] = project_files_write_reports,
							   [POST_RUN_JUDGEMENT] = begin_judgement,
							   [POST_RUN_DIAGNOSIS] = begin_diagnosis };

	LIST_EACH(run, live_runs) {
		enum post_run step = run_owes_post_run(run);

		if (run->record.reported_end != RUN_END_NONE && run->allocations && run_end_of(run) == RUN_END_NONE)
			run_edit(run)->reported_end = RUN_END_NONE; /* It has been resumed. */
		if (step == POST_RUN_NONE || run->is_in_post_run || loop.stopping || must_wait(run, step))
			continue;
		if (store_is_dirty(loop.store)) { /* a reader sees only what is committed */
			loop_commit_soon();
			loop_poke();
		} else {
			begin[step](run);
		}
	}
	judging_advance();
}
