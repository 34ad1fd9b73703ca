#include "daemon/engine/spare.h"

#include "common/clock.h"
#include "daemon/core/spares.h"
#include "daemon/engine/dispatch.h"
#include "daemon/engine/run_private.h"
#include "daemon/engine/shared_gpu.h"

static const double PLAN_INTERVAL = 0.25;
enum { MOST_PIECES_AHEAD = 8, MOST_SPARE_DEATHS = 2 };

struct spare_plan {
	const char *files[1 + MOST_PIECES_AHEAD];
	struct upcoming_piece upcoming[1 + MOST_PIECES_AHEAD];
	size_t count;
};

void spares_claim_guesses(struct run *run)
{
	SLOT_EACH(slot, run)
		claim_prefer(&run->work->queue, slot->id, slot_warm_suite(slot), pool_slots(&run->pool));
}

/* Counts the processes on this slot's host that are still importing while their slots wait for them. */
static int count_importing(const struct slot *own)
{
	int count = 0;

	SLOT_EACH(slot, own->context.run)
		if (slot->current && slot->current->state <= BATCH_STARTING &&
		    str_equal(slot->context.host, own->context.host))
			count++;
	return count;
}

static struct spare_facts facts_for_spares(const struct slot *slot)
{
	const struct run *run = slot->context.run;
	int contexts = shared_gpu_contexts(run, slot->context.grant->devices);

	return (struct spare_facts){
		.chosen_cap = run->settings.spares,
		.cores = slot->cores,
		.slots_on_host = pool_is_remote(&run->pool) ? 1 : pool_slots(&run->pool),
		.contexts = contexts && contexts < run->settings.jobs ? 1 : contexts / run->settings.jobs,
		.memory = slot->memory,
		.process_memory = run->pace.process_memory,
		.failure_rate = run->settings.goes_on ? 0 : run->pace.failure_rate,
		.retries = run->settings.policy.repeat > 1 ? 0 : run->settings.policy.retries,
		.batch_size = slot->piece == NO_PIECE || !run->work
				      ? run->settings.batch_size
				      : run->work->suites[run->work->queue.pieces[slot->piece].suite].batch_size,
		.start_cost = run->pace.start_cost
	};
}

static void add_file(struct spare_plan *plan, const char *file, struct upcoming_piece piece)
{
	plan->files[plan->count] = file;
	plan->upcoming[plan->count++] = piece;
}

static void add_piece(struct spare_plan *plan, const struct slot *slot, int index)
{
	const struct work *work = slot->context.run->work;
	const struct piece *piece = &work->queue.pieces[index];
	int first = piece->from;

	if (!piece->open || piece->exclusive || work->suites[piece->suite].spare_deaths >= MOST_SPARE_DEATHS)
		return;
	while (work->queue.nodes[first].piece != index)
		first++;
	const struct queue_node *node = &work->queue.nodes[first];
	const struct batch *batch = index == slot->piece ? slot->current : NULL;
	struct upcoming_piece upcoming = { .open = piece->open,
					   .pace = queue_suite_pace(&work->queue, piece->suite,
								    slot->context.run->pace.start_cost),
					   .has_process = batch && batch->state < BATCH_STOPPING };

	if (slot->context.run->settings.policy.repeat == 1)
		upcoming.failures_so_far = node->ledger.counted + node->pending;
	add_file(plan, work->suites[piece->suite].path, upcoming);
}

static bool is_choosing_next(const struct slot *slot)
{
	const struct queue *queue = &slot->context.run->work->queue;

	for (size_t i = 0; i < queue->piece_count; i++)
		if (queue->pieces[i].reserved_by == slot->id)
			return true;
	return slot->piece == NO_PIECE || claim_is_due(queue, slot->piece, slot->context.run->pace.start_cost);
}

static void add_likely_share(struct spare_plan *plan, struct slot *slot)
{
	const struct work *work = slot->context.run->work;
	struct claim claim = dispatch_claim(slot);
	int suite = claim_likely_share(&work->queue, slot->piece, &claim);

	if (suite >= 0 && work->suites[suite].spare_deaths < MOST_SPARE_DEATHS)
		add_file(plan, work->suites[suite].path, (struct upcoming_piece){ .open = 1, .pace = 1 });
}

static void add_pieces(struct spare_plan *plan, struct slot *slot, int cap)
{
	const struct run *run = slot->context.run;
	int slots = pool_slots(&run->pool), ahead[MOST_PIECES_AHEAD];
	struct claim claim = dispatch_claim(slot);
	size_t wanted = slots > 1 ? is_choosing_next(slot) : (size_t)fmin(cap, MOST_PIECES_AHEAD);
	size_t count = claim_reserve(&run->work->queue, &claim, ahead, wanted);

	if (slot->piece != NO_PIECE)
		add_piece(plan, slot, slot->piece);
	for (size_t i = 0; i < count; i++)
		add_piece(plan, slot, ahead[i]);
	if (slots > 1 && wanted && !count && slot->piece != NO_PIECE)
		add_likely_share(plan, slot);
}

/* Until discovery is over, a spare would be started without the surroundings of the file's group. */
static bool has_own_surroundings(const struct run *run, const char *file)
{
	ARRAY_EACH(group, run->plan.groups.items, run->plan.groups.count)
		if ((group->label || group->env.count || group->handler || group->gpus || group->uses_ports) &&
		    strv_contains(&group->files, file))
			return true;
	return false;
}

/* While discovery runs, each slot starts a spare for one of the files that will probably come first. */
static void add_guess(struct spare_plan *plan, const struct slot *slot)
{
	const struct strv *guesses = &slot->context.run->plan.guesses;
	const char *guess = slot->id <= (int)guesses->count ? guesses->items[slot->id - 1] : NULL;

	/* One core is left to discovery, unless that would leave no guess at all. */
	if (guess && !slot->guess_failed && !slot->context.run->settings.is_session &&
	    !has_own_surroundings(slot->context.run, guess) && (slot->id == 1 || slot->id < slot->cores))
		add_file(
			plan, guess,
			(struct upcoming_piece){ .open = slot->context.run->pace.failure_rate > 0 ? 2 : 1, .pace = 1 });
}

static int count_spares(const struct slot *slot, const char *file)
{
	int count = 0;

	LIST_EACH(batch, slot->batches)
		if (batch_is_spare(batch->state) && (!file || str_equal(batch->file, file)))
			count++;
	return count;
}

/* Stops the spares that the plan has no use for, and starts those that it lacks. */
static void follow(struct slot *slot, const struct spare_plan *plan, int cap)
{
	LIST_EACH(batch, slot->batches) {
		bool may_serve = !batch_is_spare(batch->state);

		for (size_t i = 0; i < plan->count; i++)
			may_serve |= batch_serves(batch, plan->files[i], false);
		if (!may_serve)
			batch_apply(batch, BATCH_STOP, CAUSE_NONE);
	}
	/* While the cores are busy with imports that a slot is waiting for, a new spare would only slow those down. */
	if (count_importing(slot) >= fmax(slot->cores, 2)) {
		loop_wake_in(PLAN_INTERVAL);
		return;
	}
	for (size_t i = 0; i < plan->count; i++)
		while (count_spares(slot, plan->files[i]) < plan->upcoming[i].wanted && count_spares(slot, NULL) < cap)
			slot_start(slot, BATCH_SPARE_STARTING, (struct job){ .file = plan->files[i] });
}

void spares_adjust(struct slot *slot)
{
	struct run *run = slot->context.run;
	struct spare_plan plan = { 0 };

	if (run->phase == RUN_UNDISCOVERED || run->phase == RUN_FROZEN || run->phase == RUN_LOADING ||
	    mono_now() < slot->next_spares_at)
		return;
	/* The process that has collected the suite waits as a spare, and must be left to get its tests. */
	if (run->settings.has_one_process && (!run->settings.spares || !run->work))
		return;
	struct spare_facts facts = facts_for_spares(slot);
	int cap = spares_cap(&facts);

	slot->next_spares_at = mono_now() + PLAN_INTERVAL;
	if (run->work)
		add_pieces(&plan, slot, cap);
	else
		add_guess(&plan, slot);
	spares_plan(&facts, plan.upcoming, plan.count);
	follow(slot, &plan, cap);
}
