/* judge_pending.c - attempts that cannot be judged yet, because they wait for a GPU check or for a sample. */
#include "common/mem.h"
#include "daemon/core/judge.h"

/* The waived failures of one batch that have one signature. */
struct sample_group {
	struct sample_group *next;
	long batch;
	int signature;
	struct attempt_list pending;
	int *samples; /* the tests that are being rerun; NULL until the batch is over */
	size_t sample_count;
};

static void append(struct attempt_list *list, struct ended_attempt *attempt)
{
	attempt->next = NULL;
	if (list->last)
		list->last->next = attempt;
	else
		list->first = attempt;
	list->last = attempt;
}

/* Empties the list, and returns what it had. */
static struct ended_attempt *take_all(struct attempt_list *list)
{
	struct ended_attempt *first = list->first;

	*list = (struct attempt_list){ 0 };
	return first;
}

void judge_hold_for_check(struct ended_attempt *attempt)
{
	struct gpu_watch *gpu = attempt->gpu;
	double due = attempt->process.young_until;

	attempt->waited = WAITED_FOR_CHECK;
	append(&gpu->pending, attempt);
	if (outcome_is_failure(attempt->seen.outcome))
		gpu->failures++;
	if (attempt->needs_no_check && (gpu->next_due == 0 || due < gpu->next_due))
		gpu->next_due = due;
}

enum selection {
	SELECT_ALL,
	SELECT_CHECKED, /* those that ended before the latest check began */
	SELECT_YOUNG,   /* those whose process may have started during a reset */
	SELECT_DUE,     /* skips whose process has outlived that risk */
};

static bool is_selected(const struct ended_attempt *attempt, enum selection selection, double now)
{
	bool is_young = now < attempt->process.young_until;

	return selection == SELECT_ALL || (selection == SELECT_CHECKED && attempt->ended_before_check) ||
	       (selection == SELECT_YOUNG && is_young) ||
	       (selection == SELECT_DUE && attempt->needs_no_check && !is_young);
}

static struct gpu_step release(struct gpu_watch *gpu, enum selection selection, enum gpu_finding finding, double now)
{
	struct attempt_list released = { 0 };

	gpu->failures = 0;
	gpu->next_due = 0;
	LIST_EACH(attempt, take_all(&gpu->pending)) {
		if (!is_selected(attempt, selection, now)) {
			judge_hold_for_check(attempt);
		} else if (selection == SELECT_YOUNG && judge_needs_own_check(attempt)) {
			attempt->process.gpu = finding;
			judge_hold_for_check(attempt);
		} else {
			/* A healthy GPU does not clear a process that started while no GPU could be seen. */
			bool stays_unsound = attempt->process.gpu == GPU_UNSOUND && finding != GPU_FAILED;

			attempt->finding = stays_unsound ? GPU_UNSOUND : finding;
			append(&released, attempt);
		}
	}
	return (struct gpu_step){ .released = released.first };
}

double judge_unchecked_since(const struct gpu_watch *gpu)
{
	return gpu->failures && !gpu->awaits_neighbours ? gpu->failed_since : INFINITY;
}

/*
 * When a test resets a hive, the check on its own GPU fails, but a check on another GPU, whose test was only a victim,
 * may pass. So nothing is cleared while a neighbour has an earlier failure that has not been checked yet.
 */
static struct gpu_step tick(struct gpu_watch *gpu, struct gpu_facts facts)
{
	bool has_something_to_clear = gpu->pending.first || facts.is_discovering;

	if (gpu->awaits_neighbours &&
	    (!has_something_to_clear || facts.neighbours_failed_since > gpu->check_passed_at)) {
		struct gpu_step step = release(gpu, SELECT_CHECKED, GPU_HEALTHY, facts.now);

		gpu->awaits_neighbours = false;
		gpu->failed_since = 0;
		step.check_counts = true;
		return step;
	}
	if (!gpu->failures)
		gpu->failed_since = 0;
	else if (gpu->failed_since == 0)
		gpu->failed_since = facts.now;
	if (gpu->next_due > 0 && gpu->next_due <= facts.now && !gpu->failures &&
	    facts.neighbours_failed_since > gpu->next_due)
		return release(gpu, SELECT_DUE, GPU_HEALTHY, facts.now);
	return (struct gpu_step){ 0 };
}

struct gpu_step judge_gpu_step(struct gpu_watch *gpu, enum gpu_event event, struct gpu_facts facts)
{
	switch (event) {
	case WATCH_TICK:
		return tick(gpu, facts);
	case WATCH_CHECK_BEGAN:
		/* A test that ends later may break the GPU after the check has looked. */
		LIST_EACH(attempt, gpu->pending.first)
			attempt->ended_before_check = true;
		break;
	case WATCH_CHECK_PASSED:
		gpu->awaits_neighbours = gpu->finding == GPU_HEALTHY;
		gpu->check_passed_at = facts.now;
		break;
	case WATCH_FAULT_IN_HIVE:
		return release(gpu, SELECT_ALL, GPU_FAILED, facts.now);
	case WATCH_FAULT_ELSEWHERE:
		return release(gpu, SELECT_YOUNG, GPU_UNSOUND, facts.now);
	case WATCH_GPU_FAILED:
	case WATCH_WRONG_RESULTS:
		gpu->awaits_neighbours = false;
		gpu->finding = event == WATCH_GPU_FAILED ? GPU_FAILED : GPU_UNSOUND;
		return release(gpu, SELECT_ALL, gpu->finding, facts.now);
	case WATCH_GIVEN_UP:
		return release(gpu, SELECT_ALL, GPU_UNCHECKED, facts.now);
	}
	return (struct gpu_step){ 0 };
}

void judge_hold_for_sample(struct judge *judge, struct ended_attempt *attempt)
{
	struct sample_group *group = judge->sample_groups;

	while (group && (group->batch != attempt->batch || group->signature != attempt->signature || group->samples))
		group = group->next;
	if (!group) {
		group = xcalloc(1, sizeof *group);
		*group = (struct sample_group){ .next = judge->sample_groups,
						.batch = attempt->batch,
						.signature = attempt->signature };
		judge->sample_groups = group;
	}
	attempt->waited = WAITED_FOR_SAMPLE;
	attempt->gpu = NULL; /* It is done with its GPU, whose allocation may end first. */
	attempt->is_sample = waiver_takes_sample(judge_signature(judge, attempt->signature));
	append(&group->pending, attempt);
}

/* A failure that does not stand is judged like any that followed another: it is void, and gets a fresh process. */
static void release_waived(struct attempt_list *released, struct ended_attempt *attempt, bool stands)
{
	attempt->is_waived = stands;
	attempt->process.follows_failure = !stands;
	append(released, attempt);
}

/* The last failure is always a sample, since it had the most tests before it in its process. */
static void release_samples(struct judge *judge, struct sample_group *group, struct attempt_list *released)
{
	group->pending.last->is_sample = true;
	LIST_EACH(attempt, take_all(&group->pending)) {
		if (!attempt->is_sample) {
			append(&group->pending, attempt);
			continue;
		}
		*ARRAY_PUSH(group->samples, group->sample_count) = attempt->node;
		judge->tests[attempt->node].sample = SAMPLE_DUE;
		judge->tests[attempt->node].signature = group->signature;
		release_waived(released, attempt, false);
	}
}

/* The group's failures stand only if each sample has failed in the same way. One that was excluded shows nothing. */
static enum sample_result result_of(const struct judge *judge, const struct sample_group *group)
{
	enum sample_result result = group->samples ? SAMPLE_AGREES : SAMPLE_DUE;

	if (!waiver_is_established(judge_signature(judge, group->signature)))
		return SAMPLE_DIFFERS;
	ARRAY_EACH(node, group->samples, group->sample_count) {
		enum sample_result sample = judge->tests[*node].sample;

		if (sample == SAMPLE_DIFFERS || (sample == SAMPLE_DUE && judge->queue->nodes[*node].piece == NO_PIECE))
			return SAMPLE_DIFFERS;
		if (sample == SAMPLE_DUE)
			result = SAMPLE_DUE;
	}
	return result;
}

static void dissolve(struct judge *judge, struct sample_group *group, struct attempt_list *released, bool stands)
{
	LIST_EACH(attempt, group->pending.first)
		release_waived(released, attempt, stands);
	LIST_UNLINK(judge->sample_groups, group);
	free(group->samples);
	free(group);
}

struct ended_attempt *judge_sample_step(struct judge *judge, const long *running, size_t count, bool is_cancelled)
{
	struct attempt_list released = { 0 };

	LIST_EACH(group, judge->sample_groups) {
		bool is_running = false;

		ARRAY_EACH(batch, running, count)
			is_running |= *batch == group->batch;
		if (!group->samples && !is_running)
			release_samples(judge, group, &released);
		enum sample_result result = is_cancelled ? SAMPLE_DIFFERS : result_of(judge, group);

		if (result != SAMPLE_DUE)
			dissolve(judge, group, &released, result == SAMPLE_AGREES);
	}
	return released.first;
}

struct ended_attempt *judge_abandon_samples(struct judge *judge)
{
	struct attempt_list released = { 0 };

	LIST_EACH(group, judge->sample_groups)
		dissolve(judge, group, &released, false);
	return released.first;
}
