/* A bisection's trials. Its nodes are the candidates in the order in which they ran, and last the victim. */
#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/core/bisect.h"
#include "daemon/engine/verdict.h"
#include "daemon/engine/work.h"
#include "daemon/intake/repro.h"
#include "daemon/store/results.h"

enum { MOST_BROKEN_TRIALS = 3 };

static int victim_of(const struct work *work)
{
	return (int)work->node_count - 1;
}

static struct bisect recall(const struct run *run)
{
	const cJSON *stored = json_get(run->memory, "bisect");

	if (!stored)
		return bisect_begin(victim_of(run->work));
	return (struct bisect){ (enum bisect_stage)json_int(stored, "stage", 0), (int)json_int(stored, "passing", 0),
				(int)json_int(stored, "failing", 0), (int)json_int(stored, "from", 0),
				(int)json_int(stored, "to", 0) };
}

static void remember(struct run *run, struct bisect state, long broken_trials)
{
	cJSON *stored = cJSON_CreateObject();

	json_set_int(stored, "stage", state.stage);
	json_set_int(stored, "passing", state.passing);
	json_set_int(stored, "failing", state.failing);
	json_set_int(stored, "from", state.from);
	json_set_int(stored, "to", state.to);
	json_set_int(stored, "broken_trials", broken_trials);
	run_remember(run, "bisect", stored);
}

/* Each node's verdict in this run is its last attempt; one that no trial needed is excluded. */
static void close_nodes(struct run *run)
{
	for (int node = 0; node < (int)run->work->node_count; node++) {
		long key = run->work->nodes[node].key;
		SCOPED(json) cJSON *attempts = store_attempts(engine.store, run->scope, key);
		struct verdict_row row = { key, .attempts = cJSON_GetArraySize(attempts), .time = wall_now(),
					   .expected = -1 };

		JSON_EACH(attempt, attempts)
			if (outcome_is_verdict(outcome_parse(json_str(attempt, "outcome"))))
				row.decision =
					(struct decision){ true, false, outcome_parse(json_str(attempt, "outcome")),
							   json_int(attempt, "id", 0) };
		if (row.decision.is_verdict)
			verdict_record(run, work_nodeid(run->work, node), &row, NAN);
		else
			store_exclude(engine.store, run->scope, false, key, "the bisection did not need it");
	}
}

static void answer(struct run *run, const char *result, const char *summary, int from, int to)
{
	SCOPED(strv) struct strv nodeids = { 0 };
	cJSON *found = cJSON_CreateObject();

	for (int node = from; node < to; node++)
		strv_push(&nodeids, work_nodeid(run->work, node));
	json_set_str(found, "nodeid", json_str(run->project, "victim"));
	json_set(found, "polluters", json_from_strv(&nodeids));
	json_set_str(found, "result", result);
	json_set_str(found, "summary", summary);
	strv_push(&nodeids, json_str(run->project, "victim"));
	SCOPED(str) char *repro =
		repro_command(&(struct launch){ run->options, run->project, NULL }, run->origins, &nodeids);

	json_set_str(found, "repro", to > from || str_equal(result, "fails_alone") ? repro : NULL);
	run_remember(run, "answer", found);
	close_nodes(run);
}

static void conclude(struct run *run, struct bisect state)
{
	if (state.stage == BISECT_FAILS_ALONE)
		answer(run, "fails_alone", "it fails alone, so no earlier node is to blame", 0, 0);
	else if (state.stage == BISECT_NOT_REPRODUCED)
		answer(run, "not_reproduced",
		       "the failure does not reproduce after the same nodes, so it may simply be flaky", 0, 0);
	else if (state.stage == BISECT_FOUND_ONE)
		answer(run, "found", "one earlier node makes it fail", state.from, state.to);
	else
		answer(run, "found", "it takes several earlier nodes; this is the shortest failing prefix", state.from,
		       state.to);
}

void trial_arrange(struct run *run)
{
	struct work *work = run->work;

	if (json_get(run->memory, "answer"))
		return;
	if (!work->node_count || !str_equal(work_nodeid(work, victim_of(work)), json_str(run->project, "victim"))) {
		answer(run, "inconclusive", "pytest no longer collects the node", 0, 0);
		return;
	}
	struct bisect state = recall(run);

	for (int node = 0; node < victim_of(work); node++)
		if (node < state.from || node >= state.to)
			work_close(work, node, -1);
	run_say(run, "trial: %d of %d earlier nodes, then the victim", state.to - state.from, victim_of(work));
}

void trial_hear(struct run *run, int node, struct decision decision)
{
	if (node == victim_of(run->work) && decision.outcome != OUTCOME_MISSED) {
		run->work->trial_judged = true;
		run->work->victim_failed = outcome_is_failure(decision.outcome);
	}
}

bool trial_advance(struct run *run)
{
	struct work *work = run->work;

	if (!run->is_bisection || !work || !work->trial_begun || json_get(run->memory, "answer"))
		return false;
	/* A trial is one process. If that ended before the victim, the state that it built is gone, so it starts over.
	 */
	struct bisect state = work->trial_judged ? bisect_step(recall(run), work->victim_failed) : recall(run);
	long broken = work->trial_judged
			      ? 0
			      : json_int(json_get(run->memory, "bisect"), "broken_trials", 0) + (run->leave == STAY);

	remember(run, state, broken);
	if (bisect_is_over(state))
		conclude(run, state);
	else if (broken >= MOST_BROKEN_TRIALS)
		answer(run, "inconclusive", "the process keeps ending before it reaches the node", 0, 0);
	else
		work_drop(&run->work);
	engine_poke();
	return true;
}
