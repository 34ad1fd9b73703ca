#include "daemon/experiment/diagnosis.h"

#include <string.h>

#include "common/text.h"
#include "daemon/engine/signatures.h"
#include "daemon/intake/repro_source.h"
#include "daemon/store/journal.h"
#include "daemon/store/results.h"
#include "daemon/triage/diagnosis_state.h"
#include "daemon/triage/findings.h"
#include "daemon/triage/polluters.h"
#include "proto/commands.h"

enum { MOST_BROKEN_TRIALS = 2 };

static bool has_live_trial(const struct run *run, int number)
{
	RUN_EACH(trial)
		if (run_view(trial).parent == run && run_control(trial).intent != INTENT_CANCEL &&
		    run_view(trial).plan->variation.search_step && run_view(trial).plan->variation.cluster == number)
			return true;
	return false;
}

static const char *lead_of(const cJSON *cluster_state)
{
	return cJSON_GetStringValue(json_first(json_get(cluster_state, "nodeids")));
}

/*
 * Of the tests that ran before the lead when it failed. Returns how many there are. A bisection was given them when it
 * was submitted: they are its own tests, but for the last.
 */
static int add_predecessors(const struct run *run, const cJSON *cluster_state, int from, int to, struct strv *out)
{
	struct scope campaign = { run_scope(run).campaign,
				  (int)json_int(json_get(cluster_state, "failure"), "run", 0) };
	SCOPED(strv) struct strv all = { 0 };

	if (run_view(run).kind == KIND_BISECT) {
		SCOPED(choice) struct choice choice = { 0 };

		store_choice(loop.store, run_scope(run), &choice);
		strv_extend(&all, choice.wanted.items);
		strv_remove(&all, lead_of(cluster_state));
	} else if (campaign.run) {
		store_predecessors(loop.store, campaign, json_int(json_get(cluster_state, "failure"), "id", 0), &all);
	}
	for (int i = from; all.items && i < to && i < (int)all.count; i++)
		strv_push(out, all.items[i]);
	return (int)all.count;
}

/* A bisection that an earlier release left unfinished has no casebook either, and so starts again with controls. */
static cJSON *read_book(const struct run *run)
{
	cJSON *book = store_document(loop.store, run_scope(run), "casebook");

	return book || run_view(run).kind != KIND_BISECT ? book : polluters_diagnosis_state(run_view(run).plan->victim);
}

static void open_case(const struct run *run, cJSON *cluster_state)
{
	struct scope campaign = { run_scope(run).campaign, LATEST_VIEW };

	json_set_int(cluster_state, "method", PRESENT_METHOD);
	json_set(cluster_state, "failure",
		 store_failure_after_others(loop.store, campaign,
					    store_find_node(loop.store, campaign.campaign, lead_of(cluster_state))));
	json_set_int(cluster_state, "predecessors", add_predecessors(run, cluster_state, 0, 0, NULL));
}

static void close_case(struct run *run, cJSON *book, cJSON *cluster_state, const struct conclusion *found,
		       const struct strv *different)
{
	SCOPED(strv) struct strv polluters = { 0 };
	SCOPED(json) cJSON *cure = cJSON_CreateArray();
	int index = 0;

	if (found->finding == FINDING_ORDER)
		add_predecessors(run, cluster_state, found->from, found->to, &polluters);
	json_set(cluster_state, "polluters", json_from_strv(&polluters));
	JSON_EACH(change, json_get(cluster_state, "changes"))
		if (found->changes & change_bit(index++))
			cJSON_AddItemToArray(cure, json_copy(change));
	if (found->changes)
		store_set_cure(loop.store, json_str(cluster_state, "signature"), cure);
	case_close(book, cluster_state, different);
}

static void add_nodes(const cJSON *cluster_state, const struct trial_spec *trial_spec, struct strv *nodes)
{
	const cJSON *nodeid = cJSON_GetArrayItem(json_get(cluster_state, "nodeids"), trial_spec->first);

	for (int i = 0; nodeid && i < trial_spec->count; i++, nodeid = nodeid->next)
		strv_push(nodes, nodeid->valuestring);
}

/* A later change of a variable replaces an earlier one. A NULL value has the trial unset it. */
static void vary_variable(struct variation *variation, const char *name, const char *value)
{
	strv_remove(&variation->env, name);
	env_set(&variation->env, name, value);
	if (!value)
		strv_push(&variation->env, name);
}

static void apply_changes(struct variation *variation, const cJSON *cluster_state, const struct trial_spec *trial_spec)
{
	int index = 0;

	JSON_EACH(change, json_get(cluster_state, "changes")) {
		const char *key = json_str(change, "key"),
			   *name = str_starts(key, "env.") ? key + strlen("env.") : NULL;

		if (name && !json_count(cluster_state, "trials"))
			strv_push(&variation->survey, name);
		if (!(trial_spec->changes & change_bit(index++)))
			continue;
		if (name)
			vary_variable(variation, name, json_str(change, "value"));
		else if (str_equal(key, "python"))
			str_assign(&variation->python, json_str(change, "value"));
		else
			variation->timeout = json_num(change, "value", 0);
	}
	if (trial_spec->stage)
		vary_variable(variation, "TORCH_BISECT_BACKEND", STAGE_NAMES[trial_spec->stage][0]);
	if (STAGE_NAMES[trial_spec->stage][1]) {
		vary_variable(variation, "TORCH_BISECT_SUBSYSTEM", STAGE_NAMES[trial_spec->stage][1]);
		vary_variable(variation, "TORCH_BISECT_MAX", "-1");
	}
}

static void plan_trial(struct run *run, const cJSON *cluster_state, int number, const struct trial_spec *trial_spec,
		       struct trial_plan *plan)
{
	if (trial_spec->to)
		add_predecessors(run, cluster_state, trial_spec->from, trial_spec->to, &plan->nodes);
	add_nodes(cluster_state, trial_spec, &plan->nodes);
	plan->runs_each = !trial_spec->to && run_view(run).kind != KIND_BISECT;
	plan->variation = (struct variation){ .cluster = number, .search_step = trial_spec_to_json(trial_spec) };
	apply_changes(&plan->variation, cluster_state, trial_spec);
	long changed = (long)plan->variation.env.count + (plan->variation.timeout > 0 ? 1 : 0) +
		       (plan->variation.python ? 1 : 0);

	run_say(run, "trial %ld of '%s': %zu node%s, %ld change%s", json_count(cluster_state, "trials") + 1,
		json_str(cluster_state, "signature"), plan->nodes.count, plural((long)plan->nodes.count), changed,
		plural(changed));
}

bool diagnosis_next(struct run *run, struct trial_plan *plan)
{
	SCOPED(json) cJSON *book = read_book(run);
	bool has_changed = false;
	int number = 0;

	for (cJSON *cluster_state = json_first(book); cluster_state && !plan->variation.search_step;
	     cluster_state = cluster_state->next, number++) {
		SCOPED(strv) struct strv different = { 0 };

		if (json_bool(cluster_state, "closed") || has_live_trial(run, number))
			continue;
		bool is_new = !json_get(cluster_state, "predecessors");

		if (is_new)
			open_case(run, cluster_state);
		struct conclusion found = case_conclude(cluster_state, &different);

		if (found.needs_trial)
			plan_trial(run, cluster_state, number, &found.next, plan);
		else
			close_case(run, book, cluster_state, &found, &different);
		has_changed |= is_new || !found.needs_trial;
	}
	if (has_changed)
		store_put_document(loop.store, run_scope(run), "casebook", book);
	return plan->variation.search_step;
}

struct reading {
	const struct strv *signatures;
	const char *nodeid;
	bool is_timeout, takes_any_failure;
	enum trial_result trial_result;
	bool is_hazard;
};

/* Where a timeout finds a test is partly chance, so any timeout is the same failure. */
static bool read_result(void *context, const struct result_row *row)
{
	struct reading *reading = context;
	bool has_failed = outcome_is_failure(row->outcome) && str_equal(row->nodeid, reading->nodeid);
	SCOPED(str) char *signature = has_failed ? signatures_name(row) : NULL;

	reading->is_hazard = has_failed && ledger_is_hazard(cause_parse(row->cause));
	if (has_failed)
		reading->trial_result =
			reading->takes_any_failure || strv_contains(reading->signatures, signature) ||
					(reading->is_timeout && row->outcome == OUTCOME_TIMEDOUT && !row->cause)
				? TRIAL_RESULT_FAILED
				: TRIAL_RESULT_OTHER_FAILURE;
	else if (str_equal(row->nodeid, reading->nodeid) && row->outcome <= OUTCOME_XFAILED)
		reading->trial_result = row->outcome == OUTCOME_PASSED ? TRIAL_RESULT_PASSED : TRIAL_RESULT_SKIPPED;
	return false;
}

void diagnosis_learn(struct run *run, const struct run *trial, enum trial_ending ending)
{
	const struct variation *variation = &run_view(trial).plan->variation;
	SCOPED(json) cJSON *book = store_document(loop.store, run_scope(run), "casebook");
	cJSON *cluster_state = cJSON_GetArrayItem(book, variation->cluster);
	struct trial_spec trial_spec = trial_spec_of(variation->search_step);
	SCOPED(strv) struct strv nodes = { 0 };
	SCOPED(strv) struct strv signatures = { 0 };
	SCOPED(buf) struct buf results = { 0 };
	long broken = ending == TRIAL_BROKE ? json_int(cluster_state, "broken", 0) + 1 : 0;

	/* A trial without a variation is one that the bisection of an earlier release had begun. */
	if (ending == TRIAL_DISTURBED || !variation->search_step)
		return;
	add_nodes(cluster_state, &trial_spec, &nodes);
	json_to_strv(json_get(cluster_state, "own_signatures"), &signatures);
	STRV_EACH(nodeid, &nodes) {
		struct reading reading = { .signatures = &signatures,
					   .nodeid = nodeid,
					   .is_timeout = json_bool(cluster_state, "is_timeout"),
					   .takes_any_failure = json_bool(cluster_state, "only_order"),
					   .trial_result = TRIAL_RESULT_NO_RESULT };

		if (ending <= TRIAL_FAILED)
			store_each_result(loop.store, run_scope(trial),
					  store_find_node(loop.store, run_scope(run).campaign, nodeid) - 1, read_result,
					  &reading);
		buf_putc(&results, (char)reading.trial_result);
		if (reading.is_hazard && reading.takes_any_failure && !trial_spec.to)
			json_set_bool(cluster_state, "is_hazard", true);
	}
	json_set_int(cluster_state, "broken", broken % MOST_BROKEN_TRIALS);
	if (broken % MOST_BROKEN_TRIALS == 0) {
		cJSON *past = trial_spec_to_json(&trial_spec);

		json_set_str(past, "signs", results.data);
		if (ending > TRIAL_FAILED)
			json_set_str(cluster_state, "obstacle", trial_obstacle(ending));
		cJSON_AddItemToArray(json_array_at(cluster_state, "trials"), past);
	}
	if (run_view(trial).record->unread.count)
		json_set(cluster_state, "unread", json_from_strv(&run_view(trial).record->unread));
	store_put_document(loop.store, run_scope(run), "casebook", book);
}

static cJSON *answer_bisection(const struct run *run)
{
	SCOPED(json) cJSON *book = read_book(run);
	SCOPED(repro_source) struct repro_source source = { 0 };
	SCOPED(strv) struct strv nodeids = { 0 };
	cJSON *answer = polluters_answer(json_first(book));

	json_to_strv(json_get(answer, "polluters"), &nodeids);
	strv_push(&nodeids, json_str(answer, "nodeid"));
	/* The origins are those of the last trial, which ran just these tests. */
	SCOPED(str) char *repro = is_choice("found|fails_alone", json_str(answer, "result"))
					  ? repro_source_command(&source, loop.store, run_scope(run), &nodeids)
					  : NULL;

	json_set_str(answer, "repro", repro);
	return answer;
}

cJSON *diagnosis_answer(const struct run *run)
{
	if (run_view(run).kind == KIND_BISECT)
		return answer_bisection(run);
	SCOPED(json) cJSON *findings = findings_of_run(loop.store, run_scope(run));
	SCOPED(str) char *summary = findings_in_words(findings);
	cJSON *found = cJSON_CreateObject();

	json_set_str(found, "summary", summary);
	return found;
}
