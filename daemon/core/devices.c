#include "daemon/core/devices.h"

#include "common/mem.h"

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

static uint64_t bit_of_run(long run)
{
	return (uint64_t)1 << run % 64;
}

static bool has_tried(const struct health *health, long run)
{
	return health->fenced && (health->fenced_by == run || (health->tried_by & bit_of_run(run)));
}

void health_fail(struct health *health, long run, double now)
{
	health->failed_probes = has_tried(health, run) ? health->failed_probes + 1 : 0;
	health->tried_by = bit_of_run(run) | (health->fenced ? health->tried_by : 0);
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
	/* Another campaign may have other checks and another recovery, so its first probe need not wait. */
	double probe_at =
		has_tried(health, run) ? health->next_probe : fmin(health->next_probe, device->released_at + 1);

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

bool devices_span_hives(const device_set *hives, device_set devices)
{
	return devices && (devices & ~hives[__builtin_ctzll(devices)]);
}

/* What one hive can give to a job. */
struct share {
	device_set devices;
	int left; /* the GPUs that the job would leave there */
};

static struct share share_of(const struct device_choice *choice, device_set offered, int wanted)
{
	const device_set by_preference[] = { offered & ~choice->held, offered & ~choice->working, offered };
	device_set taken = 0;

	for (size_t rank = 0; rank < ARRAY_LEN(by_preference); rank++)
		for (size_t i = 0; i < 8 * sizeof offered && device_count(taken) < wanted; i++)
			taken |= by_preference[rank] & device_bit(i);
	return (struct share){ .devices = taken, .left = device_count(offered & ~taken) };
}

/* Other things being equal, the fullest hive is used, so that an empty one remains for a wider job. */
static bool is_better(const struct device_choice *choice, struct share a, struct share b)
{
	if (device_count(a.devices) != device_count(b.devices))
		return device_count(a.devices) > device_count(b.devices);
	if (device_count(a.devices & choice->working) != device_count(b.devices & choice->working))
		return device_count(a.devices & choice->working) < device_count(b.devices & choice->working);
	if (device_count(a.devices & choice->held) != device_count(b.devices & choice->held))
		return device_count(a.devices & choice->held) < device_count(b.devices & choice->held);
	return a.left < b.left;
}

device_set devices_choose(const struct device_choice *choice, int width)
{
	device_set chosen = 0;

	if (device_count(choice->among) < width)
		return 0;
	while (device_count(chosen) < width) {
		struct share best = { 0 };

		for (device_set rest = choice->among & ~chosen; rest;) {
			device_set hive = rest & choice->hives[__builtin_ctzll(rest)];
			struct share share = share_of(choice, hive, width - device_count(chosen));

			if (is_better(choice, share, best))
				best = share;
			rest &= ~hive;
		}
		chosen |= best.devices;
	}
	return chosen;
}

/* Returns 0 if a scan that is under way may yet show that the job can stay within one hive. */
static device_set choose_among_free(const device_set *hives, device_set idle, device_set unknown, int width)
{
	if (width == 1)
		return idle ? device_bit((size_t)__builtin_ctzll(idle)) : 0;
	device_set now = devices_choose(&(struct device_choice){ .hives = hives, .among = idle }, width);
	device_set soon = devices_choose(&(struct device_choice){ .hives = hives, .among = idle | unknown }, width);

	return devices_span_hives(hives, now) && !devices_span_hives(hives, soon) ? 0 : now;
}

struct allotment devices_allot(const enum availability *states, const device_set *hives, device_set eligible, int width)
{
	struct allotment out = { 0 };
	device_set idle = 0, unknown = 0;

	for (size_t i = 0; i < 8 * sizeof eligible; i++) {
		if (!(eligible & device_bit(i)))
			continue;
		enum wait_reason wait_reason = wait_reason_of(states[i]);

		idle |= states[i] == DEVICE_FREE ? device_bit(i) : 0;
		unknown |= states[i] == DEVICE_UNKNOWN ? device_bit(i) : 0;
		if (states[i] == DEVICE_PROBE_DUE && !out.probe)
			out.probe = device_bit(i);
		if (wait_reason != WAIT_REASON_NONE &&
		    (out.wait_reason == WAIT_REASON_NONE || wait_reason < out.wait_reason)) {
			out.wait_reason = wait_reason;
			out.awaited_gpu = i;
		}
	}
	device_set take = choose_among_free(hives, idle, unknown, width);

	if (take)
		return (struct allotment){ .take = take };
	/* Keeping free devices idle pays only if the missing ones will come, as when a campaign of ours has them. */
	out.keep_free = out.wait_reason <= WAIT_REASON_QUEUED ? idle : 0;
	return out;
}
