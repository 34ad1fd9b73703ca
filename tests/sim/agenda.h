/* agenda.h - the simulated clock, and the queue of future events. It defines mono_now and wall_now. */
#pragma once

#include "common/clock.h"
#include "common/mem.h"

/* The wall clock starts at FIRST_MIDNIGHT, which is the start of a Monday in UTC. */
enum { FIRST_MIDNIGHT = 1798416000, DAY = 86400 };

typedef void action(void *owner);

/* A scheduled action that can be cancelled or set to another time. A zeroed alarm is not set. */
struct alarm {
	long serial;
};

void agenda_add(double delay, action *act, void *owner);
void alarm_set(struct alarm *alarm, double delay, action *act, void *owner);
void alarm_cancel(struct alarm *alarm);

static inline bool alarm_is_set(const struct alarm *alarm)
{
	return alarm->serial;
}

/* Does the next action that is due by `deadline`. If there is none, moves the clock there and returns false. */
bool agenda_step(double deadline);

/* Moves the clock on while the daemon is busy. Actions that fall due in that time run late. */
void clock_spend(double seconds);

/* Moves the wall clock on but not the monotonic clock, as a suspend of the host does. */
void clock_suspend(double seconds);

/* Returns zeroed memory that is never freed, so a scheduled action can always use its owner. */
__attribute__((returns_nonnull)) void *seed_alloc(size_t size);
