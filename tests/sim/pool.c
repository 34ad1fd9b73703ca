#include "tests/sim/pool.h"

#include <math.h>

#include "tests/sim/chance.h"
#include "tests/sim/loop.h"

static bool in_work;
static double returns_at;

static void finish_work(void *owner)
{
	uv_work_t *request = owner;

	loop_add_pending(-1);
	request->after_work_cb(request, 0);
}

static void do_work(void *owner)
{
	uv_work_t *request = owner;

	in_work = true;
	returns_at = mono_now() + chance_seconds(1e-4, 0.03);
	request->work_cb(request);
	in_work = false;
	loop_post(returns_at - mono_now(), finish_work, request);
}

int uv_queue_work(uv_loop_t *loop, uv_work_t *request, uv_work_cb work, uv_after_work_cb done)
{
	request->loop = loop;
	request->work_cb = work;
	request->after_work_cb = done;
	loop_add_pending(+1);
	loop_post(chance_seconds(1e-4, 0.03), do_work, request);
	return 0;
}

bool pool_is_caller(void)
{
	return in_work;
}

void pool_block_until(double time)
{
	returns_at = fmax(returns_at, time);
}
