#include "daemon/gpu/kfd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/fs.h"
#include "common/text.h"
#include "daemon/gpu/scan.h"
#include "daemon/gpu/sysroot.h"

#define KFD "/sys/class/kfd/kfd"

unsigned long long kfd_property(const char *properties, const char *key)
{
	for (const char *line = properties; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (str_starts(line, key) && line[strlen(key)] == ' ')
			return strtoull(line + strlen(key), NULL, 10);
	}
	return 0;
}

cJSON *kfd_describe(const char *properties)
{
	unsigned long long version = kfd_property(properties, "gfx_target_version");
	unsigned long long location = kfd_property(properties, "location_id"),
			   unique = kfd_property(properties, "unique_id");
	char text[96];

	if (!kfd_property(properties, "simd_count"))
		return NULL;
	cJSON *gpu = cJSON_CreateObject();

	json_set_str(gpu, "vendor", "amd");
	snprintf(text, sizeof text, "gfx%llu%llx%llx", version / 10000, version / 100 % 100, version % 100);
	json_set_str(gpu, "arch", text);
	/* A partition has its number in the function field. */
	snprintf(text, sizeof text, "%04llx:%02llx:%02llx.%llx", kfd_property(properties, "domain"),
		 location >> 8 & 0xff, location >> 3 & 0x1f, location & 7);
	json_set_str(gpu, "bus", text);
	snprintf(text, sizeof text, "GPU-%016llx", unique);
	json_set_str(gpu, "uuid", unique ? text : NULL);
	snprintf(text, sizeof text, "%016llx", kfd_property(properties, "hive_id"));
	json_set_str(gpu, "hive", kfd_property(properties, "hive_id") ? text : NULL);
	snprintf(text, sizeof text, "/dev/dri/renderD%llu", kfd_property(properties, "drm_render_minor"));
	json_set_str(gpu, "render_node", text);
	return gpu;
}

/* Frees `path`. Returns -1 if the file cannot be read, as a sensor cannot during a reset. */
static double read_number(char *path)
{
	char text[32];
	bool readable = fs_read_small(path, text, sizeof text);

	free(path);
	return readable ? strtod(text, NULL) : -1;
}

static void list(char *path, struct strv *names)
{
	fs_list(path, names);
	free(path);
}

/* Every client has a vram file for every GPU that it may use, so only a value or a queue shows real use. */
static bool uses_gpu(const char *pid, long gpu_id)
{
	SCOPED(strv) struct strv queues = { 0 };

	if (read_number(system_path(KFD "/proc/%s/vram_%ld", pid, gpu_id)) > 0)
		return true;
	list(system_path(KFD "/proc/%s/queues", pid), &queues);
	STRV_EACH(queue, &queues)
		if ((long)read_number(system_path(KFD "/proc/%s/queues/%s/gpuid", pid, queue)) == gpu_id)
			return true;
	return false;
}

static void add_clients(cJSON *gpu, long gpu_id)
{
	SCOPED(strv) struct strv pids = { 0 };
	cJSON *clients = json_array_at(gpu, "clients");
	long number;

	list(system_path(KFD "/proc"), &pids);
	STRV_EACH(pid, &pids)
		if (str_to_long(pid, &number) && uses_gpu(pid, gpu_id))
			json_push_num(clients, (double)number);
}

static double memory_of_node(long node)
{
	SCOPED(str) char *path = system_path(KFD "/topology/nodes/%ld/mem_banks/0/properties", node);
	char text[1024];

	return fs_read_small(path, text, sizeof text) ? (double)kfd_property(text, "size_in_bytes") : -1;
}

static void add_sensors(cJSON *gpu, long node)
{
	const char *render = strrchr(json_str(gpu, "render_node"), '/') + 1;
	SCOPED(strv) struct strv monitors = { 0 };
	double memory = memory_of_node(node);
	double used = read_number(system_path("/sys/class/drm/%s/device/mem_info_vram_used", render));

	if (memory <= 0)
		memory = read_number(system_path("/sys/class/drm/%s/device/mem_info_vram_total", render));
	if (memory > 0)
		json_set_num(gpu, "memory", memory);
	if (used >= 0)
		json_set_num(gpu, "memory_used", used);
	list(system_path("/sys/class/drm/%s/device/hwmon", render), &monitors);
	/* MI300 has no temp1. */
	for (int sensor = 1; sensor <= 3 && monitors.count && !json_get(gpu, "temperature"); sensor++) {
		double millidegrees = read_number(system_path("/sys/class/drm/%s/device/hwmon/%s/temp%d_input", render,
							      monitors.items[0], sensor));

		if (millidegrees >= 0)
			json_set_num(gpu, "temperature", millidegrees / 1000);
	}
}

/* As ROCr decides it, so that our indexes are its indexes: a container hides a GPU with ENOENT or EPERM. */
static bool is_usable(const cJSON *gpu)
{
	SCOPED(str) char *path = system_path("%s", json_str(gpu, "render_node"));
	SCOPED(fd) int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);

	return fd >= 0 || (errno != ENOENT && errno != EPERM);
}

static int in_numeric_order(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void scan_amd(cJSON *gpus)
{
	SCOPED(strv) struct strv nodes = { 0 };

	list(system_path(KFD "/topology/nodes"), &nodes);
	if (nodes.count)
		qsort(nodes.items, nodes.count, sizeof *nodes.items, in_numeric_order);
	STRV_EACH(name, &nodes) {
		SCOPED(str) char *path = system_path(KFD "/topology/nodes/%s/properties", name);
		char properties[8192];
		long node;

		if (!str_to_long(name, &node) || !fs_read_small(path, properties, sizeof properties))
			continue;
		SCOPED(json) cJSON *gpu = kfd_describe(properties);

		if (!gpu || !is_usable(gpu))
			continue;
		add_sensors(gpu, node);
		add_clients(gpu, (long)read_number(system_path(KFD "/topology/nodes/%ld/gpu_id", node)));
		cJSON_AddItemToArray(gpus, json_steal(&gpu));
	}
}
