/* Taking devices, and giving them up. */
#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/engine/cluster.h"
#include "daemon/engine/gpus.h"
#include "daemon/engine/slot.h"
#include "daemon/engine/teller.h"
#include "daemon/engine/verdict.h"
#include "daemon/engine/work.h"

static const double SCAN_WHILE_HOLDING = 10, SCAN_WHILE_SETTLING = 0.2, SLOWEST_SCAN = 10;

static void name_devices(device_set devices, char *name, size_t size)
{
	SCOPED(buf) struct buf text = { 0 };

	GPU_EACH(entry, devices)
		buf_printf(&text, "%s%d", text.len ? "+" : "gpu", gpus[entry].index);
	str_copy(name, size, str_or(text.data, "cpu"));
}

static int free_cluster_number(const struct run *run)
{
	for (int number = 0;; number++) {
		SCOPED(str) char *name = xasprintf("slurm%d", number);
		bool taken = false;

		LIST_EACH(holding, run->holdings)
			taken |= str_equal(holding->name, name);
		if (!taken)
			return number;
	}
}

static bool opens_longest_window(const struct run *run)
{
	struct opening opening = run->window.opening;
	double now = wall_now();

	return schedule_in_longest(&run->settings.schedule, now) &&
	       now - opening.opens <= fmax(2, (opening.closes - opening.opens) / 20);
}

static void take(struct run *run, device_set devices, bool is_probe)
{
	struct holding *holding = xcalloc(1, sizeof *holding);

	*holding = (struct holding){ .run = run,
				     .kind = run->kind,
				     .devices = devices,
				     .jobs = is_probe ? 1 : run->settings.jobs,
				     .is_probe = is_probe,
				     .proven = run->kind == ON_CPU,
				     .has_whole_window = opens_longest_window(run) };
	name_devices(devices, holding->name, sizeof holding->name);
	if (run->kind == ON_CLUSTER)
		snprintf(holding->name, sizeof holding->name, "slurm%d", free_cluster_number(run));
	if (run->kind == ON_CPU)
		engine.cpu_owner = run;
	gpus_claim(devices, run);
	LIST_APPEND(run->holdings, holding);
	for (int number = 0; number < holding->jobs; number++)
		slot_add(holding, number);
	engine_poke();
}

void holding_free(struct holding *holding)
{
	while (holding->slots)
		slot_free(holding->slots);
	if (holding->kind == ON_CPU)
		engine.cpu_owner = NULL;
	gpus_release(holding->devices);
	LIST_UNLINK(holding->run->holdings, holding);
	free(holding);
	engine_poke();
}

bool holding_is_working(const struct holding *holding)
{
	return !holding->is_probe && !holding->failed && (holding->kind != ON_CLUSTER || holding->granted);
}

/* A campaign that breaks a GPU with its last node should not leave it so without having tried its recovery. */
bool holdings_owe_probe(const struct run *run)
{
	GPU_EACH(entry, run->eligible) {
		const struct gpu *gpu = &gpus[entry];
		const struct health *health = &gpu->facts.health;
		bool others_are_on_it = (gpu->owner && gpu->owner != run) ||
					(gpu->facts.has_clients && gpu->facts.scanned_at > gpu->facts.released_at + 3);

		if (health->fenced && health->fenced_by == run->scope.campaign && !health->failed_probes &&
		    !others_are_on_it && json_bool(run->memory, "ever_passed") && mono_now() < health->next_probe + 60)
			return true;
	}
	return false;
}

static int count_held(const struct run *run, const struct holding *before)
{
	int held = 0;

	for (const struct holding *holding = run->holdings; holding != before; holding = holding->next)
		held += holding->is_probe || holding->failed ? 0 : run->settings.gpus_per_job;
	return held;
}

static bool wants_more(struct run *run)
{
	if (run->window.nothing_fits || count_held(run, NULL) >= run->wanted)
		return false;
	if (!run->work)
		return !run->frozen;
	int slots = count_held(run, NULL) / run->settings.gpus_per_job * run->settings.jobs;

	return work_is_left(run) && slots < run->work->queue.open &&
	       claim_would_succeed(&run->work->queue, run->start_cost);
}

static void acquire_gpus(struct run *run, struct contest *contest)
{
	enum availability states[MAX_GPUS];
	double now = mono_now();
	device_set candidates = 0;
	bool wanting = wants_more(run);

	GPU_EACH(entry, run->eligible) {
		const struct device_facts *facts = &gpus[entry].facts;
		bool is_ours_to_mend = facts->health.fenced && facts->health.fenced_by == run->scope.campaign;

		if ((!wanting && !is_ours_to_mend) || (gpus[entry].owner == run && !facts->health.fenced))
			continue;
		candidates |= device_bit(entry);
		states[entry] = contest->kept_free & device_bit(entry)
					? DEVICE_OWNED
					: device_availability(facts, run->scope.campaign, now);
		if (states[entry] == DEVICE_UNKNOWN)
			gpus_keep_fresh(facts->has_clients ? SCAN_WHILE_SETTLING : SCAN_WHILE_SETTLING / 10);
		if (states[entry] == DEVICE_FENCED && !facts->owned && now < facts->health.next_probe)
			engine_wake_in(is_ours_to_mend ? facts->health.next_probe - now : 1);
	}
	struct allotment allotment = devices_allot(states, candidates, run->settings.gpus_per_job);

	if (allotment.take || allotment.probe)
		take(run, allotment.take ? allotment.take : allotment.probe, !allotment.take);
	/* What this run is about to take is not for a lower priority. */
	contest->kept_free |= allotment.keep_free | (allotment.take && wants_more(run) ? run->eligible : 0);
	run->lack = allotment.lack;
	run->lacking = allotment.lacking;
	if (run->lack < LACK_BUSY && !str_starts(run->reason, "gpu_"))
		run->lacking_since = now;
	if (run->lack >= LACK_BUSY)
		gpus_keep_fresh(fmin(0.5 + (now - run->lacking_since) / 10, SLOWEST_SCAN));
}

void holdings_acquire(struct run *run, struct contest *contest)
{
	if (run->kind == ON_GPUS) {
		acquire_gpus(run, contest);
	} else if (run->kind == ON_CLUSTER) {
		if (mono_now() < run->next_worker_at)
			engine_wake_in(run->next_worker_at - mono_now());
		else if (wants_more(run) && cluster_may_ask(run))
			take(run, 0, false);
	} else if (engine.cpu_owner || contest->cpu_is_kept) {
		run->lack = engine.cpu_owner == run ? LACK_NONE : LACK_QUEUED;
	} else if (wants_more(run)) {
		take(run, 0, false);
	} else {
		contest->cpu_is_kept = run->frozen && !run->work; /* it is only loading */
	}
}

void holding_drop_spares(struct holding *holding)
{
	LIST_EACH(slot, holding->slots)
		spares_drop(slot);
}

static void fail_preflight_if_hopeless(struct run *run, const char *problem)
{
	int needed = run->settings.recover_command ? 2 : 1;

	if (json_bool(run->memory, "ever_passed"))
		return;
	GPU_EACH(entry, run->eligible)
		if (run->failed_checks[entry] < needed)
			return;
	run_halt(run, "preflight_failed",
		 "no GPU passed its first check: %s; mend that ('campaign doctor' may help), then resume", problem);
}

void holding_fail(struct slot *witness, device_set sick, const char *problem)
{
	struct holding *holding = witness->holding;
	struct run *run = holding->run;

	if (holding->failed)
		return;
	holding->failed = true;
	holding->leave = LEAVE_NOW;
	GPU_EACH(entry, sick) {
		bool is_news = !gpus[entry].facts.health.fenced;

		gpu_fence(entry, run->scope.campaign, problem);
		run->failed_checks[entry] += run->failed_checks[entry] < UINT8_MAX;
		if (is_news)
			run_say(run, "%s is fenced: %s", gpu_label(entry).text, problem);
		run->fence_to_tell |= is_news;
	}
	LIST_EACH(slot, holding->slots) {
		verdict_settle(slot, GPU_FAILED);
		discover_abandon(slot);
	}
	if (holding->kind == ON_CLUSTER)
		cluster_avoid_host(run, witness->host, problem);
	else
		fail_preflight_if_hopeless(run, problem);
	engine_poke();
}

void holdings_withdraw_node(struct run *run, int node)
{
	LIST_EACH(holding, run->holdings) {
		LIST_EACH(slot, holding->slots) {
			struct batch *batch = slot->current;

			if (!batch || batch->role != ROLE_BATCH || !run->work->queue.nodes[node].leased ||
			    batch->piece != run->work->queue.nodes[node].piece)
				continue;
			if (batch->running == node)
				batch_interrupt(slot, batch, "excluded", true);
			else
				batch_stop(slot, batch);
		}
	}
}

void holdings_recall_leases(struct run *run)
{
	LIST_EACH(holding, run->holdings)
		LIST_EACH(slot, holding->slots)
			if (slot->current && slot->current->leased_count)
				batch_stop(slot, slot->current);
}

/* After `set`, or after a vanished GPU has renumbered the others. */
static bool is_outdated(const struct holding *holding)
{
	const struct run *run = holding->run;
	char name[sizeof holding->name];

	name_devices(holding->devices, name, sizeof name);
	if (holding->kind != run->kind || holding->jobs != run->settings.jobs ||
	    count_held(run, holding) >= run->wanted)
		return true;
	return holding->kind == ON_GPUS && ((holding->devices & ~run->eligible) || !str_equal(name, holding->name) ||
					    __builtin_popcountll(holding->devices) != run->settings.gpus_per_job);
}

static bool has_nothing_to_do(const struct holding *holding)
{
	struct run *run = holding->run;

	if (!run->work || run->is_bisection)
		return false;
	LIST_EACH(slot, holding->slots)
		if (slot->piece != NO_PIECE || slot->current || (slot->check_due && slot->used_since_check))
			return false;
	if (run->window.nothing_fits)
		return true;
	/* While others have nodes that are not leased yet, a share of those may still come our way. */
	if (holding->kind == ON_CLUSTER && !holding->granted)
		return !claim_would_succeed(&run->work->queue, run->start_cost);
	return run->work->queue.open * run->settings.policy.repeat <= run->work->queue.leased;
}

void holding_advance(struct holding *holding)
{
	GPU_EACH(entry, holding->is_probe ? 0 : holding->devices)
		if (!gpus[entry].facts.present && holding->slots)
			holding_fail(holding->slots, device_bit(entry), "it has vanished");
	if (holding->devices)
		gpus_keep_fresh(SCAN_WHILE_HOLDING);
	if (holding->leave == STAY && !holding->is_probe && (is_outdated(holding) || has_nothing_to_do(holding)))
		holding->leave = LEAVE_AT_BOUNDARY;
	/* Once its slots have begun to close it cannot come back, even if the run is resumed. */
	if (holding->run->leave > holding->leave)
		holding->leave = holding->run->leave;
	LIST_EACH(slot, holding->slots)
		slot_advance(slot);
	if (!holding->slots)
		holding_free(holding);
}
