#include "daemon/device/gpus.h"

#include <math.h>

#include "common/clock.h"
#include "common/text.h"
#include "daemon/device/clients.h"
#include "daemon/gpu/survey.h"
#include "daemon/loop/background.h"
#include "daemon/loop/log.h"
#include "daemon/loop/loop.h"
#include "daemon/store/runs.h"
#include "daemon/worker/self.h"

static const double SCAN_TIMEOUT = 20, SLOW_SCAN = 3, LONGEST_SKIP = 3600;
static const struct strv NONE_IGNORED = { 0 };
enum { FAULTS_KEPT = 5 };

struct gpu gpus[MAX_GPUS];
size_t gpu_count;
char *const VISIBILITY_VARIABLES[] = { "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
				       "GPU_DEVICE_ORDINAL", NULL };

struct scan_waiter {
	struct scan_waiter *next;
	void (*done)(void *context, const cJSON *present);
	void *context;
};

static struct {
	bool running, failed;
	double began, wanted_age;
	struct scan_waiter *waiting, *served;

	/* Each try of a sensor that blocks delays the scan, and may leave a process that cannot be killed. */
	char *skipped;
	int silent_tries;
	double next_try;
} scan = { .began = -INFINITY, .wanted_age = INFINITY };

static double swept_at = -INFINITY;

const char *gpu_bus(size_t entry)
{
	return str_or(json_str(gpus[entry].seen, "bus"), "?");
}

static long find_entry(const char *bus)
{
	for (size_t entry = 0; entry < gpu_count; entry++)
		if (str_equal(gpu_bus(entry), bus))
			return (long)entry;
	return -1;
}

static long add_entry(const char *bus)
{
	if (gpu_count == MAX_GPUS || !bus)
		return -1;
	struct gpu *gpu = &gpus[gpu_count];
	cJSON *record = store_device(loop.store, bus);

	*gpu = (struct gpu){ .seen = cJSON_CreateObject(),
			     .record = record ? record : cJSON_CreateObject(),
			     .index = -1,
			     .position = -1 };
	json_set_str(gpu->seen, "bus", bus);
	gpu->facts.health.fenced = json_str(record, "problem");
	gpu->facts.health.distrusted_until = mono_now() + json_num(record, "distrusted_until", 0) - wall_now();
	gpu->facts.scanned_at = gpu->facts.heard_at = -INFINITY;
	gpu->facts.released_at = swept_at;
	return (long)gpu_count++;
}

static long find_or_add_entry(const char *bus)
{
	long entry = find_entry(bus);

	return entry >= 0 ? entry : add_entry(bus);
}

device_set gpus_named(const struct strv *buses)
{
	device_set set = 0;

	STRV_EACH(bus, buses) {
		long entry = find_or_add_entry(bus);

		set |= entry >= 0 ? device_bit((size_t)entry) : 0;
	}
	return set;
}

static void absorb(const cJSON *present)
{
	int position = 0, amd = 0, nvidia = 0;

	for (size_t entry = 0; entry < gpu_count; entry++)
		gpus[entry].index = gpus[entry].position = -1;
	JSON_EACH(seen, present) {
		long entry = find_or_add_entry(json_str(seen, "bus"));

		if (entry < 0)
			continue;
		cJSON_Delete(gpus[entry].seen);
		gpus[entry].seen = json_copy(seen);
		gpus[entry].position = position++;
		gpus[entry].index = str_equal(json_str(seen, "vendor"), "nvidia") ? nvidia++ : amd++;
	}
	ARRAY_EACH(gpu, gpus, gpu_count) {
		gpu->facts.present = gpu->index >= 0;
		gpu->facts.scanned_at = scan.began;
		gpu->facts.heard_at = mono_now();
		gpu->facts.has_clients =
			gpu->facts.present && clients_are_in_the_way(gpu->seen, gpu->stuck.pid, &NONE_IGNORED);
	}
}

struct device_facts gpu_facts_for(size_t entry, const struct pool *pool)
{
	const struct gpu *gpu = &gpus[entry];
	struct device_facts facts = gpu->facts;

	if (facts.has_clients && pool->settings->ignored_clients.count)
		facts.has_clients = clients_are_in_the_way(gpu->seen, gpu->stuck.pid, &pool->settings->ignored_clients);
	return facts;
}

static void note_silent_sensors(const cJSON *present)
{
	SCOPED(strv) struct strv silent = { 0 };

	survey_list_silent(present, &silent);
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
	struct scan_waiter *served = scan.served;

	scan.served = NULL;
	scan.running = false;
	scan.failed = !present;
	if (present) {
		absorb(present);
		note_silent_sensors(present);
	} else if (!result->cancelled) {
		log_warning("the GPU scan failed: %s", result->problem);
	}
	LIST_EACH(waiter, served) {
		waiter->done(waiter->context, present);
		free(waiter);
	}
	if (scan.waiting)
		start_scan();
}

static void start_scan(void)
{
	SCOPED(strv) struct strv argv = { 0 };
	SCOPED(strv) struct strv env = { 0 };

	if (scan.running)
		return;
	scan.running = true;
	scan.began = mono_now();
	scan.served = scan.waiting;
	scan.waiting = NULL;
	argv_for_role(&argv, "scan", scan.began < scan.next_try ? scan.skipped : NULL);
	self_environment("", &env);
	run_task(
		&(struct task_spec){ .argv = &argv, .env = &env, .timeout = SCAN_TIMEOUT, .answers_in_one_line = true },
		on_scanned, NULL);
}

bool gpus_driver_is_silent(void)
{
	return scan.failed || (scan.running && mono_now() - scan.began > SLOW_SCAN);
}

void gpus_scan(void (*done)(void *context, const cJSON *present), void *context)
{
	struct scan_waiter *waiter = xcalloc(1, sizeof *waiter);

	*waiter = (struct scan_waiter){ .next = scan.waiting, .done = done, .context = context };
	scan.waiting = waiter;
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

struct gpu_label gpu_label(size_t entry)
{
	struct gpu_label label;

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
		is_nvidia = str_equal(json_str(gpus[entry].seen, "vendor"), "nvidia");
		if (gpus[entry].index < 0)
			continue;
		buf_puts(&list, list.len ? "," : "");
		if (json_str(gpus[entry].seen, "mask"))
			buf_puts(&list, json_str(gpus[entry].seen, "mask"));
		else
			buf_printf(&list, "%d", gpus[entry].index);
	}
	strv_extend(assignments, VISIBILITY_VARIABLES);
	if (!is_nvidia)
		strv_push_owned(assignments, xasprintf("ROCR_VISIBLE_DEVICES=%s", buf_str(&list)));
	if (is_nvidia || !set)
		strv_push_owned(assignments, xasprintf("CUDA_VISIBLE_DEVICES=%s", buf_str(&list)));
	/* CUDA would number them by speed. A UUID needs no order, but some libraries cannot parse one. */
	if (is_nvidia)
		strv_push(assignments, "CUDA_DEVICE_ORDER=PCI_BUS_ID");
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
	gpus_claim(~(device_set)0, NULL);
}

static void save(size_t entry)
{
	store_put_device(loop.store, gpu_bus(entry), gpus[entry].record);
}

void gpu_record_check(size_t entry, bool ok, const char *detail)
{
	cJSON *check = json_object_at(gpus[entry].record, "last_check");

	json_set_time(check, "time", wall_now());
	json_set_bool(check, "ok", ok);
	json_set_str(check, "detail", detail);
	save(entry);
}

void gpu_record_fault(size_t entry, const char *line)
{
	cJSON *faults = json_array_at(gpus[entry].record, "faults"), *fault = json_push_object(faults);

	json_set_time(fault, "time", wall_now());
	json_set_str(fault, "detail", line);
	if (cJSON_GetArraySize(faults) > FAULTS_KEPT)
		cJSON_DeleteItemFromArray(faults, 0);
	save(entry);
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
	save(entry);
}

void gpu_unfence(size_t entry)
{
	gpus[entry].facts.health = (struct health){ 0 };
	json_remove(gpus[entry].record, "problem");
	json_remove(gpus[entry].record, "distrusted_until");
	save(entry);
}

void gpus_note_stuck(device_set set, struct process stuck)
{
	GPU_EACH(entry, stuck.pid ? set : 0)
		gpus[entry].stuck = stuck;
}

bool gpu_is_held(size_t entry)
{
	struct process *stuck = &gpus[entry].stuck, now;

	if (stuck->pid && (!process_read(stuck->pid, &now) || now.start_ticks != stuck->start_ticks))
		stuck->pid = 0;
	return stuck->pid;
}

/* On a GPU that we hold, only those that are known not to be ours. */
static void add_clients(cJSON *out, const struct gpu *gpu)
{
	cJSON *pids = json_array_at(out, "clients");
	cJSON *details = gpu->owner && gpu->facts.present
				 ? clients_foreign(gpu->seen, &gpu->owner->settings->ignored_clients)
			 : gpu->facts.has_clients ? clients_in_the_way(gpu->seen, &NONE_IGNORED)
						  : cJSON_CreateArray();

	JSON_EACH(client, json_set(out, "client_details", details))
		json_push_num(pids, json_num(client, "pid", 0));
}

cJSON *gpu_to_json(size_t entry)
{
	static const char *const shown[] = { "vendor", "arch",        "name",   "bus",         "uuid",
					     "hive",   "render_node", "memory", "memory_used", "temperature" };
	const struct gpu *gpu = &gpus[entry];
	bool unhealthy = gpu->facts.health.fenced || !gpu->facts.present, busy = !gpu->owner && gpu->facts.has_clients;
	cJSON *out = cJSON_CreateObject();

	json_set_num(out, "index", gpu->index >= 0 ? gpu->index : NAN);
	for (size_t i = 0; i < ARRAY_LEN(shown); i++)
		json_set(out, shown[i], json_copy(json_get(gpu->seen, shown[i])));
	json_set_str(out, "state", unhealthy ? "unhealthy" : gpu->owner ? "running" : busy ? "busy" : "idle");
	json_set_num(out, "owner", gpu->owner && !pool_only_collects(gpu->owner) ? (double)gpu->owner->campaign : NAN);
	add_clients(out, gpu);
	json_set_bool(out, "mig", json_bool(gpu->seen, "mig"));
	json_set(out, "silent", json_copy(json_array_at(gpu->seen, "silent")));
	json_set_str(out, "problem", gpu->facts.present ? json_str(gpu->record, "problem") : "it has vanished");
	json_set(out, "last_check", json_copy(json_get(gpu->record, "last_check")));
	json_set(out, "faults", json_copy(json_array_at(gpu->record, "faults")));
	return out;
}

void gpus_close(void)
{
	for (size_t entry = 0; entry < gpu_count; entry++) {
		cJSON_Delete(gpus[entry].seen);
		cJSON_Delete(gpus[entry].record);
	}
	gpu_count = 0;
	str_assign(&scan.skipped, NULL);
}
