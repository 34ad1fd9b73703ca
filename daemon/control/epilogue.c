#include "daemon/control/epilogue.h"

#include "daemon/control/methods.h"
#include "daemon/control/nights.h"
#include "daemon/engine/run.h"
#include "daemon/loop/background.h"
#include "daemon/report/night.h"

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

void epilogues_advance(void)
{
	LIST_EACH(run, live_runs) {
		if (!run_owes_epilogue(run) || run->is_in_epilogue || loop.stopping)
			continue;
		if (store_is_dirty(loop.store)) { /* a reader sees only what is committed */
			loop_commit_soon();
			loop_poke();
		} else {
			(run_owes_epilogue(run) == EPILOGUE_JUDGEMENT ? begin_judgement : begin_diagnosis)(run);
		}
	}
}
