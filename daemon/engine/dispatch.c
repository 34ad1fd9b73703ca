#include "daemon/engine/dispatch.h"

#include "common/clock.h"
#include "daemon/core/demand.h"
#include "daemon/engine/env_check.h"
#include "daemon/engine/failure_domain.h"
#include "daemon/engine/neighbours.h"
#include "daemon/engine/run_private.h"
#include "daemon/engine/widths.h"
#include "daemon/intake/exclusions.h"

static const double CLAIM_INTERVAL = 0.1;

/* Where else a test can go that must avoid this slot's failure domains, now or soon. */
static struct domain_choice choice_of_domains(struct slot *slot)
{
	struct run *run = slot->context.run;
	struct domain_choice choice = { 0 };
	domain_set own = domains_of(&slot->context);

	if (!run_has_several_domains(run) || !widths_allow_second(slot->allocation))
		return choice;
	LIST_EACH(allocation, run->allocations) {
		domain_set other =
			allocation->state == ALLOCATION_WORKING ? domains_of(&allocation->slots->context) : own;

		if (other != own && allocation->grant.width == slot->context.grant->width &&
		    choice.other_count < ARRAY_LEN(choice.others))
			choice.others[choice.other_count++] = other;
	}
	if (choice.other_count)
		slot->passed_over_since = 0;
	if (choice.other_count ||
	    demand_awaits_other_domain(run->pool.wait_reason, slot->passed_over_since, mono_now()))
		choice.own = own;
	return choice;
}

struct claim dispatch_claim(struct slot *slot)
{
	const struct run *run = slot->context.run;
	int width = slot->context.grant->width;

	return (struct claim){ .owner = slot->id,
			       .width = width,
			       .slots = run->settings.jobs * pool_jobs_at_once(&run->pool, width),
			       .start_cost = run->pace.start_cost,
			       .time_left = slot->context.has_leased ? run->window.stop_at - wall_now() : INFINITY,
			       .warm_suite = slot_warm_suite(slot),
			       .domains = choice_of_domains(slot) };
}

const struct slot *dispatch_exclusive(const struct allocation *allocation)
{
	LIST_EACH(slot, allocation->slots)
		if (slot->piece != NO_PIECE && allocation->run->work->queue.pieces[slot->piece].exclusive)
			return slot;
	return NULL;
}

static void find_work(struct slot *slot, const struct claim *claim)
{
	struct run *run = slot->context.run;
	struct queue *queue = &run->work->queue;

	slot->piece = claim_piece(queue, claim);
	slot->claimed_at = mono_now();
	slot->has_used_piece = false;
	if (slot->piece == NO_PIECE && slot->passed_over_since == 0 && claim_avoids_domain(queue, claim))
		slot->passed_over_since = mono_now();
	if (slot->piece != NO_PIECE) {
		loop_poke(); /* Other slots may have to make way for this piece. */
		return;
	}
	if (!(run->window.out_of_time & width_bit(claim->width)) && claim_lacks_time(queue, claim)) {
		run->window.out_of_time |= width_bit(claim->width);
		run->window.nothing_fits = demand_nothing_fits(queue, run->window.out_of_time);
		loop_poke();
	}
	int overleased = run_balances_in_process(run) ? 0 : claim_overleased_owner(queue, claim);

	SLOT_EACH(other, run)
		if (other->id == overleased)
			slot_stop_batch(other);
	slot->next_claim_at = mono_now() + CLAIM_INTERVAL;
}

/* Stops all other processes on the slot's device. Returns whether they are gone and their checks are done. */
static bool clear_device(struct slot *slot, const char *file)
{
	bool clear = !slot->allocation->check.runner;

	LIST_EACH(other, slot->allocation->slots) {
		LIST_EACH(batch, other->batches) {
			if (other == slot && batch == slot->batches && batch_serves(batch, file, true))
				continue;
			batch_apply(batch, BATCH_STOP, CAUSE_NONE);
			clear = false;
		}
		clear &= other->need != CHECK_OWED;
	}
	return clear;
}

static struct batch *best_spare(const struct slot *slot, const char *file, bool is_alone)
{
	struct batch *found = NULL;

	LIST_EACH(batch, slot->batches)
		if (batch_serves(batch, file, is_alone) && (!found || batch->state > found->state))
			found = batch;
	return found;
}

/* A test that runs alone or elsewhere is claimed anew for each attempt, since its needs may have changed. */
static bool must_claim_again(const struct slot *slot)
{
	enum rank rank = slot->context.run->work->queue.pieces[slot->piece].rank;

	return slot->has_used_piece && (rank == RANK_ALONE || rank == RANK_ELSEWHERE);
}

/* Returns whether the hive is now this slot's alone. The other allocations make way when they are driven. */
static bool clear_hive(const struct slot *slot)
{
	const struct slot *claimant = neighbours_claimant(slot->allocation);

	return !claimant || (claimant == slot && neighbours_are_idle(slot->allocation));
}

/*
 * Without network namespaces, the files that use fixed ports run one at a time on a host. Only one slot then takes such
 * work, so that the others are free for the rest. The jobs of a cluster may be on different hosts.
 */
static void take_turns_for_ports(const struct slot *slot)
{
	const struct run *run = slot->context.run;
	struct queue *queue = &run->work->queue;

	if (!slot->context.lacks_namespaces || queue->turn || slot->piece == NO_PIECE || pool_is_remote(&run->pool))
		return;
	for (size_t i = 0; i < queue->suite_count; i++)
		queue->suites[i].takes_turns = origins_suite(run->origins, run->work->suites[i].path)->uses_ports;
	if (queue->suites[queue->pieces[slot->piece].suite].takes_turns)
		queue->turn = slot->piece + 1;
}

void dispatch_batch(struct slot *slot)
{
	struct run *run = slot->context.run;
	struct queue *queue = &run->work->queue;

	take_turns_for_ports(slot);
	/* Looking for a split walks the tests, so an idle slot does it only now and then. */
	if (slot->piece != NO_PIECE || mono_now() >= slot->next_claim_at ||
	    queue_has_unclaimed(queue, slot->context.grant->width)) {
		struct claim claim = dispatch_claim(slot);

		if (slot->piece != NO_PIECE)
			queue_rewind(queue, slot->piece);
		if (slot->piece != NO_PIECE &&
		    (must_claim_again(slot) || queue_awaits_turn(queue, &queue->pieces[slot->piece]) ||
		     queue_peek(queue, slot->piece, claim.time_left) < 0))
			slot_release_piece(slot);
		if (slot->piece == NO_PIECE && slot->allocation->fate == FATE_STAYS)
			find_work(slot, &claim);
		else if (slot->piece == NO_PIECE)
			slot->next_claim_at = mono_now() + CLAIM_INTERVAL;
	}
	if (slot->piece == NO_PIECE) {
		loop_wake_in(slot->next_claim_at - mono_now());
		return;
	}
	const char *file = run->work->suites[queue->pieces[slot->piece].suite].path;
	bool is_alone = queue->pieces[slot->piece].exclusive;

	if (is_alone && !(clear_device(slot, file) && clear_hive(slot)))
		return;
	slot->current = best_spare(slot, file, is_alone);
	if (!slot->current)
		slot_start(slot, BATCH_STARTING, (struct job){ .file = file, .is_alone = is_alone });
	batch_assign(slot->current, slot->piece);
	slot->has_used_piece = true;
	slot->next_spares_at = 0;
	env_check_note_batch(run);
}

/* Takes an excluded test back from the batch that has it, and interrupts it if it is running. */
static void withdraw(struct run *run, int index)
{
	const struct queue_node *node = &run->work->queue.nodes[index];

	SLOT_EACH(slot, run)
		if (node->leased && slot->current && slot->current->piece == node->piece)
			batch_apply(slot->current, slot->current->running == index ? BATCH_INTERRUPT : BATCH_STOP,
				    CAUSE_EXCLUDED);
}

long dispatch_exclude(struct run *run, const struct exclusions *rules)
{
	SCOPED(exclusion_index) struct exclusion_index exclusions = exclusion_index_of(rules);
	struct work *work = run->work;
	long count = 0;

	for (int node = 0; node < (int)work->node_count && exclusions.count; node++) {
		const struct exclusion *rule = work->queue.nodes[node].piece == NO_PIECE
						       ? NULL
						       : exclusions_match(&exclusions, work_nodeid(work, node));

		if (!rule)
			continue;
		withdraw(run, node);
		store_exclude(loop.store, run->scope, run->counts, work->nodes[node].key, rule->reason);
		work_close(work, node, -1);
		work->total--;
		count++;
	}
	return count;
}
