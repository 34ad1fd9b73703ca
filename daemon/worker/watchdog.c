#include "daemon/worker/watchdog.h"

#include "common/clock.h"
#include "daemon/worker/keeper.h"

static const double TICK = 0.25, STALL = 0.5;

void watchdog_arm(struct watchdog *dog, double limit)
{
	double now = mono_now();

	dog->limit = limit;
	dog->deadline = now + limit;
	dog->last_tick = now;
}

void watchdog_shorten(struct watchdog *dog, double limit)
{
	if (limit > 0 && mono_now() + limit < dog->deadline)
		watchdog_arm(dog, limit);
}

double watchdog_tick(struct watchdog *dog)
{
	double now = mono_now(), late = now - dog->last_tick - TICK;

	/* While the worker was stalled, the test may have been blocked on a full pipe. */
	if (late > STALL)
		dog->deadline += late;
	dog->last_tick = now;
	return fmax(0.001, fmin(TICK, dog->deadline - now));
}

bool watchdog_expired(const struct watchdog *dog)
{
	return mono_now() >= dog->deadline;
}

bool watchdog_finds_blocked(struct watchdog *dog, const struct tree *tree)
{
	double now = mono_now(), patience = 3 * stuck_seconds();
	bool is_first = dog->next_sample == 0;
	struct process found = { 0 };

	if (now < dog->next_sample)
		return false;
	dog->next_sample = now + patience / 12;
	if (is_first)
		return false;
	SCOPED(process_list) struct process_list processes = tree_processes(tree);

	ARRAY_EACH(process, processes.items, processes.count) {
		if (!process_blocked(process->pid))
			continue;
		if (process->pid == dog->blocked.pid && process->cpu_ticks == dog->blocked.cpu_ticks)
			return now - dog->blocked_since >= patience;
		if (!found.pid)
			found = *process;
	}
	dog->blocked = found;
	dog->blocked_since = now;
	return false;
}
