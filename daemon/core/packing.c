#include "daemon/core/packing.h"

#include "common/mem.h"

/* What the plan has not given to a job yet. */
struct room {
	int gpus;
	device_set devices;
};

/* Where only one job may run at a time, each takes up the run's whole number. */
static int charge_for(const struct packing *packing, int width)
{
	return packing->one_at_a_time ? packing->most_gpus : width;
}

/* Keeps the jobs of this width and use for which there is room, and returns how many those are. */
static int keep_jobs(const struct packing *packing, int width, enum job_use use, const struct packing_plan *plan,
		     struct room *room)
{
	int count = 0;

	ARRAY_EACH(job, packing->jobs, packing->job_count) {
		if (job->width != width || job->use != use || (job->devices & plan->awaited) ||
		    charge_for(packing, width) > room->gpus)
			continue;
		job->is_kept = true;
		room->gpus -= charge_for(packing, width);
		room->devices &= ~job->devices;
		count++;
	}
	return count;
}

/* What remains of the room if the narrower jobs that have work are left alone. */
static struct room room_beside_narrower(const struct packing *packing, int width, device_set awaited, struct room room)
{
	ARRAY_EACH(job, packing->jobs, packing->job_count) {
		if (job->width < width && job->use >= JOB_HAS_WORK && !(job->devices & awaited)) {
			room.gpus -= charge_for(packing, job->width);
			room.devices &= ~job->devices;
		}
	}
	return room;
}

static device_set held_devices(const struct packing *packing, enum job_use least)
{
	device_set held = 0;

	ARRAY_EACH(job, packing->jobs, packing->job_count)
		held |= job->use >= least ? job->devices : 0;
	return held;
}

/* Returns 0 if a job would have to span hives now, but need not once the run's other jobs have ended. */
static device_set choose_devices(const struct packing *packing, int width, device_set among)
{
	struct device_choice choice = { .hives = packing->hives,
					.among = among,
					.held = held_devices(packing, JOB_LEAVING),
					.working = held_devices(packing, JOB_HAS_WORK) };
	device_set chosen = devices_choose(&choice, width);

	if (!devices_span_hives(packing->hives, chosen))
		return chosen;
	choice.among = packing->reach;
	return devices_span_hives(packing->hives, devices_choose(&choice, width)) ? chosen : 0;
}

/* Whether the job can be asked for at once, or has to wait for others to leave. */
static bool can_begin(const struct packing *packing, int width, device_set devices)
{
	int gpus = width;

	ARRAY_EACH(job, packing->jobs, packing->job_count)
		gpus += job->width;
	return gpus <= packing->most_gpus && !(devices & held_devices(packing, JOB_LEAVING)) &&
	       !(packing->one_at_a_time && packing->job_count);
}

/* Plans further jobs of a width of which `count` are kept. Returns whether one lacks GPUs that are out of reach. */
static bool add_jobs(const struct packing *packing, int width, int count, struct packing_plan *plan, struct room *room)
{
	const struct width_demand *demand = &packing->widths[width];

	for (int added = 0; added < demand->more; added++) {
		struct room offered = count + added < demand->entitled
					      ? *room
					      : room_beside_narrower(packing, width, plan->awaited, *room);

		if (charge_for(packing, width) > offered.gpus)
			return false;
		if (packing->hives && device_count(offered.devices) < width)
			return true;
		device_set devices = packing->hives ? choose_devices(packing, width, offered.devices) : 0;

		if (packing->hives && !devices)
			return false;
		if (!plan->width && can_begin(packing, width, devices)) {
			plan->width = width;
			plan->devices = devices;
		}
		plan->awaited |= devices;
		room->gpus -= charge_for(packing, width);
		room->devices &= ~devices;
	}
	return false;
}

struct packing_plan packing_plan(const struct packing *packing)
{
	struct packing_plan plan = { 0 };
	struct room room = { .gpus = packing->most_gpus, .devices = packing->reach };
	int widest = packing->most_gpus < MAX_GPUS ? packing->most_gpus : MAX_GPUS, lacking = 0;
	width_set held = 0;

	ARRAY_EACH(job, packing->jobs, packing->job_count) {
		job->is_kept = false;
		held |= width_bit(job->width);
	}
	for (int width = widest; width > 0; width--) {
		if (!(held & width_bit(width)) && !packing->widths[width].more)
			continue;
		int count = keep_jobs(packing, width, JOB_AT_WORK, &plan, &room);

		count += keep_jobs(packing, width, JOB_HAS_WORK, &plan, &room);
		if (add_jobs(packing, width, count, &plan, &room))
			lacking = width;
	}
	for (int width = widest; width > 0; width--)
		if (held & width_bit(width))
			keep_jobs(packing, width, JOB_STANDING_BY, &plan, &room);
	/*
	 * The run also asks for a job that it cannot get now. That tells it what it waits for, has fenced GPUs probed,
	 * and keeps the free ones from runs of lower priority.
	 */
	if (!plan.width && !plan.awaited)
		plan.width = lacking;
	return plan;
}
