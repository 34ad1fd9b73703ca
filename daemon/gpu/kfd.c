/* kfd.c - finds AMD's GPUs in the sysfs files of KFD, their compute driver. The JSON is that of scan.h. */
#include <fcntl.h>

#include "daemon/gpu/survey.h"
#include "daemon/gpu/sysroot.h"

#define KFD "/sys/class/kfd/kfd"
#define NODES KFD "/topology/nodes"
#define DRM_DEVICE "/sys/class/drm/%s/device"

/* Formats a path, and reads the number in that file. It is NAN if that fails, as a sensor does during a reset. */
#define READ_NUMBER(...) fs_read_number(SYSTEM_PATH(__VA_ARGS__), "")

enum { OPEN_TIMEOUT = 1 };

/* Returns the value of the "key decimal" line, or 0 if there is none. */
static unsigned long long property(const char *properties, const char *key)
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
	unsigned long long version = property(properties, "gfx_target_version");
	unsigned long long location = property(properties, "location_id");
	unsigned long long unique = property(properties, "unique_id"), hive = property(properties, "hive_id");

	if (!property(properties, "simd_count"))
		return NULL;
	cJSON *gpu = cJSON_CreateObject();

	json_set_str(gpu, "vendor", "amd");
	json_set_str(gpu, "arch", FORMATTED("gfx%llu%llx%llx", version / 10000, version / 100 % 100, version % 100));
	/* A partition has its number in the function field. */
	json_set_str(gpu, "bus",
		     FORMATTED("%04llx:%02llx:%02llx.%llx", property(properties, "domain"), location >> 8 & 0xff,
			       location >> 3 & 0x1f, location & 7));
	json_set_str(gpu, "uuid", unique ? FORMATTED("GPU-%016llx", unique) : NULL);
	json_set_str(gpu, "hive", hive ? FORMATTED("%016llx", hive) : NULL);
	json_set_str(gpu, "render_node", FORMATTED("/dev/dri/renderD%llu", property(properties, "drm_render_minor")));
	json_set_num(gpu, "queues", (double)property(properties, "num_cp_queues"));
	json_set_num(gpu, "simds", (double)property(properties, "simd_count"));
	return gpu;
}

/* A client has a vram file even for GPUs that it does not use, so we look for a queue or allocated memory. */
static void read_client(const cJSON *gpu, long pid, cJSON *answer)
{
	SCOPED(strv) struct strv queues = { 0 };
	double gpu_id = READ_NUMBER(NODES "/%ld/gpu_id", json_int(gpu, "node", 0));
	bool has_queue = false;

	fs_list(SYSTEM_PATH(KFD "/proc/%ld/queues", pid), &queues);
	STRV_EACH(queue, &queues)
		has_queue = has_queue || READ_NUMBER(KFD "/proc/%ld/queues/%s/gpuid", pid, queue) == gpu_id;
	if (has_queue || READ_NUMBER(KFD "/proc/%ld/vram_%.0f", pid, gpu_id) > 0)
		json_push_num(json_array_at(answer, "clients"), (double)pid);
}

static const char *render_name(const cJSON *gpu)
{
	return basename(json_str(gpu, "render_node"));
}

static void read_memory(const cJSON *gpu, long unused, cJSON *answer)
{
	long node = json_int(gpu, "node", 0);
	double memory = fs_read_number(SYSTEM_PATH(NODES "/%ld/mem_banks/0/properties", node), "size_in_bytes ");

	if (!(memory > 0))
		memory = READ_NUMBER(DRM_DEVICE "/mem_info_vram_total", render_name(gpu));
	if (memory > 0)
		json_set_num(answer, "memory", memory);
}

static void read_memory_used(const cJSON *gpu, long unused, cJSON *answer)
{
	json_set_num(answer, "memory_used", READ_NUMBER(DRM_DEVICE "/mem_info_vram_used", render_name(gpu)));
}

static void read_temperature(const cJSON *gpu, long unused, cJSON *answer)
{
	SCOPED(strv) struct strv monitors = { 0 };

	fs_list(SYSTEM_PATH(DRM_DEVICE "/hwmon", render_name(gpu)), &monitors);
	/* MI300 has no temp1. */
	for (int sensor = 1; sensor <= 3 && monitors.count && !json_get(answer, "temperature"); sensor++) {
		double millidegrees =
			READ_NUMBER(DRM_DEVICE "/hwmon/%s/temp%d_input", render_name(gpu), monitors.items[0], sensor);

		if (millidegrees >= 0)
			json_set_num(answer, "temperature", millidegrees / 1000);
	}
}

void kfd_survey(struct survey *survey, cJSON *gpu)
{
	SCOPED(strv) struct strv pids = { 0 };
	long pid;

	survey_start(survey, gpu, "memory", read_memory, 0);
	survey_start(survey, gpu, "memory_used", read_memory_used, 0);
	survey_start(survey, gpu, "temperature", read_temperature, 0);
	fs_list(SYSTEM_PATH(KFD "/proc"), &pids);
	STRV_EACH(name, &pids)
		if (str_to_long(name, &pid))
			survey_start(survey, gpu, FORMATTED("client %s", name), read_client, pid);
}

/* A container hides a GPU with ENOENT or EPERM. ROCr skips such a GPU, and so must we to get the same indexes. */
static void try_render_node(const cJSON *gpu, long unused, cJSON *answer)
{
	SCOPED(fd) int fd = open(SYSTEM_PATH("%s", json_str(gpu, "render_node")), O_RDWR | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 && (errno == ENOENT || errno == EPERM))
		json_set_bool(answer, "hidden", true);
}

static int in_numeric_order(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void kfd_list(cJSON *gpus, struct survey *survey)
{
	SCOPED(json) cJSON *found = cJSON_CreateArray();
	SCOPED(strv) struct strv nodes = { 0 };

	fs_list(SYSTEM_PATH(NODES), &nodes);
	if (nodes.count)
		qsort(nodes.items, nodes.count, sizeof *nodes.items, in_numeric_order);
	STRV_EACH(name, &nodes) {
		char properties[8192];
		long node;

		if (!str_to_long(name, &node) ||
		    !fs_read_small(SYSTEM_PATH(NODES "/%s/properties", name), properties, sizeof properties))
			continue;
		cJSON *gpu = kfd_describe(properties);

		if (!gpu)
			continue;
		json_set_int(gpu, "node", node);
		cJSON_AddItemToArray(found, gpu);
		survey_start(survey, gpu, "render_node", try_render_node, 0);
	}
	survey_finish(survey, OPEN_TIMEOUT);
	JSON_EACH(gpu, found)
		if (!json_bool(gpu, "hidden"))
			cJSON_AddItemToArray(gpus, json_copy(gpu));
}
