/* Keeping a slot's spares in line with what it will need next. */
#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/core/spares.h"
#include "daemon/engine/slot.h"
#include "daemon/engine/work.h"

static const double PLAN_INTERVAL = 0.25;
enum { MOST_PIECES_AHEAD = 8, MOST_SPARE_DEATHS = 2 };

struct wish_list {
	const char *files[1 + MOST_PIECES_AHEAD];
	struct outlook outlooks[1 + MOST_PIECES_AHEAD];
	size_t count;
};

void spares_drop(struct slot *slot)
{
	LIST_EACH(batch, slot->batches)
		if (batch->role == ROLE_SPARE)
			batch_interrupt(slot, batch, NULL, false);
}

void spares_note_death(struct slot *slot, const char *file)
{
	struct work *work = slot->run->work;

	slot->guess_failed = true;
	for (size_t suite = 0; work && suite < work->suite_count; suite++)
		work->suites[suite].spare_deaths += str_equal(work->suites[suite].path, file);
}

int spares_warm_suite(const struct slot *slot)
{
	const struct work *work = slot->run->work;
	int found = -1;

	LIST_EACH(batch, slot->batches)
		for (size_t suite = 0; batch->role == ROLE_SPARE && suite < work->suite_count; suite++)
			found = str_equal(work->suites[suite].path, batch->file) ? (int)suite : found;
	return found;
}

void spares_claim_guesses(struct run *run)
{
	LIST_EACH(holding, run->holdings)
		LIST_EACH(slot, holding->slots)
			claim_prefer(&run->work->queue, slot->id, spares_warm_suite(slot), run_planned_slots(run));
}

/* The batches on this slot's host that are waited for, and still importing. */
static int count_importing(const struct slot *own)
{
	int count = 0;

	LIST_EACH(holding, own->run->holdings)
		LIST_EACH(slot, holding->slots)
			count += slot->current && !slot->current->ready && str_equal(slot->host, own->host);
	return count;
}

static struct spare_facts gather(const struct slot *slot)
{
	const struct run *run = slot->run;

	return (struct spare_facts){
		.chosen_cap = run->settings.spares,
		.cores = slot->cores,
		.slots_on_host = run->kind == ON_CLUSTER ? 1 : run_planned_slots(run),
		.memory = slot->memory,
		.process_memory = run->process_memory,
		.failure_rate = run->settings.goes_on ? 0 : run->failure_rate,
		.retries = run->settings.policy.repeat > 1 ? 0 : run->settings.policy.retries,
		.batch_size = slot->piece == NO_PIECE || !run->work
				      ? run->settings.batch_size
				      : run->work->suites[run->work->queue.pieces[slot->piece].suite].batch_size,
		.start_cost = run->start_cost
	};
}

static void add_piece(struct wish_list *list, const struct slot *slot, int index)
{
	const struct work *work = slot->run->work;
	const struct piece *piece = &work->queue.pieces[index];
	int first = piece->from;

	if (!piece->open || piece->exclusive || work->suites[piece->suite].spare_deaths >= MOST_SPARE_DEATHS)
		return;
	while (work->queue.nodes[first].piece != index)
		first++;
	const struct queue_node *node = &work->queue.nodes[first];
	const struct batch *batch = index == slot->piece ? slot->current : NULL;

	list->files[list->count] = work->suites[piece->suite].path;
	list->outlooks[list->count++] = (struct outlook){
		.open = piece->open,
		.pace = queue_suite_pace(&work->queue, piece->suite, slot->run->start_cost),
		.has_process = batch && !batch->stopping,
		.failures_so_far = slot->run->settings.policy.repeat > 1 ? 0 : node->ledger.counted + node->unsettled
	};
}

static bool is_choosing_next(const struct slot *slot)
{
	const struct queue *queue = &slot->run->work->queue;

	for (size_t i = 0; i < queue->piece_count; i++)
		if (queue->pieces[i].reserved_by == slot->id)
			return true;
	return slot->piece == NO_PIECE || claim_is_due(queue, slot->piece, slot->run->start_cost);
}

static void add_likely_share(struct wish_list *list, const struct slot *slot)
{
	const struct work *work = slot->run->work;
	struct claim claim = slot_claim(slot);
	int suite = claim_likely_share(&work->queue, slot->piece, &claim);

	if (suite >= 0 && work->suites[suite].spare_deaths < MOST_SPARE_DEATHS) {
		list->files[list->count] = work->suites[suite].path;
		list->outlooks[list->count++] = (struct outlook){ .open = 1, .pace = 1 };
	}
}

static void list_pieces(struct wish_list *list, const struct slot *slot, int cap)
{
	const struct run *run = slot->run;
	int slots = run_planned_slots(run), ahead[MOST_PIECES_AHEAD];
	size_t wanted = slots > 1 ? is_choosing_next(slot) : (size_t)fmin(cap, MOST_PIECES_AHEAD);
	size_t count = claim_reserve(&run->work->queue, slot->id, slots, ahead, wanted);

	if (slot->piece != NO_PIECE)
		add_piece(list, slot, slot->piece);
	for (size_t i = 0; i < count; i++)
		add_piece(list, slot, ahead[i]);
	if (slots > 1 && wanted && !count && slot->piece != NO_PIECE)
		add_likely_share(list, slot);
}

/* Before the manifest exists, each slot bets on one of the first files. */
static void list_guess(struct wish_list *list, const struct slot *slot)
{
	const cJSON *guess = cJSON_GetArrayItem(json_get(slot->run->project, "guesses"), slot->id - 1);

	/* A bet must not take discovery's core. */
	if (guess && !slot->guess_failed && !slot->run->settings.is_session &&
	    (slot->id == 1 || slot->id < slot->cores)) {
		list->files[0] = guess->valuestring;
		list->outlooks[list->count++] =
			(struct outlook){ .open = slot->run->failure_rate > 0 ? 2 : 1, .pace = 1 };
	}
}

static int count_spares(const struct slot *slot, const char *file)
{
	int count = 0;

	LIST_EACH(batch, slot->batches)
		count += batch->role == ROLE_SPARE && (!file || str_equal(batch->file, file));
	return count;
}

static void follow(struct slot *slot, const struct wish_list *list, int cap)
{
	LIST_EACH(batch, slot->batches) {
		bool may_serve = batch->role != ROLE_SPARE;

		for (size_t i = 0; i < list->count; i++)
			may_serve |= batch_serves(slot, batch, list->files[i]);
		if (!may_serve)
			batch_interrupt(slot, batch, NULL, false);
	}
	/* A spare would only slow those down. */
	if (count_importing(slot) >= fmax(slot->cores, 2)) {
		engine_wake_in(PLAN_INTERVAL);
		return;
	}
	for (size_t i = 0; i < list->count; i++)
		while (count_spares(slot, list->files[i]) < list->outlooks[i].wanted && count_spares(slot, NULL) < cap)
			batch_start_for(slot, ROLE_SPARE, list->files[i]);
}

void spares_adjust(struct slot *slot)
{
	struct run *run = slot->run;
	struct wish_list list = { 0 };

	if (!slot->ready || slot->check_due || slot_is_checking(slot) || slot->holding->exclusive ||
	    slot->holding->is_probe || run->is_bisection || run->probing || run->probe_due ||
	    (run->frozen ? !run->work : !run->discovery && !run->freezing) || mono_now() < slot->next_spares_at)
		return;
	struct spare_facts facts = gather(slot);
	int cap = spares_cap(&facts);

	slot->next_spares_at = mono_now() + PLAN_INTERVAL;
	if (run->work)
		list_pieces(&list, slot, cap);
	else
		list_guess(&list, slot);
	spares_plan(&facts, list.outlooks, list.count);
	follow(slot, &list, cap);
}
