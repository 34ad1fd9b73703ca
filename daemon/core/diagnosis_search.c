#include "daemon/core/diagnosis_search.h"

#include "common/mem.h"

enum { ALTERNATIONS = 2, RUNS_FOR_A_RATE = 10, RUNS_FOR_NO_FAILURE = 6, MOST_SPOILERS = 4, SAMPLE = 8 };

struct replay {
	const struct diagnosis_search *search;
	bool *is_taken; /* For each past trial, whether the replay has used it yet. */
	struct conclusion out;
};

bool search_steps_are_equal(const struct search_step *a, const struct search_step *b)
{
	return a->changes == b->changes && a->stage == b->stage && a->from == b->from && a->to == b->to &&
	       a->first == b->first && a->count == b->count;
}

/* Returns the results of the next past trial of this step. If there is none, that is the trial to run next. */
static const char *take_trial(struct replay *replay, struct search_step step)
{
	for (size_t i = 0; !replay->out.needs_trial && i < replay->search->trial_count; i++) {
		if (!replay->is_taken[i] && search_steps_are_equal(&replay->search->trials[i].step, &step)) {
			replay->is_taken[i] = true;
			return replay->search->trials[i].results;
		}
	}
	if (!replay->out.needs_trial)
		replay->out.next = step;
	replay->out.needs_trial = true;
	return NULL;
}

static enum trial_result run_lead(struct replay *replay, struct search_step step)
{
	/* A bisection has no budget to end it, and the next trial would most likely break or outlast its window too. */
	if (replay->search->only_order && replay->out.lacks_result)
		return TRIAL_RESULT_NO_RESULT;
	step.count = 1;
	const char *results = take_trial(replay, step);

	replay->out.lacks_result |= results && results[0] == TRIAL_RESULT_NO_RESULT && !step.changes && !step.stage;
	return results ? (enum trial_result)results[0] : TRIAL_RESULT_NO_RESULT;
}

static enum trial_result run_with(struct replay *replay, change_set changes)
{
	enum trial_result result = run_lead(replay, (struct search_step){ .changes = changes });

	replay->out.in_vain |= result == TRIAL_RESULT_FAILED ? changes : 0;
	return result;
}

static enum trial_result run_control(struct replay *replay)
{
	enum trial_result result = run_lead(replay, (struct search_step){ 0 });

	if (result == TRIAL_RESULT_PASSED || result == TRIAL_RESULT_FAILED)
		replay->out.runs++;
	if (result == TRIAL_RESULT_FAILED)
		replay->out.failures++;
	return result;
}

static bool is_flaky(const struct replay *replay)
{
	return replay->out.failures && replay->out.failures < replay->out.runs;
}

static void run_controls_up_to(struct replay *replay, int runs)
{
	for (int left = runs - replay->out.runs; left > 0; left--)
		if (!replay->search->is_hazard || !replay->out.failures)
			run_control(replay);
}

static int count_of(change_set changes)
{
	return __builtin_popcountll((uint64_t)changes) + __builtin_popcountll((uint64_t)(changes >> 64));
}

static change_set first_of(change_set changes, int count)
{
	change_set rest = changes;

	while (count--)
		rest &= rest - 1;
	return changes & ~rest;
}

/* Reduces changes that cure the test to those it needs. The shortest prefix that cures ends with a needed one. */
static change_set reduce(struct replay *replay, change_set changes)
{
	change_set needed = 0;

	while (changes && !replay->out.needs_trial) {
		int failing = 0, passing = count_of(changes);

		while (passing - failing > 1) {
			int half = (failing + passing) / 2;

			if (run_with(replay, needed | first_of(changes, half)) == TRIAL_RESULT_PASSED)
				passing = half;
			else
				failing = half;
		}
		needed |= first_of(changes, passing) & ~first_of(changes, failing);
		changes = first_of(changes, failing);
		if (changes && run_with(replay, needed) == TRIAL_RESULT_PASSED)
			break;
	}
	return needed;
}

/* Returns the smallest cure in the group, or 0. A change that spoils the test would hide a cure, so it is left out. */
static change_set search_group(struct replay *replay, change_set group)
{
	for (int spoilers = 0; spoilers <= MOST_SPOILERS && (group &= ~replay->out.spoiling); spoilers++) {
		enum trial_result result = run_with(replay, group);
		int sound = 0, spoiled = count_of(group);

		while (result != TRIAL_RESULT_PASSED && result != TRIAL_RESULT_FAILED && spoiled - sound > 1) {
			int half = (sound + spoiled) / 2;
			enum trial_result of_half = run_with(replay, first_of(group, half));

			if (of_half == TRIAL_RESULT_PASSED)
				return reduce(replay, first_of(group, half));
			if (of_half == TRIAL_RESULT_FAILED)
				sound = half;
			else
				spoiled = half;
		}
		if (result == TRIAL_RESULT_PASSED)
			return reduce(replay, group);
		if (result == TRIAL_RESULT_FAILED || replay->out.needs_trial)
			break;
		replay->out.spoiling |= first_of(group, spoiled) & ~first_of(group, sound);
	}
	return 0;
}

/* Takes one change for each key: the first in `wanted`, or else in `others`, since a cure may need two changes. */
static change_set compatible(const struct diagnosis_search *search, change_set wanted, change_set others)
{
	const change_set sources[] = { wanted, others };
	bool has_key[MOST_CHANGES] = { 0 };
	change_set group = 0;

	for (size_t i = 0; i < ARRAY_LEN(sources); i++) {
		for (int change = 0; change < search->changes; change++) {
			if ((sources[i] & change_bit(change)) && !has_key[search->keys[change]]) {
				has_key[search->keys[change]] = true;
				group |= change_bit(change);
			}
		}
	}
	return group;
}

static change_set usual_changes(const struct diagnosis_search *search)
{
	return (search->changes < MOST_CHANGES ? change_bit(search->changes) - 1 : ~(change_set)0) & ~search->apart;
}

static change_set find_cure(struct replay *replay)
{
	const struct diagnosis_search *search = replay->search;
	const change_set tiers[] = { search->earlier, search->likely, usual_changes(search), search->apart };

	for (size_t tier = 0; tier < ARRAY_LEN(tiers); tier++) {
		change_set left = tiers[tier] & ~replay->out.spoiling;

		if (tier + 1 == ARRAY_LEN(tiers))
			left &= ~replay->out.in_vain;
		while (left && !replay->out.needs_trial) {
			change_set group = compatible(search, left, tiers[tier]), cure = search_group(replay, group);

			if (cure)
				return cure;
			left &= ~group;
		}
	}
	return 0;
}

/* A flaky test may have passed by chance, so it must fail without the cure and pass with it several times in turn. */
static bool alternates(struct replay *replay, change_set cure)
{
	for (int i = 0; i < ALTERNATIONS; i++)
		if (run_control(replay) != TRIAL_RESULT_FAILED || run_with(replay, cure) != TRIAL_RESULT_PASSED)
			return false;
	return replay->search->is_of_release_1_1 || run_with(replay, cure) == TRIAL_RESULT_PASSED;
}

static void look_for_cure(struct replay *replay)
{
	change_set cure = find_cure(replay);

	if (cure && alternates(replay, cure)) {
		replay->out.finding = FINDING_CHANGE;
		replay->out.changes = cure;
	} else if (cure) {
		run_controls_up_to(replay, RUNS_FOR_A_RATE);
	}
}

/* The predecessors [from, to). */
struct range {
	int from, to;
};

static bool fails_after(struct replay *replay, struct range range)
{
	return run_lead(replay, (struct search_step){ .from = range.from, .to = range.to }) == TRIAL_RESULT_FAILED;
}

/*
 * Assumes that one predecessor is enough, and keeps the half that must then have it. All these trials together run
 * each predecessor about once, which matters where there are thousands. Returns an empty range if the assumption fails.
 */
static struct range find_single(struct replay *replay)
{
	struct range left = { .from = 0, .to = replay->search->predecessors };
	bool was_seen_to_fail = true;

	while (left.to - left.from > 1) {
		int middle = (left.from + left.to) / 2;

		was_seen_to_fail = fails_after(replay, (struct range){ .from = left.from, .to = middle });
		if (was_seen_to_fail)
			left.to = middle;
		else
			left.from = middle;
	}
	return was_seen_to_fail || fails_after(replay, left) ? left : (struct range){ 0 };
}

/* The shortest prefix after which the lead fails; or the last test of that prefix, if it is enough by itself. */
static struct range find_prefix(struct replay *replay)
{
	int passing = 0, failing = replay->search->predecessors;

	while (failing - passing > 1) {
		int half = (passing + failing) / 2;

		if (fails_after(replay, (struct range){ .to = half }))
			failing = half;
		else
			passing = half;
	}
	struct range last = { .from = failing - 1, .to = failing };

	return failing == 1 || fails_after(replay, last) ? last : (struct range){ .to = failing };
}

/*
 * A search ends somewhere even for a test that fails at random, so its own trials prove nothing. With these, the lead
 * has passed five times alone and failed four times after the suspects. At any rate of failure, chance does that at
 * most about once in 500 times.
 */
static bool is_confirmed(struct replay *replay, struct range suspects)
{
	for (int i = 0; i < ALTERNATIONS; i++)
		if (run_control(replay) != TRIAL_RESULT_PASSED || !fails_after(replay, suspects))
			return false;
	if (replay->search->is_of_release_1_1 && run_control(replay) != TRIAL_RESULT_PASSED)
		return false;
	return fails_after(replay, suspects);
}

static void look_for_polluter(struct replay *replay)
{
	int count = replay->search->predecessors;
	struct range suspects = { 0 };

	if (count && fails_after(replay, (struct range){ .to = count })) {
		if (!replay->search->is_of_release_1_1)
			suspects = find_single(replay);
		if (!suspects.to)
			suspects = find_prefix(replay);
	}
	if (suspects.to && is_confirmed(replay, suspects)) {
		replay->out.finding = FINDING_ORDER;
		replay->out.from = suspects.from;
		replay->out.to = suspects.to;
		return;
	}
	run_controls_up_to(replay, RUNS_FOR_NO_FAILURE);
	if (!replay->out.needs_trial)
		replay->out.finding = FINDING_NOT_REPRODUCED;
}

static bool stage_shows(struct replay *replay, enum stage stage, enum trial_result result)
{
	return run_lead(replay, (struct search_step){ .stage = stage }) == result;
}

/* Returns the first subsystem whose absence makes the test pass, twice, with a failure in between. */
static enum stage blame_subsystem(struct replay *replay, enum stage backend, enum stage last)
{
	for (enum stage stage = backend + 1; stage <= last; stage++)
		if (stage_shows(replay, stage, TRIAL_RESULT_PASSED) &&
		    stage_shows(replay, backend, TRIAL_RESULT_FAILED) &&
		    stage_shows(replay, stage, TRIAL_RESULT_PASSED))
			return stage;
	return STAGE_NONE;
}

/* A test that calls Inductor itself fails under any backend, but still obeys the subsystems. */
static enum stage find_stage(struct replay *replay)
{
	static const enum stage backends[][2] = { { STAGE_AOT_EAGER, STAGE_AOT_EAGER },
						  { STAGE_PARTITION, STAGE_DECOMPOSITION },
						  { STAGE_INDUCTOR, STAGE_LOWERINGS } };
	enum trial_result eager = run_lead(replay, (struct search_step){ .stage = STAGE_EAGER });
	enum stage passing = eager == TRIAL_RESULT_PASSED ? STAGE_EAGER : STAGE_NONE;

	if (eager == TRIAL_RESULT_FAILED)
		return replay->search->under_compiler ? blame_subsystem(replay, STAGE_INDUCTOR, STAGE_LOWERINGS)
						      : STAGE_NONE;
	for (size_t i = 0; i < ARRAY_LEN(backends) && (passing || replay->search->under_compiler); i++) {
		enum stage backend = backends[i][0];
		enum trial_result result = run_lead(replay, (struct search_step){ .stage = backend });

		passing = result == TRIAL_RESULT_PASSED ? backend : passing;
		if (result != TRIAL_RESULT_FAILED)
			continue;
		enum stage subsystem = blame_subsystem(replay, backend, backends[i][1]);

		if (subsystem || !passing)
			return subsystem;
		return stage_shows(replay, passing, TRIAL_RESULT_PASSED) &&
				       stage_shows(replay, backend, TRIAL_RESULT_FAILED) &&
				       stage_shows(replay, passing, TRIAL_RESULT_PASSED)
			       ? backend
			       : STAGE_NONE;
	}
	return STAGE_NONE;
}

static bool follows(const struct conclusion *found, enum trial_result without, enum trial_result with)
{
	if (found->finding == FINDING_CHANGE)
		return without == TRIAL_RESULT_FAILED && with == TRIAL_RESULT_PASSED;
	if (found->finding == FINDING_UNEXPLAINED)
		return with != TRIAL_RESULT_PASSED;
	return without != TRIAL_RESULT_FAILED;
}

/* Runs the next `count` tests of the cluster, and returns whether all behave as the lead does. */
static bool check_other_tests(struct replay *replay, int count, bool *differs)
{
	const struct conclusion *found = &replay->out;
	struct search_step step = { .first = found->checked, .count = count };
	const char *without = found->finding == FINDING_UNEXPLAINED ? NULL : take_trial(replay, step);
	bool all_follow = true;

	step.changes = found->finding == FINDING_CHANGE
			       ? found->changes
			       : compatible(replay->search, usual_changes(replay->search) & ~found->spoiling, 0);
	const char *with = found->finding <= FINDING_CHANGE ? take_trial(replay, step) : NULL;

	if (found->needs_trial)
		return true;
	for (int i = 0; i < count; i++) {
		differs[step.first + i] = !follows(found, without ? without[i] : TRIAL_RESULT_NO_RESULT,
						   with ? with[i] : TRIAL_RESULT_NO_RESULT);
		all_follow &= !differs[step.first + i];
	}
	replay->out.checked += count;
	return all_follow;
}

struct conclusion diagnosis_search_conclude(const struct diagnosis_search *search, bool *differs)
{
	SCOPED(mem) bool *is_taken = xcalloc(search->trial_count + 1, sizeof *is_taken);
	struct replay replay = { .search = search, .is_taken = is_taken, .out = { .checked = 1 } };
	struct conclusion *out = &replay.out;

	run_controls_up_to(&replay, CONTROLS);
	if (out->failures == CONTROLS)
		look_for_cure(&replay);
	else if (out->runs == CONTROLS && !out->failures)
		look_for_polluter(&replay);
	else if (!out->needs_trial && !out->failures)
		out->finding = FINDING_NOT_REPRODUCED;
	if (out->failures >= CONTROLS && !is_flaky(&replay) && !search->only_order &&
	    (search->under_compiler || out->finding != FINDING_CHANGE))
		out->stage = find_stage(&replay);
	if (is_flaky(&replay)) {
		run_controls_up_to(&replay, RUNS_FOR_A_RATE);
		out->finding = FINDING_FLAKY;
	}
	int others = search->tests - 1;

	if (others && (search->may_split || out->finding == FINDING_CHANGE) &&
	    !check_other_tests(&replay, others < SAMPLE ? others : SAMPLE, differs) && others > SAMPLE)
		check_other_tests(&replay, others - SAMPLE, differs);
	return *out;
}
