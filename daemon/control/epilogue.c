#include "daemon/control/epilogue.h"

#include "daemon/control/methods.h"
#include "daemon/control/nights.h"
#include "daemon/control/project_files.h"
#include "daemon/engine/run.h"
#include "daemon/loop/background.h"
#include "daemon/report/night.h"
#include "daemon/store/view.h"

struct judging {
	struct run *run;
	struct scope view;
	cJSON *judgement;
};

static void judge(void *context)
{
	struct judging *judging = context;
	struct err ignored; /* `wait` judges anew, and reports that */
	SCOPED(store) struct store *reader = store_open_reader(loop.home, &ignored);

	judging->judgement = reader ? night_judge(reader, judging->view) : NULL;
}

static void on_judged(void *context)
{
	SCOPED(mem) struct judging *judging = context;
	SCOPED(json) cJSON *judgement = judging->judgement;
	struct run *run = judging->run;

	run->is_in_epilogue = false;
	if (!run->dropped && judgement) {
		night_store_judgement(loop.store, run->scope.campaign, judgement);
		nights_prune(run->options, run->scope.campaign);
	}
	if (!run->dropped)
		run_edit(run)->is_judged = true;
	run_release(run);
}

static void begin_judgement(struct run *run)
{
	struct judging *judging = xcalloc(1, sizeof *judging);

	*judging = (struct judging){ run_hold(run), { run->scope.campaign, LATEST_VIEW } };
	run->is_in_epilogue = true;
	offload(judge, on_judged, judging);
}

static void on_diagnosis_asked(void *context)
{
	struct run *run = context;

	run->is_in_epilogue = false;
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
	run->is_in_epilogue = true;
	handle_diagnose(request_of_our_own(run->scope, run_hold(run), on_diagnosis_refused, on_diagnosis_asked));
}

/* A process may still be writing its coverage after its last verdict, and may yet fail as it exits. */
static bool must_wait(const struct run *run, enum epilogue step)
{
	return (step == EPILOGUE_COVERAGE || step == EPILOGUE_REPORTS) &&
	       (run->holdings || store_view_is_stale(loop.store, run->scope.campaign));
}

void epilogues_advance(void)
{
	static void (*const begin[])(struct run * run) = { [EPILOGUE_COVERAGE] = project_files_combine_coverage,
							   [EPILOGUE_REPORTS] = project_files_write_reports,
							   [EPILOGUE_JUDGEMENT] = begin_judgement,
							   [EPILOGUE_DIAGNOSIS] = begin_diagnosis };

	LIST_EACH(run, live_runs) {
		enum epilogue step = run_owes_epilogue(run);

		if (run->record.reported_end != RUN_END_NONE && run->holdings && run_end_of(run) == RUN_END_NONE)
			run_edit(run)->reported_end = RUN_END_NONE; /* It has been resumed. */
		if (step == EPILOGUE_NONE || run->is_in_epilogue || loop.stopping || must_wait(run, step))
			continue;
		if (store_is_dirty(loop.store)) { /* a reader sees only what is committed */
			loop_commit_soon();
			loop_poke();
		} else {
			begin[step](run);
		}
	}
}
