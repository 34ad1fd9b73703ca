#include "daemon/experiment/bisection.h"

#include "common/text.h"

static const char *const ANSWERS[][2] = {
	[BISECT_FOUND_ONE] = { "found", "one earlier node makes it fail" },
	[BISECT_FOUND_PREFIX] = { "found", "it takes several earlier nodes; this is the shortest failing prefix" },
	[BISECT_FAILS_ALONE] = { "fails_alone", "it fails alone, so no earlier node is to blame" },
	[BISECT_NOT_REPRODUCED] = { "not_reproduced",
				    "the failure does not reproduce after the same nodes, so it may simply be flaky" },
	[BISECT_KEEPS_BREAKING] = { "inconclusive", "the process keeps ending before it reaches the node" },
	[BISECT_TOO_LONG] = { "inconclusive",
			      "a trial is longer than the longest window: bisect again, then 'campaign set ID --window always'" },
	[BISECT_NO_NODE] = { "inconclusive", "pytest no longer collects the node" },
};

static void add_candidates(struct bisect state, const struct strv *nodes, struct strv *out)
{
	for (int node = state.from; node < state.to && node < (int)nodes->count; node++)
		strv_push(out, nodes->items[node]);
}

static bool next(struct run *run, const struct strv *nodes, struct trial_plan *plan)
{
	const char *victim = json_str(run->project, "victim");
	struct bisect *state = &run_edit(run)->bisect;

	if (state->stage == BISECT_UNBEGUN)
		*state = bisect_begin((int)nodes->count - 1);
	if (!nodes->count || !str_equal(nodes->items[nodes->count - 1], victim))
		*state = bisect_step(*state, TRIAL_NO_NODE);
	if (bisect_is_over(*state))
		return false;
	add_candidates(*state, nodes, &plan->nodes);
	strv_push(&plan->nodes, victim);
	run_say(run, "trial: %d of %zu earlier nodes, then the victim", state->to - state->from, nodes->count - 1);
	return true;
}

static void learn(struct run *run, const struct run *trial, enum trial_ending ending)
{
	run_edit(run)->bisect = bisect_step(run->record.bisect, ending);
}

static cJSON *answer(const struct run *run, const struct strv *nodes)
{
	struct bisect state = run->record.bisect;
	const char *victim = json_str(run->project, "victim");
	SCOPED(strv) struct strv nodeids = { 0 };
	cJSON *found = cJSON_CreateObject();

	add_candidates(state, nodes, &nodeids);
	json_set_str(found, "nodeid", victim);
	json_set(found, "polluters", json_from_strv(&nodeids));
	json_set_str(found, "result", ANSWERS[state.stage][0]);
	json_set_str(found, "summary", ANSWERS[state.stage][1]);
	strv_push(&nodeids, victim);
	SCOPED(str) char *repro = state.stage <= BISECT_FAILS_ALONE
					  ? run->settings.framework->repro(run_project(run), run->origins, &nodeids)
					  : NULL;

	json_set_str(found, "repro", repro);
	return found;
}

const struct strategy BISECTION = { "bisection", next, learn, answer };
