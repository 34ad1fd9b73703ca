#include "daemon/engine/drive.h"

#include "common/clock.h"
#include "daemon/core/appetite.h"
#include "daemon/device/pool.h"
#include "daemon/device/sharing.h"
#include "daemon/engine/discover.h"
#include "daemon/engine/dispatch.h"
#include "daemon/engine/load.h"
#include "daemon/engine/neighbours.h"
#include "daemon/engine/provenance.h"
#include "daemon/engine/sharing.h"
#include "daemon/engine/site.h"
#include "daemon/engine/space.h"
#include "daemon/engine/spare.h"
#include "daemon/engine/waived.h"
#include "daemon/engine/work.h"

/* A suite that its runner gives one process must not meet a second, which may hold its ports or clear its folders. */
static bool awaits_an_exit(const struct slot *slot)
{
	if (!slot->place.run->settings.has_one_process)
		return false;
	LIST_EACH(batch, slot->batches)
		if (batch->state == BATCH_EXITING || batch->state == BATCH_KILLED)
			return true;
	return false;
}

static struct slot_facts facts_of_slot(const struct slot *slot, bool yields)
{
	const struct holding *holding = slot->holding;
	const struct run *run = holding->run;
	const struct slot *exclusive = dispatch_exclusive(holding);

	return (struct slot_facts){
		.release = holding_release(holding->state),
		.may_start_worker = mono_now() >= run->pool.next_worker_at,
		.is_busy = (slot->current && slot->current->state != BATCH_AWAITING_CHECK) || awaits_an_exit(slot),
		.has_processes = slot->batches,
		.need = slot->need,
		.check_is_running = holding->check.runner || holding->check_awaits_neighbours,
		.check_is_ours = holding->check.runner == &slot->place,
		.held_back = yields || (exclusive && exclusive != slot) ||
			     (!holding->grant.is_probe && (provenance_is_in_doubt(run) || space_is_in_doubt(run))),
		.has_work = run->work,
		.may_discover = discover_may_use(&slot->place),
	};
}

static void tell_closing_time(struct slot *slot)
{
	double stop_at = slot->place.run->window.stop_at;

	if (slot->place.remote && slot->told_stop_at != stop_at)
		remote_send(slot->place.remote,
			    &(struct order){ .type = ORDER_WINDOW,
					     .window = { .closes = stop_at,
							 .kill_at = window_kill_at(&slot->place.run->window) } });
	slot->told_stop_at = stop_at;
}

static void account_time(struct slot *slot)
{
	const struct batch *batch = slot->current;
	struct run *run = slot->place.run;
	double now = mono_now();

	if (holding_is_working(slot->holding->state) && slot->state != SLOT_CLOSED && !slot_rests(slot))
		run_root(run)->record.slot_seconds[slot->activity] += now - slot->activity_since;
	slot->activity_since = now;
	if (slot->state == SLOT_CHECKING || (slot->state == SLOT_IDLE && slot->need && slot->holding->check.runner))
		slot->activity = ACTIVITY_CHECKS;
	else if (batch && batch->state > BATCH_STARTING)
		slot->activity = ACTIVITY_TESTS;
	else
		slot->activity = batch || !slot_is_ready(slot->state) || !run->work ? ACTIVITY_STARTUP : ACTIVITY_IDLE;
}

static void act(struct slot *slot, unsigned actions)
{
	if (actions & SLOT_DO_START_WORKER)
		holding_start_worker(slot);
	tell_closing_time(slot);
	if (actions & SLOT_DO_CHECK)
		holding_begin_check(slot);
	cJSON *job = actions & SLOT_DO_DISCOVER ? discover_next(&slot->place) : NULL;

	if (job)
		slot_start(slot, BATCH_DISCOVERING, batch_discovery_job(&slot->place, job));
	if (actions & SLOT_DO_BATCH)
		dispatch_batch(slot);
	if ((actions & (SLOT_DO_DISCOVER | SLOT_DO_BATCH)) && slot->current)
		slot->state = slot_step(slot->state, SLOT_OCCUPIED, NULL).next;
	if (actions & SLOT_DO_CLOSE) {
		slot_vacate(slot);
		if (slot->place.remote)
			remote_close(slot->place.remote);
		loop_poke();
	}
}

static void drive_slot(struct slot *slot, bool yields)
{
	struct run *run = slot->place.run;
	enum release release = holding_release(slot->holding->state);

	if (slot->place.has_tripped)
		slot_heed_trip(slot);
	LIST_EACH(batch, release != RELEASE_NEVER || yields ? slot->batches : NULL)
		batch_apply(batch, release == RELEASE_NOW ? BATCH_INTERRUPT : BATCH_STOP, slot->place.leaving_for);
	if (slot_rests(slot) && !slot->current)
		slot_vacate(slot);
	struct slot_facts facts = facts_of_slot(slot, yields);
	struct slot_step step = slot_step(slot->state, SLOT_TICK, &facts);

	slot->state = step.next;
	act(slot, step.actions);
	if (slot->state == SLOT_NO_WORKER)
		loop_wake_in(run->pool.next_worker_at - mono_now());
	if (slot->current && slot_is_ready(slot->state))
		batch_feed(slot->current, run->window.stop_at - wall_now());
	if (release == RELEASE_NEVER && slot_is_ready(slot->state) && !slot->need && !facts.held_back &&
	    !dispatch_exclusive(slot->holding))
		spares_adjust(slot);
	account_time(slot);
}

static int count_held(const struct run *run, const struct holding *before)
{
	int held = 0;

	for (const struct holding *holding = run->holdings; holding != before; holding = holding->next)
		held += holding->grant.is_probe || holding->state == HOLDING_FAILED ? 0 : run->settings.gpus_per_job;
	return held;
}

static struct appetite appetite_of(const struct run *run, const struct holding *before)
{
	return (struct appetite){ .phase = run->phase,
				  .queue = run->work ? &run->work->queue : NULL,
				  .start_cost = run->pace.start_cost,
				  .nothing_fits = run->window.nothing_fits,
				  .held = count_held(run, before),
				  .wanted = run->record.placement.wanted,
				  .per_job = run->settings.gpus_per_job,
				  .jobs = run->settings.jobs };
}

static struct holding_facts facts_of_holding(const struct holding *holding)
{
	const struct run *run = holding->run;
	struct holding_facts facts = { run->standing.release, .is_checking = holding->check.runner };
	struct appetite appetite = appetite_of(run, holding);
	enum release for_borrower = sharing_release(&run->pool, &holding->grant);
	bool is_in_use = false;

	facts.release = for_borrower > facts.release ? for_borrower : facts.release;
	if (load_is_outdated(run) && facts.release == RELEASE_NEVER)
		facts.release = RELEASE_AT_BOUNDARY;
	LIST_EACH(slot, holding->slots) {
		facts.has_open_slots |= slot->state != SLOT_CLOSED;
		is_in_use |= slot->piece != NO_PIECE || slot->current || slot->need == CHECK_OWED;
	}
	facts.is_needed = (run->settings.finds_jobs || holding->jobs == run->settings.jobs) &&
			  pool_allows(&run->pool, &holding->grant) &&
			  appetite_keeps(&appetite, is_in_use, holding->state == HOLDING_PENDING);
	facts.work_ran_out = (facts.release || !facts.is_needed) && run->work && run_control(run).intent == INTENT_GO &&
			     !queue_has_unclaimed(&run->work->queue);
	return facts;
}

/* A process that has once had company may have decided its skips then. */
static void note_company(const struct holding *holding)
{
	int occupants = 0;

	LIST_EACH(slot, holding->slots)
		occupants += slot->batches || holding->check.runner == &slot->place;
	LIST_EACH(slot, occupants > 1 && holding->grant.kind == DEVICE_GPU ? holding->slots : NULL)
		LIST_EACH(batch, slot->batches)
			batch->past.had_company |= !batch->is_alone;
}

static bool batch_is_running(const struct run *run, long row)
{
	SLOT_EACH(slot, run)
	if (slot->current && slot->current->row == row)
		return true;
	return false;
}

static void drive_holding(struct holding *holding)
{
	device_set vanished = pool_watch(&holding->grant);
	short site = holding->grant.is_probe ? 0 : site_of(&holding->slots->place);

	if (vanished)
		holding_fail(holding, (struct sickness){ LOST_OR_HELD, vanished, .problem = "it has vanished" });
	if (site && holding->run->record.sites.items[site - 1].must_be_left)
		holding_fail(holding, (struct sickness){ WRONG_RESULTS });
	neighbours_advance(holding);
	struct holding_facts facts = facts_of_holding(holding);

	holding_tick(holding, &facts);
	if (!facts.has_open_slots)
		return; /* it is gone */
	if (holding_release(holding->state) == RELEASE_NOW)
		check_cancel(&holding->check);
	if (holding->state == HOLDING_WORKING && holding->run->settings.finds_jobs)
		holding_add_slots(holding, holding->run->settings.jobs);
	bool yields_hive = neighbours_must_yield(holding, neighbours_claimant(holding));

	LIST_EACH(slot, holding->slots)
		drive_slot(slot, yields_hive || slot_rests(slot));
	note_company(holding);
}

static bool wants_more(const struct run *run)
{
	struct appetite appetite = appetite_of(run, NULL);

	appetite.needs_other_site = run->work && run->holdings && !run->holdings->next &&
				    claim_shuns(&run->work->queue, run->holdings->slots->place.site);
	return !load_is_outdated(run) && appetite_wants_more(&appetite);
}

static void advance_sharing(struct run *run)
{
	device_set held = 0;
	bool all_work = holdings_are_working(run);

	LIST_EACH(holding, run->holdings) {
		held |= holding->grant.devices;
		all_work &= !dispatch_exclusive(holding);
	}
	sharing_advance(run, held, all_work);
}

void drive_holdings(struct run *run, struct contest *contest)
{
	if (run->work) {
		struct queue *queue = &run->work->queue;

		queue->retries = run->settings.policy.retries;
		queue->has_several_sites = run_has_several_sites(run);
		queue->gathers = run->holdings && run->holdings->hive != run->holdings->grant.devices;
	}
	advance_sharing(run);
	LIST_EACH(holding, run->holdings)
		drive_holding(holding);
	waived_advance(run, batch_is_running);
	for (size_t site = 0; site < run->record.sites.count; site++)
		run->record.sites.items[site].must_be_left = false;
	struct grant grant = pool_acquire(&run->pool, (struct demand){ contest && wants_more(run), run->work },
					  holdings_are_working(run), contest);

	if (grant.kind)
		holding_take(run, grant);
	if (contest && (grant.kind ? !grant.is_probe && wants_more(run)
				   : !run->holdings && (run->phase == RUN_FROZEN || run->phase == RUN_LOADING)))
		pool_keep(&run->pool, contest);
}
