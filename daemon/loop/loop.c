#include "daemon/loop/loop.h"

#include <malloc.h>

#include "common/clock.h"
#include "daemon/loop/log.h"
#include "daemon/store/wipe.h"

static const double COMMIT_INTERVAL = 0.05, LOCK_RETRY = 0.02, LOCK_TIMEOUT = 60, LOCK_TIMEOUT_WHEN_STOPPING = 5;
enum { TRIM_AT_REST_MS = 500, TRIM_WHILE_TESTS_RUN_MS = 30000 };

struct loop loop;

struct pending {
	void (*action)(void *context);
	void *context;
};

static struct {
	const struct loop_handlers *handlers;
	uv_idle_t poke;
	uv_timer_t wake, trim;
	uint64_t trim_delay_ms; /* 0 while that timer is not running */
	struct pending *pending;
	size_t pending_count;
	double wake_at, dirty_since, locked_out_since;
	struct store *reader;
	bool commit_now, has_run, closed;
} cycle;

void loop_wake_in(double seconds)
{
	cycle.wake_at = fmin(cycle.wake_at, mono_now() + seconds);
}

void loop_commit_soon(void)
{
	cycle.commit_now = true;
}

bool loop_is_settled(void)
{
	return !cycle.pending_count && !store_is_dirty(loop.store);
}

bool loop_read_committed(void (*read)(void *context), void *context)
{
	struct store *writer = loop.store;

	if (!cycle.has_run || cycle.closed || loop.outage || loop.is_locked_out)
		return false;
	if (cycle.reader)
		store_wake_reader(cycle.reader);
	else
		cycle.reader = store_open_reader(loop.home, IGNORE_ERROR);
	if (!cycle.reader)
		return false;
	loop.store = cycle.reader;
	loop.is_reading_committed = true;
	read(context);
	loop.is_reading_committed = false;
	loop.store = writer;
	store_rest_reader(cycle.reader);
	return true;
}

/* free() returns only the top of the heap, so one small block that is still in use keeps all that lies below it. */
static void trim(uv_timer_t *timer)
{
	cycle.trim_delay_ms = 0;
	store_release_memory(loop.store);
	if (cycle.reader)
		store_release_memory(cycle.reader);
	malloc_trim(0);
}

void loop_trim_soon(bool tests_run)
{
	uint64_t delay_ms = tests_run ? TRIM_WHILE_TESTS_RUN_MS : TRIM_AT_REST_MS;

	if (cycle.closed || (cycle.trim_delay_ms && cycle.trim_delay_ms <= delay_ms))
		return;
	cycle.trim_delay_ms = delay_ms;
	uv_timer_start(&cycle.trim, trim, delay_ms, 0);
}

static void handle_pending(void)
{
	SCOPED(mem) struct pending *pending = cycle.pending;
	size_t count = cycle.pending_count;

	cycle.pending = NULL;
	cycle.pending_count = 0;
	for (size_t i = 0; i < count; i++)
		pending[i].action(pending[i].context);
}

static void begin_outage(char *owned_why)
{
	str_assign_owned(&loop.outage, owned_why);
	loop.outages++;
	log_warning("%s", loop.outage);
	cycle.handlers->discard();
	loop_poke();
}

/* While another program has the store's lock, the queued actions wait and the tests run on. */
static bool may_advance(void)
{
	loop.is_locked_out = !store_lock(loop.store);
	cycle.locked_out_since = loop.is_locked_out ? fmin(cycle.locked_out_since, mono_now()) : INFINITY;
	if (!loop.is_locked_out || loop.outage)
		return true;
	if (mono_now() > cycle.locked_out_since + (loop.stopping ? LOCK_TIMEOUT_WHEN_STOPPING : LOCK_TIMEOUT))
		begin_outage(xasprintf(
			"another program keeps the store in %s locked: end it, and the campaign goes on by itself",
			loop.home));
	loop_wake_in(LOCK_RETRY);
	return false;
}

static void commit_if_due(void)
{
	struct err e;
	bool disk_full;

	cycle.dirty_since = fmin(cycle.dirty_since, mono_now());
	if (store_is_dirty(loop.store) && !cycle.commit_now && !loop.stopping && !loop.shrinking &&
	    mono_now() < cycle.dirty_since + COMMIT_INTERVAL) {
		loop_wake_in(cycle.dirty_since + COMMIT_INTERVAL - mono_now());
		return;
	}
	cycle.commit_now = false;
	cycle.dirty_since = INFINITY;
	if (store_commit(loop.store, &disk_full, &e) < 0 && !loop.is_locked_out)
		begin_outage(xasprintf("%s: free some space on the disk of %s%s", e.msg, loop.home,
				       disk_full ? "" : ", or check that disk"));
	if (loop.shrinking)
		loop.shrinking = store_shrink(loop.store);
	if (loop.shrinking)
		loop_poke();
	else if (!loop.outage)
		loop_wake_in(store_wipe_some(loop.store));
}

static void on_wake(uv_timer_t *timer)
{
	loop_poke();
}

static void run_cycle(uv_idle_t *idle)
{
	uv_idle_stop(idle);
	cycle.wake_at = INFINITY;
	if (may_advance()) {
		handle_pending();
		cycle.handlers->advance();
		commit_if_due();
		cycle.has_run = true;
	}
	cycle.handlers->flush_output(!store_is_dirty(loop.store));
	uv_update_time(loop.uv);
	if (isinf(cycle.wake_at) || cycle.closed)
		uv_timer_stop(&cycle.wake);
	else
		uv_timer_start(&cycle.wake, on_wake, (uint64_t)ceil(fmax(0, cycle.wake_at - mono_now()) * 1000) + 1, 0);
}

void loop_poke(void)
{
	if (!cycle.closed)
		uv_idle_start(&cycle.poke, run_cycle);
}

void loop_later(void (*action)(void *context), void *context)
{
	if (cycle.closed) {
		action(context);
		return;
	}
	*ARRAY_PUSH(cycle.pending, cycle.pending_count) = (struct pending){ .action = action, .context = context };
	loop_poke();
}

void loop_start(uv_loop_t *uv, const char *home, struct store *store, const struct loop_handlers *handlers)
{
	loop = (struct loop){ .uv = uv, .home = home, .store = store };
	cycle.handlers = handlers;
	cycle.dirty_since = cycle.locked_out_since = INFINITY;
	uv_idle_init(uv, &cycle.poke);
	uv_timer_init(uv, &cycle.wake);
	uv_timer_init(uv, &cycle.trim);
	loop_poke();
}

void loop_close(void)
{
	cycle.closed = true;
	store_drop(&cycle.reader);
	uv_close((uv_handle_t *)&cycle.poke, NULL);
	uv_close((uv_handle_t *)&cycle.wake, NULL);
	uv_close((uv_handle_t *)&cycle.trim, NULL);
	handle_pending();
}
