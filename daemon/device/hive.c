#include "daemon/device/hive.h"

#include "common/clock.h"
#include "daemon/device/gpus.h"
#include "daemon/gpu/kernlog.h"
#include "daemon/loop/loop.h"

/* A longer gap between two calls of hive_note_use was idle time. After each HALF_LIFE in use, the history is halved. */
static const double LONGEST_GAP = 15, HALF_LIFE = 86400;

static long last_fault;
static double last_fault_at = -INFINITY;

static void save(size_t entry)
{
	cJSON *stored = json_object_at(gpus[entry].record, "hive");

	json_set_int(stored, "faults", gpus[entry].hive.history.faults);
	json_set_seconds(stored, "watched", gpus[entry].hive.history.watched);
	gpu_save(entry);
}

device_set hive_of(device_set devices)
{
	device_set all = devices;

	GPU_EACH(entry, devices) {
		const struct gpu_info *info = &gpus[entry].info;
		bool is_unknown = !info->arch; /* It vanished before this daemon saw it, so it may be in any hive. */

		GPU_EACH(other, ALL_GPUS)
			if (gpus[other].info.hive && (is_unknown || str_equal(gpus[other].info.hive, info->hive)))
				all |= device_bit(other);
	}
	return all;
}

void hive_table(device_set *hives)
{
	GPU_EACH(entry, ALL_GPUS)
		hives[entry] = hive_of(device_bit(entry));
}

device_set hive_named_in(const char *line)
{
	device_set named = 0;

	GPU_EACH(entry, ALL_GPUS)
		if (!strncmp(gpu_bus(entry), kernlog_bus_in(line), BUS_LENGTH))
			named |= device_bit(entry);
	return named;
}

void hive_note_fault(device_set devices, bool is_ours)
{
	device_set all = hive_of(devices);

	last_fault++;
	last_fault_at = mono_now();
	GPU_EACH(entry, all) {
		struct hive *hive = &gpus[entry].hive;

		if (!is_ours && !hive->is_down)
			hive->history.faults++;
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
		if (began > gpus[entry].hive.fault_at)
			gpus[entry].hive.is_down = false;
}

void hive_note_use(device_set hive_devices)
{
	GPU_EACH(entry, hive_devices) {
		struct hive *hive = &gpus[entry].hive;
		double gap = mono_now() - hive->watched_at;

		hive->history.watched += gap < LONGEST_GAP ? gap : 0;
		hive->watched_at = mono_now();
		if (hive->history.watched > HALF_LIFE) {
			hive->history.faults /= 2;
			hive->history.watched /= 2;
		}
	}
}

void hive_explain_faults(device_set devices, int count)
{
	device_set all = hive_of(devices);

	GPU_EACH(entry, all) {
		gpus[entry].hive.history.faults = (int)fmax(0, gpus[entry].hive.history.faults - count);
		save(entry);
	}
}

long hive_last_fault(device_set devices)
{
	long last = 0;

	GPU_EACH(entry, devices)
		last = gpus[entry].hive.last_fault > last ? gpus[entry].hive.last_fault : last;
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
		if (gpus[entry].hive.history.faults >= worst.faults)
			worst = gpus[entry].hive.history;
	return worst;
}
