/* agenda.h - simulated time, and what is due when. It defines mono_now and wall_now. */
#pragma once

#include "common/clock.h"
#include "common/mem.h"

/* The wall clock starts at this midnight, a Monday's in UTC. */
enum { FIRST_MIDNIGHT = 1798416000, DAY = 86400 };

typedef void action(void *owner);

/* An action that can be called off or moved. A zeroed one is off. */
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

/* Time in which the daemon is busy, so that whatever falls due meanwhile comes late. */
void clock_spend(double seconds);

/* The wall clock moves on alone, as in a suspend. */
void clock_suspend(double seconds);

/* Zeroed memory that lasts as long as the seed, so that nothing on the agenda can outlive its owner. */
__attribute__((returns_nonnull)) void *lasting(size_t size);
