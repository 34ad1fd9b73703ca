/*
 * Choosing the trials of a diagnosis, and learning from them. All that it knows is in the store. Each cluster has one
 * trial at a time.
 */
#include "daemon/engine/run_commands.h"
#include "daemon/engine/signatures.h"
#include "daemon/experiment/kind.h"
#include "daemon/intake/repro_source.h"
#include "daemon/store/journal.h"
#include "daemon/store/results.h"
#include "daemon/triage/findings.h"

/* A trial whose process ends early is tried again, and counts as giving no result after this many times in a row. */
enum { MOST_BROKEN_TRIALS = 2 };

/* A bisection gets its one cluster here. So does one that release 1.0 or 1.1 left unfinished, which starts again. */
static struct diagnosis_state load_state(const struct run *run)
{
	struct diagnosis_state state = diagnosis_state_load(loop.store, run_scope(run));
	const char *victim = run_view(run).plan->victim;

	if (!state.count && victim) {
		*ARRAY_PUSH(state.clusters, state.count) =
			(struct failure_cluster){ .signature = xstrdup(victim), .only_order = true };
		strv_push(&state.clusters->nodeids, victim);
	}
	return state;
}

static bool has_live_trial(const struct run *run, int cluster)
{
	RUN_EACH(trial) {
		struct run_view view = run_view(trial);

		if (view.parent == run && run_control(trial).intent != INTENT_CANCEL &&
		    view.plan->variation.search_step && view.plan->variation.cluster == cluster)
			return true;
	}
	return false;
}

/*
 * Adds a range of the tests that ran before the lead when it failed, and returns how many there are in all. A bisection
 * was given them when it was submitted, as its own tests.
 */
static int add_predecessors(struct scope run, const struct failure_cluster *cluster, int from, int to, struct strv *out)
{
	SCOPED(choice) struct choice all = { 0 };

	if (cluster->only_order) {
		store_choice(loop.store, run, &all);
		strv_remove(&all.wanted, cluster_lead(cluster));
	} else if (cluster->failure) {
		run.run = cluster->failure->run;
		store_predecessors(loop.store, run, cluster->failure->id, &all.wanted);
	}
	for (int i = from; all.wanted.items && i < to && i < (int)all.wanted.count; i++)
		strv_push(out, all.wanted.items[i]);
	return (int)all.wanted.count;
}

static void open_cluster(struct scope run, struct failure_cluster *cluster)
{
	struct scope campaign = { .campaign = run.campaign, .run = LATEST_VIEW };
	SCOPED(json) cJSON *failure = store_failure_after_others(
		loop.store, campaign, store_find_node(loop.store, run.campaign, cluster_lead(cluster)));

	if (failure && !cluster->failure)
		cluster->failure = NEW(struct failed_attempt, .id = json_int(failure, "id", 0),
				       .run = (int)json_int(failure, "run", 0));
	cluster->method = PRESENT_METHOD;
	cluster->predecessors = add_predecessors(run, cluster, 0, 0, NULL);
}

/* A cure is stored under its signature, so that a later diagnosis of that tries it first. */
static void close_cluster(struct scope run, struct failure_cluster *cluster, const struct conclusion *found)
{
	SCOPED(json) cJSON *cure = cJSON_CreateArray();

	cluster->closed = true;
	if (found->finding == FINDING_ORDER)
		add_predecessors(run, cluster, found->from, found->to, &cluster->polluters);
	for (int i = 0; i < (int)cluster->changes.count; i++)
		if (found->changes & change_bit(i))
			codec_encode(TRIAL_CHANGE_FIELDS, &cluster->changes.items[i], json_push_object(cure));
	if (found->changes)
		store_set_cure(loop.store, cluster->signature, cure);
}

/* A later change of a variable replaces an earlier one. A NULL value makes the trial unset it. */
static void vary_variable(struct variation *variation, const char *name, const char *value)
{
	strv_remove(&variation->env, name);
	env_set(&variation->env, name, value);
	if (!value)
		strv_push(&variation->env, name);
}

static struct variation overrides_for(const struct failure_cluster *cluster, const struct search_step *step)
{
	struct variation variation = { .search_step = search_step_encode(step) };

	for (int i = 0; i < (int)cluster->changes.count; i++) {
		const struct trial_change *change = &cluster->changes.items[i];
		const char *variable = change_variable(change);

		if (variable && !cluster->trials.count)
			strv_push(&variation.survey, variable);
		if (!(step->changes & change_bit(i)))
			continue;
		if (variable)
			vary_variable(&variation, variable, change->text);
		else if (change->text)
			str_assign(&variation.python, change->text);
		else
			variation.timeout = change->seconds;
	}
	if (step->stage)
		vary_variable(&variation, "TORCH_BISECT_BACKEND", STAGE_NAMES[step->stage][0]);
	if (STAGE_NAMES[step->stage][1]) {
		vary_variable(&variation, "TORCH_BISECT_SUBSYSTEM", STAGE_NAMES[step->stage][1]);
		vary_variable(&variation, "TORCH_BISECT_MAX", "-1");
	}
	return variation;
}

static struct trial_spec plan_trial(struct run *run, const struct failure_cluster *cluster,
				    const struct search_step *step)
{
	struct trial_spec trial = { .runs_each = !step->to && !cluster->only_order,
				    .overrides = overrides_for(cluster, step) };
	long changes = (long)trial.overrides.env.count + (trial.overrides.timeout > 0 ? 1 : 0) +
		       (trial.overrides.python ? 1 : 0);

	if (step->to)
		add_predecessors(run_scope(run), cluster, step->from, step->to, &trial.tests);
	for (int i = 0; i < step->count; i++)
		strv_push(&trial.tests, cluster->nodeids.items[step->first + i]);
	run_log(run, "trial %zu of '%s': %zu test%s, %ld change%s", cluster->trials.count + 1, cluster->signature,
		trial.tests.count, plural((long)trial.tests.count), changes, plural(changes));
	return trial;
}

static bool next(struct run *run, struct trial_spec *trial)
{
	SCOPED(diagnosis_state) struct diagnosis_state state = load_state(run);
	bool has_changed = false;

	for (size_t number = 0; number < state.count && !trial->tests.count; number++) {
		struct failure_cluster *cluster = &state.clusters[number];
		SCOPED(strv) struct strv different = { 0 };
		bool is_new = !cluster->method && !cluster->trials.count;

		if (cluster->closed || has_live_trial(run, (int)number))
			continue;
		if (is_new)
			open_cluster(run_scope(run), cluster);
		struct conclusion found = cluster_conclude(cluster, &different);

		if (found.needs_trial) {
			*trial = plan_trial(run, cluster, &found.next);
			trial->overrides.cluster = (int)number;
		} else {
			close_cluster(run_scope(run), cluster, &found);
		}
		if (different.count)
			diagnosis_state_split(&state, number, &different);
		has_changed |= is_new || !found.needs_trial;
	}
	if (has_changed)
		diagnosis_state_save(loop.store, run_scope(run), &state);
	return trial->tests.count;
}

/* What a trial has shown of one test. */
struct reading {
	const struct failure_cluster *cluster;
	long node;
	struct judged verdict;
	enum trial_result result;
};

/* Where a timeout finds a test is partly chance, so any timeout is the same failure. A bisection takes any failure. */
static bool is_same_failure(const struct failure_cluster *cluster, const struct result_row *row)
{
	SCOPED(str) char *signature = signature_of(signatures_signer(), row);

	return cluster->only_order || strv_contains(&cluster->own_signatures, signature) ||
	       (cluster->is_timeout && row->outcome == OUTCOME_TIMEDOUT && !row->cause);
}

static bool read_result(void *context, const struct result_row *row)
{
	struct reading *reading = context;

	reading->verdict = (struct judged){ .outcome = row->outcome, .cause = cause_parse(row->cause) };
	if (outcome_is_failure(row->outcome))
		reading->result =
			is_same_failure(reading->cluster, row) ? TRIAL_RESULT_FAILED : TRIAL_RESULT_OTHER_FAILURE;
	else if (row->outcome <= OUTCOME_XFAILED)
		reading->result = row->outcome == OUTCOME_PASSED ? TRIAL_RESULT_PASSED : TRIAL_RESULT_SKIPPED;
	return false;
}

static struct reading read_test(struct scope trial, const struct failure_cluster *cluster, int test)
{
	struct reading reading = { .cluster = cluster,
				   .node = store_find_node(loop.store, trial.campaign, cluster->nodeids.items[test]),
				   .verdict.outcome = OUTCOME_PENDING,
				   .result = TRIAL_RESULT_NO_RESULT };

	store_visit_result(loop.store, trial, reading.node, read_result, &reading);
	return reading;
}

static enum trial_ending ending_of(const struct run *trial, const struct failure_cluster *cluster)
{
	struct trial_facts facts = { .last = read_test(run_scope(trial), cluster, 0).verdict,
				     .processes = store_count_processes(loop.store, run_scope(trial)) };

	if (!run_trial_facts(trial, &facts))
		return TRIAL_NO_TEST;
	return run_view(trial).plan->runs_each ? TRIAL_HAS_VERDICT : trial_judge(&facts);
}

static void add_past_trial(struct failure_cluster *cluster, const struct run *trial, enum trial_ending ending)
{
	struct search_step step = search_step_decode(run_view(trial).plan->variation.search_step);
	struct buf results = { 0 };

	for (int test = step.first; test < step.first + step.count; test++) {
		struct reading reading = { .result = TRIAL_RESULT_NO_RESULT };

		if (ending == TRIAL_HAS_VERDICT)
			reading = read_test(run_scope(trial), cluster, test);
		buf_putc(&results, (char)reading.result);
		cluster->is_hazard |= cluster->only_order && !step.to && reading.result == TRIAL_RESULT_FAILED &&
				      ledger_is_hazard(reading.verdict.cause);
	}
	if (ending != TRIAL_HAS_VERDICT)
		str_assign(&cluster->obstacle, trial_obstacle(ending));
	*ARRAY_PUSH(cluster->trials.items, cluster->trials.count) =
		(struct past_trial){ .step = step, .results = buf_take(&results) };
}

static void learn(struct run *run, const struct run *trial)
{
	struct run_view view = run_view(trial);
	SCOPED(diagnosis_state) struct diagnosis_state state = load_state(run);
	struct failure_cluster *cluster = &state.clusters[view.plan->variation.cluster];
	enum trial_ending ending = ending_of(trial, cluster);

	/* A trial without a step is one that the bisection of an earlier release had begun. */
	if (ending == TRIAL_DISTURBED || !view.plan->variation.search_step)
		return;
	cluster->broken = ending == TRIAL_BROKE ? (cluster->broken + 1) % MOST_BROKEN_TRIALS : 0;
	if (!cluster->broken)
		add_past_trial(cluster, trial, ending);
	if (view.record->unread.count) {
		strv_drop(&cluster->unread);
		strv_extend(&cluster->unread, view.record->unread.items);
	}
	diagnosis_state_save(loop.store, run_scope(run), &state);
}

static void conclude(struct run *run)
{
	SCOPED(diagnosis_state) struct diagnosis_state state = load_state(run);
	SCOPED(json) cJSON *answer = findings_answer(&state);

	if (state.count && state.clusters->only_order) {
		SCOPED(repro_source) struct repro_source source = { 0 };
		struct strv *tests = &state.clusters->polluters;
		bool has_failed = is_choice("found|fails_alone", json_str(answer, "result"));

		strv_push(tests, cluster_lead(state.clusters));
		/* The run's origins are those of its last trial, which collected just what these tests need. */
		SCOPED(str) char *repro =
			has_failed ? repro_source_command(&source, loop.store, run_scope(run), tests) : NULL;

		json_set_str(answer, "repro", repro);
	}
	SCOPED(str) char *text = json_text(answer);

	run_conclude(run, text);
}

/* The first trial of a diagnosis is its control, which changes nothing. */
const struct experiment_kind DIAGNOSIS = { .name = "diagnosis",
					   .has_budget = true,
					   .keeps_first_verdict = true,
					   .next = next,
					   .learn = learn,
					   .conclude = conclude };

const struct experiment_kind BISECTION = { .name = "bisection", .next = next, .learn = learn, .conclude = conclude };
