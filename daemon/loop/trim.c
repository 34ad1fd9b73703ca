#include "daemon/loop/trim.h"

#include <malloc.h>

#include "daemon/loop/loop.h"

enum { AT_REST_MS = 500, WHILE_TESTS_RUN_MS = 30000 };

static uv_timer_t timer;
static uint64_t delay_ms; /* of the timer; 0 while that is not running */
static bool is_stopped;

/* free() returns only the top of the heap, so one small block that is still in use keeps all that lies below it. */
static void trim(uv_timer_t *unused)
{
	delay_ms = 0;
	loop_release_memory();
	malloc_trim(0);
}

void trim_start(void)
{
	uv_timer_init(loop.uv, &timer);
}

void trim_soon(bool tests_run)
{
	uint64_t wanted_ms = tests_run ? WHILE_TESTS_RUN_MS : AT_REST_MS;

	if (is_stopped || (delay_ms && delay_ms <= wanted_ms))
		return;
	delay_ms = wanted_ms;
	uv_timer_start(&timer, trim, delay_ms, 0);
}

void trim_stop(void)
{
	is_stopped = true;
	uv_close((uv_handle_t *)&timer, NULL);
}
