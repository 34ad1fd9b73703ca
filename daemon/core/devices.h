/* devices.h - a device's health, and which devices a run may take. Times are monotonic. */
#pragma once

#include "common/strv.h"

enum device_kind { DEVICE_NONE, DEVICE_CPU, DEVICE_GPU, DEVICE_CLUSTER };

/* Where a run may work. */
struct placement {
	enum device_kind kind;
	int wanted; /* the number of GPUs */
	char *vendor, *arch;
	struct strv buses;
	bool hide_gpus;
};
void placement_drop(struct placement *placement);

/* One bit per entry of the daemon's table of GPUs. */
typedef uint64_t device_set;

static inline device_set device_bit(size_t entry)
{
	return (device_set)1 << entry;
}

static inline int device_count(device_set set)
{
	return __builtin_popcountll(set);
}

/* One bit for each width from 1 to 64. A job's width is its number of GPUs; the cpu counts as one. */
typedef uint64_t width_set;

static inline width_set width_bit(int width)
{
	return (width_set)1 << (width - 1);
}

struct health {
	bool fenced;
	int failed_probes;
	double next_probe, distrusted_until;
	long fenced_by;    /* the run that last found it faulty */
	uint64_t tried_by; /* a bit for each run that has found it so, by the run's number modulo 64 */
};

/* Fences the device, or puts off its next probe: 1 s at first, doubling up to 5 minutes. */
void health_fail(struct health *health, long run, double now);

/* One second, doubled for each failure, but no more than `longest`. */
double backoff_seconds(int failures, double longest);

struct device_facts {
	struct health health;
	bool present, owned;
	bool has_clients;                 /* in the latest scan */
	double scanned_at, scan_ended_at; /* when the latest scan began, and when its answer came */
	double released_at;
};

enum availability {
	DEVICE_FREE,
	DEVICE_OWNED,
	DEVICE_UNKNOWN, /* It needs a scan, or our own processes may still be leaving the driver's list. */
	DEVICE_BUSY,
	DEVICE_FENCED,
	DEVICE_PROBE_DUE,
};

enum availability device_availability(const struct device_facts *device, long run, double now);

/* Why a run has fewer devices than it wants, in the order in which a reason is preferred. */
enum wait_reason {
	WAIT_REASON_NONE,
	WAIT_REASON_UNKNOWN,
	WAIT_REASON_QUEUED,
	WAIT_REASON_BUSY,
	WAIT_REASON_UNHEALTHY,
	WAIT_REASON_PENDING
};

struct allotment {
	device_set take;      /* one job's worth, or nothing */
	device_set keep_free; /* Too few are free to use yet, but lower priorities must leave these alone. */
	device_set probe;     /* one fenced device, or nothing */
	enum wait_reason wait_reason;
	size_t awaited_gpu; /* the device that the reason is about */
};

/* Chooses the devices for one more job. `states` and `hives` have an entry for each bit of `eligible`. */
struct allotment devices_allot(const enum availability *states, const device_set *hives, device_set eligible,
			       int width);

struct device_choice {
	const device_set *hives; /* for each GPU, itself and all that share its hive */
	device_set among;
	device_set held, working; /* These are taken only if need be, and those that run tests last. */
};

/* Chooses a job's GPUs from as few hives as possible. Returns 0 if there are too few. */
device_set devices_choose(const struct device_choice *choice, int width);
bool devices_span_hives(const device_set *hives, device_set devices);
