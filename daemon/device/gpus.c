#include "daemon/device/gpus.h"

#include "common/clock.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"
#include "daemon/loop/loop.h"
#include "daemon/store/runs.h"

static const double SCAN_TIMEOUT = 20, SLOW_SCAN = 3, LONGEST_SKIP = 3600;
enum { FAULTS_KEPT = 5 };

struct gpu gpus[MAX_GPUS];
size_t gpu_count;

struct scan_waiter {
	struct scan_waiter *next;
	void (*done)(void *context, const cJSON *present);
	void *context;
};

static struct {
	bool running, failed;
	double began, wanted_age;
	struct scan_waiter *for_next, *for_running; /* A caller gets only a scan that began after its call. */

	/* A read that blocks delays the scan and may leave an unkillable process, so it is retried with backoff. */
	char *skipped;
	int silent_tries;
	double next_try;
} scan = { .began = -INFINITY, .wanted_age = INFINITY };

static double swept_at = -INFINITY;

const char *gpu_bus(size_t entry)
{
	return gpus[entry].info.bus;
}

/* Returns -1 if the table is full. */
static long find_or_add_entry(const char *bus)
{
	GPU_EACH(entry, ALL_GPUS)
		if (str_equal(gpu_bus(entry), bus))
			return (long)entry;
	if (gpu_count == MAX_GPUS || !bus)
		return -1;
	struct gpu *gpu = &gpus[gpu_count];
	cJSON *record = store_device(loop.store, bus);

	*gpu = (struct gpu){ .info = gpu_info_decode(NULL),
			     .record = record ? record : cJSON_CreateObject(),
			     .index = -1,
			     .position = -1 };
	gpu->info.bus = xstrdup(bus);
	gpu->facts.health.fenced = json_str(record, "problem");
	gpu->facts.health.distrusted_until = mono_now() + json_num(record, "distrusted_until", 0) - wall_now();
	gpu->facts.scanned_at = gpu->facts.scan_ended_at = -INFINITY;
	gpu->facts.released_at = swept_at;
	gpu->hive.history.faults = (int)json_int(json_get(record, "hive"), "faults", 0);
	gpu->hive.history.watched = json_num(json_get(record, "hive"), "watched", 0);
	gpu->hive.watched_at = -INFINITY;
	return (long)gpu_count++;
}

device_set gpus_named(const struct strv *buses)
{
	device_set set = 0;

	STRV_EACH(bus, buses) {
		long entry = find_or_add_entry(bus);

		if (entry >= 0)
			set |= device_bit((size_t)entry);
	}
	return set;
}

static void update_table(const cJSON *present)
{
	int position = 0, amd = 0, nvidia = 0;

	ARRAY_EACH(gpu, gpus, gpu_count)
		gpu->index = gpu->position = -1;
	JSON_EACH(seen, present) {
		long entry = find_or_add_entry(json_str(seen, "bus"));

		if (entry < 0)
			continue;
		gpu_info_drop(&gpus[entry].info);
		gpus[entry].info = gpu_info_decode(seen);
		gpus[entry].position = position++;
		gpus[entry].index = gpus[entry].info.is_nvidia ? nvidia++ : amd++;
	}
	ARRAY_EACH(gpu, gpus, gpu_count) {
		gpu->facts.present = gpu->index >= 0;
		gpu->facts.scanned_at = scan.began;
		gpu->facts.scan_ended_at = mono_now();
		gpu->facts.has_clients =
			gpu->facts.present && gpu_info_is_in_use(&gpu->info, gpu->stuck.pid, &(struct strv){ 0 });
	}
}

struct device_facts gpu_facts_for(size_t entry, const struct pool *pool)
{
	const struct gpu *gpu = &gpus[entry];
	struct device_facts facts = gpu->facts;

	if (facts.has_clients && pool->settings->ignored_clients.count)
		facts.has_clients = gpu_info_is_in_use(&gpu->info, gpu->stuck.pid, &pool->settings->ignored_clients);
	return facts;
}

static void note_blocked_reads(const cJSON *present)
{
	SCOPED(strv) struct strv silent = { 0 };

	JSON_EACH(gpu, present)
		JSON_EACH(topic, json_get(gpu, "silent"))
			strv_push_owned(&silent, xasprintf("%s/%s", json_str(gpu, "bus"), topic->valuestring));
	SCOPED(str) char *keys = silent.count ? strv_join(&silent, ",") : NULL;

	if (!str_equal(keys, scan.skipped)) {
		scan.silent_tries = 0;
		if (keys)
			log_warning("the GPU scan goes on without what does not answer: %s", keys);
	}
	if (keys && (!scan.silent_tries || scan.began >= scan.next_try))
		scan.next_try = mono_now() + backoff_seconds(++scan.silent_tries, LONGEST_SKIP);
	str_assign(&scan.skipped, keys);
}

static void start_scan(void);

static void on_scanned(void *owner, const struct task_result *result)
{
	SCOPED(json) cJSON *present = result->ok ? json_parse(result->out) : NULL;
	struct scan_waiter *waiters = scan.for_running;

	scan.for_running = NULL;
	scan.running = false;
	scan.failed = !present;
	if (present) {
		update_table(present);
		note_blocked_reads(present);
	} else if (!result->cancelled) {
		log_warning("the GPU scan failed: %s", result->problem);
	}
	LIST_EACH(waiter, waiters) {
		waiter->done(waiter->context, present);
		free(waiter);
	}
	if (scan.for_next)
		start_scan();
}

static void start_scan(void)
{
	if (scan.running)
		return;
	scan.running = true;
	scan.began = mono_now();
	scan.for_running = scan.for_next;
	scan.for_next = NULL;
	run_role("scan", scan.began < scan.next_try ? scan.skipped : NULL,
		 (struct task_spec){ .timeout = SCAN_TIMEOUT, .answers_in_one_line = true }, on_scanned, NULL);
}

bool gpus_driver_is_silent(void)
{
	return scan.failed || (scan.running && mono_now() - scan.began > SLOW_SCAN);
}

void gpus_scan(void (*done)(void *context, const cJSON *present), void *context)
{
	scan.for_next = NEW(struct scan_waiter, .next = scan.for_next, .done = done, .context = context);
	start_scan();
}

void gpus_keep_fresh(double seconds)
{
	scan.wanted_age = fmin(scan.wanted_age, seconds);
}

void gpus_advance(void)
{
	double due_in = scan.began + scan.wanted_age - mono_now();

	if (!isinf(scan.wanted_age) && !scan.running && !loop.stopping) {
		if (due_in <= 0)
			start_scan();
		else
			loop_wake_in(due_in);
	}
	scan.wanted_age = INFINITY;
}

struct short_text gpu_label(size_t entry)
{
	struct short_text label;

	if (gpus[entry].index >= 0)
		snprintf(label.text, sizeof label.text, "GPU %d (%s)", gpus[entry].index, gpu_bus(entry));
	else
		snprintf(label.text, sizeof label.text, "GPU %s", gpu_bus(entry));
	return label;
}

void gpus_visibility(device_set set, struct strv *assignments)
{
	SCOPED(buf) struct buf list = { 0 };
	bool is_nvidia = false;

	GPU_EACH(entry, set) {
		const struct gpu *gpu = &gpus[entry];

		is_nvidia = gpu->info.is_nvidia;
		if (gpu->index < 0)
			continue;
		buf_puts(&list, list.len ? "," : "");
		if (gpu->info.mask)
			buf_puts(&list, gpu->info.mask);
		else
			buf_printf(&list, "%d", gpu->index);
	}
	visibility_assignments(is_nvidia, buf_str(&list), assignments);
	if (!set)
		strv_push(assignments, "CUDA_VISIBLE_DEVICES=");
}

void gpus_claim(device_set set, const struct pool *owner)
{
	GPU_EACH(entry, set) {
		gpus[entry].owner = owner;
		gpus[entry].facts.owned = owner;
		if (!owner)
			gpus[entry].facts.released_at = mono_now();
	}
}

void gpus_note_sweep(void)
{
	swept_at = mono_now();
	gpus_claim(ALL_GPUS, NULL);
}

void gpu_save(size_t entry)
{
	store_put_device(loop.store, gpu_bus(entry), gpus[entry].record);
}

void gpu_record_check(size_t entry, bool ok, const char *detail)
{
	cJSON *check = json_object_at(gpus[entry].record, "last_check");

	json_set_time(check, "time", wall_now());
	json_set_bool(check, "ok", ok);
	json_set_str(check, "detail", detail);
	gpu_save(entry);
}

void gpu_record_fault(size_t entry, const char *line)
{
	cJSON *faults = json_array_at(gpus[entry].record, "faults"), *fault = json_push_object(faults);

	json_set_time(fault, "time", wall_now());
	json_set_str(fault, "detail", line);
	if (cJSON_GetArraySize(faults) > FAULTS_KEPT)
		cJSON_DeleteItemFromArray(faults, 0);
	gpu_save(entry);
}

void gpu_fence(size_t entry, long run, const char *problem, double seconds)
{
	if (!gpus[entry].facts.health.fenced)
		gpu_record_fault(entry, problem);
	health_fail(&gpus[entry].facts.health, run, mono_now());
	json_set_str(gpus[entry].record, "problem", problem);
	if (seconds > 0) {
		gpus[entry].facts.health.distrusted_until = mono_now() + seconds;
		json_set_num(gpus[entry].record, "distrusted_until", wall_now() + seconds);
	}
	gpu_save(entry);
}

void gpu_unfence(size_t entry)
{
	gpus[entry].facts.health = (struct health){ 0 };
	json_remove(gpus[entry].record, "problem");
	json_remove(gpus[entry].record, "distrusted_until");
	gpu_save(entry);
}

void gpus_note_stuck(device_set set, struct process stuck)
{
	GPU_EACH(entry, set)
		if (stuck.pid)
			gpus[entry].stuck = stuck;
}

bool gpu_has_stuck_process(size_t entry)
{
	struct process *stuck = &gpus[entry].stuck, now;

	if (stuck->pid && (!process_read(stuck->pid, &now) || now.start_ticks != stuck->start_ticks))
		stuck->pid = 0;
	return stuck->pid;
}

void gpus_close(void)
{
	ARRAY_EACH(gpu, gpus, gpu_count) {
		gpu_info_drop(&gpu->info);
		cJSON_Delete(gpu->record);
	}
	gpu_count = 0;
	str_assign(&scan.skipped, NULL);
}
