#include "daemon/engine/engine.h"

#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/engine/collect.h"
#include "daemon/engine/gpus.h"
#include "daemon/engine/log.h"
#include "daemon/engine/remote.h"
#include "daemon/engine/run.h"
#include "daemon/engine/teller.h"
#include "daemon/store/journal.h"
#include "daemon/store/runs.h"
#include "daemon/worker/keeper.h"
#include "daemon/worker/scratch.h"
#include "daemon/worker/self.h"
#include "daemon/worker/task.h"

static const double COMMIT_INTERVAL = 0.05, OUTAGE_RETRY = 2;

enum { STOPPING_POLL_MS = 50 };

struct engine engine;

static struct {
	uv_idle_t poke;
	uv_timer_t wake;
	double wake_at, dirty_since, retry_at;
	bool commit_now, in_cycle, sweeping;
	char home_tag[24];
} cycle;

struct run *engine_find_run(long campaign)
{
	LIST_EACH(run, engine.runs)
		if (run->scope.campaign == campaign)
			return run;
	return NULL;
}

static bool goes_first(const struct run *a, const struct run *b)
{
	return a->settings.priority != b->settings.priority ? a->settings.priority > b->settings.priority
							    : a->created < b->created;
}

void engine_add_run(struct run *run)
{
	struct run **place = &engine.runs;

	LIST_UNLINK(engine.runs, run);
	while (*place && !goes_first(run, *place))
		place = &(*place)->next;
	run->next = *place;
	*place = run;
	engine_poke();
}

static void on_poke(uv_idle_t *idle)
{
	engine_cycle();
}

static void on_wake(uv_timer_t *timer)
{
	engine_cycle();
}

void engine_poke(void)
{
	if (!uv_is_closing((uv_handle_t *)&cycle.poke))
		uv_idle_start(&cycle.poke, on_poke);
}

void engine_wake_in(double seconds)
{
	cycle.wake_at = fmin(cycle.wake_at, mono_now() + seconds);
}

void engine_commit_soon(void)
{
	cycle.commit_now = true;
}

static void on_swept(void *owner, const struct task_result *result)
{
	if (!result->ok)
		log_warning("a process of an earlier daemon is still there: %s", result->problem);
	cycle.sweeping = false;
	engine.swept = true;
	engine_poke();
}

static void sweep(void)
{
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };
	/* An earlier daemon's tags start with the home's, and so do ours: the sweep spares those that carry its own. */
	argv_for_role(&argv, "sweep", cycle.home_tag);
	self_environment("", &env);
	env_set(&env, SPARE_VARIABLE, getenv(TAG_VARIABLE));
	cycle.sweeping = true;
	task_start(engine.loop, &(struct task_spec){ &argv, &env, .timeout = 2 * stuck_seconds() }, on_swept, NULL);
}

static void load_runs(void)
{
	SCOPED(json) cJSON *rows = store_live_runs(engine.store);

	store_abandon_unsettled(engine.store);
	store_end_open_stretches(engine.store, "daemon_lost");
	JSON_EACH(row, rows)
		run_load(row, false);
}

static void begin_outage(const char *problem, bool disk_full)
{
	free(engine.outage);
	engine.outage = xasprintf("%s: free some space on the disk of %s%s", problem, engine.home,
				  disk_full ? "" : ", or check that disk");
	log_warning("%s", engine.outage);
	engine.outages++;
	while (engine.runs)
		run_abandon(engine.runs);
	tellers_discard();
	store_shrink(engine.store);
	cycle.retry_at = mono_now() + OUTAGE_RETRY;
	engine_poke();
}

int engine_commit(struct err *e)
{
	bool disk_full;

	cycle.commit_now = false;
	cycle.dirty_since = INFINITY;
	LIST_EACH(run, engine.runs)
		run_save(run);
	if (!store_is_dirty(engine.store) || store_commit(engine.store, &disk_full, e) == 0)
		return 0;
	begin_outage(e->msg, disk_full);
	return err_system(e, "%s", engine.outage);
}

static void try_to_end_outage(void)
{
	if (mono_now() >= cycle.retry_at) {
		store_shrink(engine.store);
		cycle.retry_at = mono_now() + OUTAGE_RETRY;
		/* The workers that were dropped must be gone before their devices are used again. */
		if (fs_free_space(engine.home) >= 2 * DISK_FULL_BYTES && !remotes_alive()) {
			str_assign(&engine.outage, NULL);
			load_runs();
			engine_commit_soon();
		}
	}
	engine_wake_in(engine.outage ? cycle.retry_at - mono_now() : 0);
}

static void commit_if_due(void)
{
	struct err ignored; /* the outage is on record */

	LIST_EACH(run, engine.runs)
		if (run->memory_changed)
			cycle.dirty_since = fmin(cycle.dirty_since, mono_now());
	if (store_is_dirty(engine.store))
		cycle.dirty_since = fmin(cycle.dirty_since, mono_now());
	if (cycle.commit_now || mono_now() >= cycle.dirty_since + COMMIT_INTERVAL)
		engine_commit(&ignored);
	engine_wake_in(cycle.dirty_since + COMMIT_INTERVAL - mono_now());
}

static bool has_stopped(void)
{
	LIST_EACH(run, engine.runs)
		if (run->holdings || run->references > 1)
			return false;
	return engine.stopping && !remotes_alive() && !cycle.sweeping;
}

void engine_cycle(void)
{
	struct contest contest = { 0 };

	if (cycle.in_cycle || uv_is_closing((uv_handle_t *)&cycle.poke)) {
		engine_poke();
		return;
	}
	cycle.in_cycle = true;
	cycle.wake_at = INFINITY;
	uv_idle_stop(&cycle.poke);
	if (engine.outage && !engine.stopping)
		try_to_end_outage();
	LIST_EACH(run, engine.runs)
		run_advance(run, &contest);
	gpus_advance();
	collections_advance();
	cycle.commit_now |= has_stopped();
	commit_if_due();
	remotes_flush();
	if (!store_is_dirty(engine.store)) {
		tellers_advance();
		engine.committed();
	}
	uv_update_time(engine.loop);
	if (isinf(cycle.wake_at))
		uv_timer_stop(&cycle.wake);
	else
		uv_timer_start(&cycle.wake, on_wake, (uint64_t)ceil(fmax(0, cycle.wake_at - mono_now()) * 1000) + 1, 0);
	cycle.in_cycle = false;
	if (has_stopped() && !tellers_busy())
		engine.stopped();
	else if (engine.stopping)
		uv_timer_start(&cycle.wake, on_wake, STOPPING_POLL_MS, 0);
}

void engine_start(uv_loop_t *loop, const char *home, struct store *store)
{
	SCOPED(str) char *real_home = realpath(home, NULL);
	const char *identity = str_or(real_home, home);
	struct err ignored; /* there are no rules to be wrong */

	engine.loop = loop;
	engine.home = home;
	engine.store = store;
	engine.signer = signer_new(NULL, NULL, &ignored);
	fs_read_small("/proc/sys/kernel/random/boot_id", engine.boot_id, sizeof engine.boot_id);
	str_trim(engine.boot_id);
	snprintf(cycle.home_tag, sizeof cycle.home_tag, "%.16s/", sha256_of(identity, strlen(identity)).hex);
	SCOPED(str) char *own_tag = xasprintf("%s%s/", cycle.home_tag, random_hex(8).hex);

	setenv(TAG_VARIABLE, own_tag, 1);
	cycle.dirty_since = INFINITY;
	uv_idle_init(loop, &cycle.poke);
	uv_timer_init(loop, &cycle.wake);
	load_runs();
	engine.swept = !store_newest_campaign(store);
	if (!engine.swept)
		sweep();
	engine_poke();
}

void engine_stop(void)
{
	engine.stopping = true;
	engine_poke();
}

void engine_close(void)
{
	while (engine.runs)
		run_abandon(engine.runs);
	task_cancel_all();
	uv_close((uv_handle_t *)&cycle.poke, NULL);
	uv_close((uv_handle_t *)&cycle.wake, NULL);
}

void engine_free(void)
{
	tellers_close();
	gpus_close();
	signer_drop(&engine.signer);
	free(engine.outage);
}
