#include "tests/sim/loop.h"

#include <math.h>

#include "tests/sim/chance.h"
#include "tests/sim/pipe.h"
#include "tests/sim/record.h"
#include "tests/sim/trace.h"

enum { ACTIVE = 1, CLOSING = 2, UNREFERENCED = 4 };
enum { MOST_TURNS_A_SECOND = 4000 };
static const double TURN_SECONDS = 20e-6;

struct post {
	long life;
	action *act;
	void *owner;
};

static uv_loop_t default_loop;
static long life;

static struct state {
	uv_handle_t **active, **closing;
	size_t active_count, closing_count;
	int pending;
	uint64_t now, timers_started;
	bool woken;
	double counted_since;
	int turns;
} loop;

void loop_reset(void)
{
	free(loop.active);
	free(loop.closing);
	loop = (struct state){ 0 };
	life++;
}

static void deliver_post(void *owner)
{
	struct post post = *(struct post *)owner;

	free(owner);
	if (post.life != life)
		return;
	loop.woken = true;
	post.act(post.owner);
}

void loop_post(double delay, action *act, void *owner)
{
	struct post *post = xcalloc(1, sizeof *post);

	*post = (struct post){ .life = life, .act = act, .owner = owner };
	agenda_add(delay, deliver_post, post);
}

void loop_add_pending(int change)
{
	loop.pending += change;
}

void loop_init_handle(uv_handle_t *handle, uv_handle_type type)
{
	handle->loop = &default_loop;
	handle->type = type;
	handle->flags = 0;
}

/* A stopped handle leaves a NULL in the list until the end of the turn, because a phase may be walking the list. */
void loop_set_active(uv_handle_t *handle, bool active)
{
	if (active == (bool)(handle->flags & ACTIVE))
		return;
	if (active && uv_is_closing(handle))
		violation("the daemon starts a handle that it has closed");
	handle->flags ^= ACTIVE;
	if (active)
		*ARRAY_PUSH(loop.active, loop.active_count) = handle;
	for (size_t i = 0; !active && i < loop.active_count; i++)
		if (loop.active[i] == handle)
			loop.active[i] = NULL;
}

void loop_init_process(uv_process_t *process, uv_process_t **reference)
{
	loop_init_handle((uv_handle_t *)process, UV_PROCESS);
	loop_set_active((uv_handle_t *)process, true);
	process->u.reserved[0] = reference;
	*reference = process;
}

uv_loop_t *uv_default_loop(void)
{
	uv_update_time(&default_loop);
	return &default_loop;
}

void uv_update_time(uv_loop_t *unused)
{
	loop.now = (uint64_t)(mono_now() * 1000);
}

uint64_t uv_now(const uv_loop_t *unused)
{
	return loop.now;
}

void uv_unref(uv_handle_t *handle)
{
	handle->flags |= UNREFERENCED;
}

int uv_is_closing(const uv_handle_t *handle)
{
	return (handle->flags & CLOSING) != 0;
}

int uv_is_active(const uv_handle_t *handle)
{
	return (handle->flags & ACTIVE) != 0;
}

void uv_close(uv_handle_t *handle, uv_close_cb closed)
{
	if (uv_is_closing(handle))
		violation("the daemon closes a handle twice");
	loop_set_active(handle, false);
	handle->flags |= CLOSING;
	handle->close_cb = closed;
	*ARRAY_PUSH(loop.closing, loop.closing_count) = handle;
}

#define DEFINE_PHASE(name, TYPE)                                                                                       \
	int uv_##name##_init(uv_loop_t *unused, uv_##name##_t *handle)                                                 \
	{                                                                                                              \
		loop_init_handle((uv_handle_t *)handle, TYPE);                                                         \
		return 0;                                                                                              \
	}                                                                                                              \
	int uv_##name##_start(uv_##name##_t *handle, uv_##name##_cb callback)                                          \
	{                                                                                                              \
		handle->name##_cb = callback;                                                                          \
		loop_set_active((uv_handle_t *)handle, true);                                                          \
		return 0;                                                                                              \
	}                                                                                                              \
	int uv_##name##_stop(uv_##name##_t *handle)                                                                    \
	{                                                                                                              \
		loop_set_active((uv_handle_t *)handle, false);                                                         \
		return 0;                                                                                              \
	}                                                                                                              \
	static void run_##name##_phase(void)                                                                           \
	{                                                                                                              \
		for (size_t i = 0, count = loop.active_count; i < count; i++)                                          \
			if (loop.active[i] && loop.active[i]->type == (TYPE))                                          \
				((uv_##name##_t *)loop.active[i])->name##_cb((uv_##name##_t *)loop.active[i]);         \
	}

DEFINE_PHASE(idle, UV_IDLE)
DEFINE_PHASE(prepare, UV_PREPARE)
DEFINE_PHASE(check, UV_CHECK)

int uv_timer_init(uv_loop_t *unused, uv_timer_t *timer)
{
	loop_init_handle((uv_handle_t *)timer, UV_TIMER);
	return 0;
}

int uv_timer_start(uv_timer_t *timer, uv_timer_cb callback, uint64_t timeout, uint64_t repeat)
{
	if (uv_is_closing((uv_handle_t *)timer))
		return UV_EINVAL;
	timer->timer_cb = callback;
	timer->timeout = loop.now + timeout;
	timer->repeat = repeat;
	timer->start_id = loop.timers_started++;
	loop_set_active((uv_handle_t *)timer, true);
	return 0;
}

int uv_timer_stop(uv_timer_t *timer)
{
	loop_set_active((uv_handle_t *)timer, false);
	return 0;
}

int uv_signal_init(uv_loop_t *unused, uv_signal_t *handle)
{
	loop_init_handle((uv_handle_t *)handle, UV_SIGNAL);
	return 0;
}

int uv_signal_start(uv_signal_t *handle, uv_signal_cb callback, int number)
{
	handle->signal_cb = callback;
	handle->signum = number;
	loop_set_active((uv_handle_t *)handle, true);
	return 0;
}

void loop_signal(int number)
{
	for (size_t i = 0; i < loop.active_count; i++) {
		uv_signal_t *handle = (uv_signal_t *)loop.active[i];

		if (handle && handle->type == UV_SIGNAL && handle->signum == number)
			handle->signal_cb(handle, number);
	}
	loop.woken = true;
}

static uv_timer_t *next_timer(void)
{
	uv_timer_t *next = NULL;

	for (size_t i = 0; i < loop.active_count; i++) {
		uv_timer_t *timer = (uv_timer_t *)loop.active[i];

		if (timer && timer->type == UV_TIMER &&
		    (!next || timer->timeout < next->timeout ||
		     (timer->timeout == next->timeout && timer->start_id < next->start_id)))
			next = timer;
	}
	return next;
}

static void run_timers(void)
{
	uint64_t started_before = loop.timers_started;

	for (uv_timer_t *timer;
	     (timer = next_timer()) && timer->timeout <= loop.now && timer->start_id < started_before;) {
		if (timer->repeat)
			uv_timer_start(timer, timer->timer_cb, timer->repeat, timer->repeat);
		else
			uv_timer_stop(timer);
		timer->timer_cb(timer);
	}
}

static bool is_alive(void)
{
	for (size_t i = 0; i < loop.active_count; i++)
		if (loop.active[i] && !(loop.active[i]->flags & UNREFERENCED))
			return true;
	return loop.pending || loop.closing_count;
}

static bool may_sleep(void)
{
	for (size_t i = 0; i < loop.active_count; i++)
		if (loop.active[i] && loop.active[i]->type == UV_IDLE)
			return false;
	return !loop.closing_count && is_alive();
}

/* The rest of the world runs here, while the daemon would be in epoll. */
static void run_poll_phase(void)
{
	const uv_timer_t *timer = next_timer();
	double deadline = timer ? (double)timer->timeout / 1000 : INFINITY;

	record_refresh();
	loop.woken = !may_sleep();
	while (!loop.woken && agenda_step(deadline))
		;
	/* On a busy host the daemon wakes late, and finds several things ready at once. */
	deadline = mono_now() + (chance(0.02) ? chance_seconds(1e-3, 0.05) : TURN_SECONDS);
	uv_update_time(&default_loop);
	while (agenda_step(deadline))
		;
}

static void end_turn(void)
{
	uv_handle_t **closing = loop.closing;
	size_t closing_count = loop.closing_count, kept = 0;

	loop.closing = NULL;
	loop.closing_count = 0;
	for (size_t i = 0; i < closing_count; i++) {
		if (closing[i]->type == UV_NAMED_PIPE)
			pipe_release((uv_stream_t *)closing[i]);
		if (closing[i]->type == UV_PROCESS)
			*(uv_process_t **)closing[i]->u.reserved[0] = NULL;
		if (closing[i]->close_cb)
			closing[i]->close_cb(closing[i]);
	}
	free(closing);
	for (size_t i = 0; i < loop.active_count; i++)
		if (loop.active[i])
			loop.active[kept++] = loop.active[i];
	loop.active_count = kept;
}

static void count_turn(void)
{
	if (mono_now() > loop.counted_since + 1) {
		loop.counted_since = mono_now();
		loop.turns = 0;
	}
	if (++loop.turns > MOST_TURNS_A_SECOND)
		violation("busy loop: over %d turns in a second", MOST_TURNS_A_SECOND);
}

int uv_run(uv_loop_t *unused, uv_run_mode mode)
{
	record_open();
	while (is_alive()) {
		count_turn();
		uv_update_time(&default_loop);
		run_timers();
		run_idle_phase();
		run_prepare_phase();
		run_poll_phase();
		run_check_phase();
		end_turn();
	}
	record_refresh();
	return 0;
}
