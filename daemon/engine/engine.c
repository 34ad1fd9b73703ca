#include "daemon/engine/engine.h"

#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "daemon/collect/collect.h"
#include "daemon/core/disk_reserve.h"
#include "daemon/device/gpus.h"
#include "daemon/device/peers.h"
#include "daemon/engine/advance.h"
#include "daemon/engine/allocation.h"
#include "daemon/engine/disk_space.h"
#include "daemon/engine/env_check.h"
#include "daemon/engine/forecast.h"
#include "daemon/engine/load.h"
#include "daemon/engine/run_private.h"
#include "daemon/engine/signatures.h"
#include "daemon/engine/verdict.h"
#include "daemon/loop/background.h"
#include "daemon/loop/disk.h"
#include "daemon/loop/home_watch.h"
#include "daemon/loop/log.h"
#include "daemon/store/results.h"
#include "daemon/worker/keeper.h"
#include "daemon/worker/self.h"
#include "proto/home.h"

static const double OUTAGE_RETRY = 2, STOPPING_POLL = 0.05;

static struct {
	const struct engine_handlers *handlers;
	char boot_id[40];
	bool is_sweeping, must_load;
	double retry_at;
} engine;

bool engine_has_swept(void)
{
	return !engine.is_sweeping;
}

static void on_swept(void *owner, const struct task_result *result)
{
	if (!result->ok)
		log_warning("a process that an earlier daemon started is still running: %s", result->problem);
	engine.is_sweeping = false;
	gpus_note_sweep();
	LIST_EACH(run, live_runs)
		disk_space_sweep(run);
}

/* Kills the processes that carry the state folder's tag and so are an earlier daemon's, but not those with our own. */
static void sweep(const char *home_tag)
{
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };

	argv_for_role(&argv, "sweep", home_tag);
	self_environment("", &env);
	env_set(&env, SPARE_VARIABLE, getenv(TAG_VARIABLE));
	engine.is_sweeping = true;
	run_task(&(struct task_spec){ .argv = &argv, .env = &env, .timeout = 2 * stuck_seconds() }, on_swept, NULL);
}

static void publish(const struct run *run, enum run_update update)
{
	if (update != UPDATE_NONE && !run->traits.is_hidden)
		engine.handlers->update(run, update);
}

struct run *engine_add_run(struct scope scope)
{
	struct run *run = run_new(scope, false);

	publish(run, UPDATE_OF_START);
	run_note(run, UPDATE_OF_STATE);
	env_check_note_fresh(run);
	return run;
}

static void load_runs(void)
{
	SCOPED(json) cJSON *rows = store_live_runs(loop.store);

	store_abandon_pending(loop.store);
	store_end_open_intervals(loop.store, "daemon_lost");
	JSON_EACH(row, rows) {
		struct run *run =
			run_new((struct scope){ json_int(row, "campaign", 0), (int)json_int(row, "number", 0) }, true);

		publish(run, UPDATE_OF_RESTART);
		pool_recover(&run->pool);
	}
	engine.must_load = false;
	loop_commit_soon();
}

static void abandon(struct run *run)
{
	while (run->allocations)
		allocation_free(run->allocations);
	verdict_abandon_samples(run);
	work_drop(&run->work);
	publish(run, UPDATE_OF_END);
	run_leave(run);
}

/* A commit has failed, so the runs in memory are ahead of the store. They are loaded again after the outage. */
static void discard(void)
{
	LIST_EACH(run, live_runs) {
		disk_space_sweep(run);
		abandon(run);
	}
	engine.handlers->discarded();
	loop.shrinking = true;
	engine.must_load = true;
	engine.retry_at = mono_now() + OUTAGE_RETRY;
}

static void try_to_end_outage(void)
{
	if (mono_now() < engine.retry_at) {
		loop_wake_in(engine.retry_at - mono_now());
		return;
	}
	struct free_space disk_space = disk_free_space(loop.home, engine.retry_at);

	if (disk_space.measured_at < engine.retry_at)
		return;
	/* The workers that were dropped must be gone before their devices are used again. */
	if (disk_space.bytes >= 2 * DISK_FULL_BYTES && !loop.is_locked_out && !remotes_alive()) {
		str_assign(&loop.outage, NULL);
		return;
	}
	loop.shrinking = true;
	engine.retry_at = mono_now() + OUTAGE_RETRY;
	loop_wake_in(OUTAGE_RETRY);
}

/* Tracebacks cite files in the compile caches, so those stay while anything is unresolved. */
static void finish(struct run *run)
{
	struct tally tally = store_tally(loop.store, run->scope);
	SCOPED(str) char *caches = run_artifact(run, "caches");

	if (run->parent)
		store_fold_trial(loop.store, run->scope, run->parent->scope.run);
	else if (!tally_unresolved(&tally) && !home_is_lost())
		remove_in_background(caches);
	remove_in_background(run->temporary);
	abandon(run);
}

/* Whether processes may be alive that belong to no run: an earlier daemon's, or those that an outage dropped. */
static bool has_strays(void)
{
	return engine.is_sweeping || (loop.outage && remotes_alive());
}

static void advance(void)
{
	struct reservations reservations = { 0 };

	if (loop.outage && !loop.stopping)
		try_to_end_outage();
	if (engine.must_load && !loop.outage)
		load_runs();
	engine.handlers->plan();
	peer_requests_begin_cycle(has_strays());
	collections_advance(has_strays() ? NULL : &reservations);
	LIST_EACH(run, live_runs) {
		load_advance(run, !engine.is_sweeping, engine.boot_id);
		advance_run(run, engine.is_sweeping ? NULL : &reservations);
		publish(run, run->update);
		run->update = UPDATE_NONE;
		if (run->record_changed)
			store_set_record(loop.store, run->scope, &run->record);
		run->record_changed = false;
		if (!run_state_is_live(run->step.next))
			finish(run);
	}
	peer_requests_end_cycle(has_strays(), forecast_owner_info);
	gpus_advance();
}

static bool has_stopped(void)
{
	LIST_EACH(run, live_runs)
		if (run->allocations || run->phase == RUN_FREEZING || run->pool.slurm_commands ||
		    run->own_work != OWN_WORK_NONE)
			return false;
	return !remotes_alive() && !engine.is_sweeping && loop_is_settled();
}

static void flush_output(bool all_is_committed)
{
	remotes_flush();
	if (all_is_committed)
		engine.handlers->committed();
	if (loop.stopping && has_stopped())
		engine.handlers->stopped();
	else if (loop.stopping)
		loop_wake_in(STOPPING_POLL);
}

static void load_first(void *context)
{
	if (!loop.outage)
		load_runs();
}

void engine_start(uv_loop_t *uv, const char *home, struct store *store, const struct engine_handlers *handlers)
{
	static const struct loop_handlers own = { .advance = advance,
						  .discard = discard,
						  .flush_output = flush_output };
	SCOPED(str) char *real_home = realpath(home, NULL);
	const char *identity = str_or(real_home, home);
	SCOPED(str) char *home_tag = xasprintf("%.16s/", sha256_of(identity, strlen(identity)).hex);

	engine.handlers = handlers;
	fs_read_small("/proc/sys/kernel/random/boot_id", engine.boot_id, sizeof engine.boot_id);
	str_trim(engine.boot_id);
	setenv(TAG_VARIABLE, FORMATTED("%s%s/", home_tag, random_hex(8).hex), 1);
	loop_start(uv, home, store, &own);
	loop_later(load_first, NULL); /* This comes before any request that writes. */
	if (store_newest_campaign(store))
		sweep(home_tag);
}

void engine_stop(void)
{
	loop.stopping = true;
	loop_poke();
}

/* The state folder was deleted, but a test that wrote to its caches has made every folder above them again. */
static void remove_remade_caches(void *context)
{
	char *path = context;

	if (fs_exists(FORMATTED("%s/" HOME_LOCK, loop.home)) || !fs_is_own_dir(path))
		return;
	fs_remove_tree(path);
	do
		*strrchr(path, '/') = '\0';
	while (path_inside(loop.home, path) && rmdir(path) == 0);
}

void engine_close(void)
{
	LIST_EACH(run, live_runs) {
		/* No later daemon will know of the run. */
		if (home_is_lost()) {
			remove_in_background(run->temporary);
			offload(remove_remade_caches, free, run_artifact(run, "caches"));
		}
		abandon(run);
	}
	task_cancel_all();
	loop_close();
}

void engine_free(void)
{
	peers_close();
	gpus_close();
	disks_close();
	signatures_close();
	free(loop.outage);
}
