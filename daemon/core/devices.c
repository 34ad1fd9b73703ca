#include "daemon/core/devices.h"

static const double LONGEST_BACKOFF = 300, SETTLING_TIME = 3, FRESH_SCAN = 0.5;

void placement_drop(struct placement *placement)
{
	free(placement->vendor);
	free(placement->arch);
	strv_drop(&placement->buses);
	*placement = (struct placement){ 0 };
}

double backoff_seconds(int failures, double longest)
{
	return fmin(ldexp(1, failures < 30 ? failures : 30), longest);
}

void health_fail(struct health *health, long run, double now)
{
	health->failed_probes = health->fenced && health->fenced_by == run ? health->failed_probes + 1 : 0;
	health->fenced = true;
	health->fenced_by = run;
	health->next_probe = now + backoff_seconds(health->failed_probes, LONGEST_BACKOFF);
}

enum availability device_availability(const struct device_facts *device, long run, double now)
{
	const struct health *health = &device->health;
	bool scanned_since_release = device->scanned_at > device->released_at;

	if (device->owned)
		return health->fenced ? DEVICE_FENCED : DEVICE_OWNED;
	/* Another campaign may have other checks and another recovery, so it need not wait for this one's back-off. */
	double probe_at =
		health->fenced_by == run ? health->next_probe : fmin(health->next_probe, device->released_at + 1);

	if (health->fenced && now < fmax(probe_at, health->distrusted_until))
		return DEVICE_FENCED;
	if (scanned_since_release && device->has_clients && device->scanned_at >= device->released_at + SETTLING_TIME)
		return health->fenced ? DEVICE_FENCED : DEVICE_BUSY;
	if (scanned_since_release && !device->present && !health->fenced)
		return DEVICE_FENCED;
	if (!scanned_since_release || device->has_clients || now - device->scan_ended_at > FRESH_SCAN)
		return DEVICE_UNKNOWN;
	return health->fenced ? DEVICE_PROBE_DUE : DEVICE_FREE;
}

static enum wait_reason wait_reason_of(enum availability state)
{
	switch (state) {
	case DEVICE_FREE:
		break;
	case DEVICE_OWNED:
		return WAIT_REASON_QUEUED;
	case DEVICE_UNKNOWN:
		return WAIT_REASON_UNKNOWN;
	case DEVICE_BUSY:
		return WAIT_REASON_BUSY;
	case DEVICE_FENCED:
	case DEVICE_PROBE_DUE:
		return WAIT_REASON_UNHEALTHY;
	}
	return WAIT_REASON_NONE;
}

struct allotment devices_allot(const enum availability *states, device_set eligible, int per_job)
{
	struct allotment out = { 0 };
	int found = 0;

	for (size_t i = 0; i < 8 * sizeof eligible; i++) {
		if (!(eligible & device_bit(i)))
			continue;
		enum wait_reason wait_reason = wait_reason_of(states[i]);

		if (states[i] == DEVICE_FREE && found++ < per_job)
			out.take |= device_bit(i);
		if (states[i] == DEVICE_PROBE_DUE && !out.probe)
			out.probe = device_bit(i);
		if (wait_reason != WAIT_REASON_NONE &&
		    (out.wait_reason == WAIT_REASON_NONE || wait_reason < out.wait_reason)) {
			out.wait_reason = wait_reason;
			out.awaited_gpu = i;
		}
	}
	if (found >= per_job)
		return (struct allotment){ .take = out.take };
	/* Keeping free devices idle pays only if the missing ones will come, as when a campaign of ours has them. */
	out.keep_free = out.wait_reason <= WAIT_REASON_QUEUED ? out.take : 0;
	out.take = 0;
	return out;
}
