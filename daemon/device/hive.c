#include "daemon/device/hive.h"

#include <math.h>
#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/device/gpus.h"
#include "daemon/gpu/kernlog.h"
#include "daemon/loop/loop.h"
#include "daemon/store/runs.h"

/* A hive is watched at least this often while it is in use. Its older faults fade after a day of use. */
static const double LONGEST_GAP = 15, MEMORY = 86400;

/* Each GPU of a hive has the same. */
static struct hive {
	struct hive_history history;
	long last_fault;
	double fault_at, watched_at;
	bool is_down; /* no check has passed since */
	bool is_loaded;
} hives[MAX_GPUS];

static long last_fault;
static double last_fault_at = -INFINITY;

static struct hive *hive_at(size_t entry)
{
	struct hive *hive = &hives[entry];

	if (!hive->is_loaded) {
		const cJSON *stored = json_get(gpus[entry].record, "hive");

		*hive = (struct hive){ .history = { (int)json_int(stored, "faults", 0),
						    json_num(stored, "watched", 0) },
				       .watched_at = -INFINITY,
				       .is_loaded = true };
	}
	return hive;
}

static void save(size_t entry)
{
	cJSON *stored = json_object_at(gpus[entry].record, "hive");

	json_set_int(stored, "faults", hives[entry].history.faults);
	json_set_seconds(stored, "watched", hives[entry].history.watched);
	store_put_device(loop.store, gpu_bus(entry), gpus[entry].record);
}

device_set hive_of(device_set devices)
{
	device_set all = devices;

	GPU_EACH(entry, devices) {
		const char *name = json_str(gpus[entry].seen, "hive");
		bool is_unknown = !json_get(gpus[entry].seen, "arch"); /* it vanished before this daemon saw it */

		GPU_EACH(other, name || is_unknown ? ~all : 0) {
			const char *others = json_str(gpus[other].seen, "hive");

			all |= others && (is_unknown || str_equal(others, name)) ? device_bit(other) : 0;
		}
	}
	return all;
}

device_set hive_named_in(const char *line)
{
	device_set named = 0;

	GPU_EACH(entry, ~(device_set)0)
		named |= strncmp(gpu_bus(entry), kernlog_bus_in(line), BUS_LENGTH) ? 0 : device_bit(entry);
	return named;
}

void hive_note_fault(device_set devices, bool is_ours)
{
	device_set all = hive_of(devices);

	last_fault++;
	last_fault_at = mono_now();
	GPU_EACH(entry, all) {
		struct hive *hive = hive_at(entry);

		hive->history.faults += !is_ours && !hive->is_down;
		hive->is_down = true;
		hive->last_fault = last_fault;
		hive->fault_at = last_fault_at;
		save(entry);
	}
	loop_poke();
}

void hive_note_pass(device_set devices, double began)
{
	device_set all = hive_of(devices);

	GPU_EACH(entry, all)
		hive_at(entry)->is_down &= began <= hive_at(entry)->fault_at;
}

void hive_watch(device_set hive_devices)
{
	GPU_EACH(entry, hive_devices) {
		struct hive *hive = hive_at(entry);
		double gap = mono_now() - hive->watched_at;

		hive->history.watched += gap < LONGEST_GAP ? gap : 0;
		hive->watched_at = mono_now();
		if (hive->history.watched > MEMORY)
			hive->history = (struct hive_history){ hive->history.faults / 2, hive->history.watched / 2 };
	}
}

void hive_explain_faults(device_set devices, int count)
{
	device_set all = hive_of(devices);

	GPU_EACH(entry, all) {
		hive_at(entry)->history.faults = (int)fmax(0, hive_at(entry)->history.faults - count);
		save(entry);
	}
}

long hive_last_fault(device_set devices)
{
	long last = 0;

	GPU_EACH(entry, devices)
		last = hives[entry].last_fault > last ? hives[entry].last_fault : last;
	return last;
}

long host_last_fault(void)
{
	return last_fault;
}

double host_last_fault_at(void)
{
	return last_fault_at;
}

struct hive_history hive_history(device_set devices)
{
	struct hive_history worst = { 0 };

	GPU_EACH(entry, devices)
		if (hive_at(entry)->history.faults >= worst.faults)
			worst = hives[entry].history;
	return worst;
}
