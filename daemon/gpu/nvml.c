/* nvml.c - finds NVIDIA's GPUs through the driver's management library. The JSON is that of scan.h. */
#include <dlfcn.h>

#include "daemon/gpu/survey.h"
#include "daemon/gpu/symbols.h"
#include "daemon/gpu/sysroot.h"
#include "proto/limits.h"

/* Without persistence mode, the driver takes about a second to start each GPU. */
enum { START_TIMEOUT = 15 };
enum { NVML_TEMPERATURE_GPU = 0, NVML_DEVICE_MIG_ENABLE = 1 };

struct nvml_pci {
	char legacy_bus[16];
	unsigned domain, bus, device, device_id, subsystem_id;
	char bus_id[32];
};
struct nvml_memory {
	unsigned long long total, free, used;
};
struct nvml_process {
	unsigned pid;
	unsigned long long memory;
	unsigned gpu_instance, compute_instance;
};

#define NVML_API(X)                                                                                                    \
	X(nvmlInit_v2, int, void)                                                                                      \
	X(nvmlDeviceGetCount_v2, int, unsigned *)                                                                      \
	X(nvmlDeviceGetHandleByIndex_v2, int, unsigned, void **)                                                       \
	X(nvmlDeviceGetName, int, void *, char *, unsigned)                                                            \
	X(nvmlDeviceGetUUID, int, void *, char *, unsigned)                                                            \
	X(nvmlDeviceGetPciInfo_v3, int, void *, struct nvml_pci *)                                                     \
	X(nvmlDeviceGetCudaComputeCapability, int, void *, int *, int *)                                               \
	X(nvmlDeviceGetMemoryInfo, int, void *, struct nvml_memory *)                                                  \
	X(nvmlDeviceGetTemperature, int, void *, int, unsigned *)                                                      \
	X(nvmlDeviceGetComputeRunningProcesses_v2, int, void *, unsigned *, struct nvml_process *)

static API_TABLE(NVML_API) nvml;

/* Only a driver that knows of MIG has this. */
static int (*get_mig_mode)(void *device, unsigned *current, unsigned *pending);

static void read_clients(const cJSON *gpu, long index, cJSON *answer)
{
	struct nvml_process processes[1024];
	unsigned count = ARRAY_LEN(processes);
	void *device;

	if (nvml.nvmlDeviceGetHandleByIndex_v2((unsigned)index, &device) == 0 &&
	    nvml.nvmlDeviceGetComputeRunningProcesses_v2(device, &count, processes) == 0)
		for (unsigned i = 0; i < count; i++)
			json_push_num(json_array_at(answer, "clients"), processes[i].pid);
}

static void read_memory(const cJSON *gpu, long index, cJSON *answer)
{
	struct nvml_memory memory;
	void *device;

	if (nvml.nvmlDeviceGetHandleByIndex_v2((unsigned)index, &device) ||
	    nvml.nvmlDeviceGetMemoryInfo(device, &memory))
		return;
	json_set_num(answer, "memory", (double)memory.total);
	json_set_num(answer, "memory_used", (double)memory.used);
}

static void read_temperature(const cJSON *gpu, long index, cJSON *answer)
{
	unsigned degrees;
	void *device;

	if (nvml.nvmlDeviceGetHandleByIndex_v2((unsigned)index, &device) == 0 &&
	    nvml.nvmlDeviceGetTemperature(device, NVML_TEMPERATURE_GPU, &degrees) == 0)
		json_set_num(answer, "temperature", degrees);
}

void nvml_survey(struct survey *survey, cJSON *gpu)
{
	long index = json_int(gpu, "nvml_index", 0);

	survey_start(survey, gpu, "clients", read_clients, index);
	survey_start(survey, gpu, "memory", read_memory, index);
	survey_start(survey, gpu, "temperature", read_temperature, index);
}

/* Returns NULL for a GPU that has fallen off the bus, or that our cgroup may not use. */
static cJSON *describe(unsigned index)
{
	struct nvml_pci pci;
	char text[96];
	int major = 0, minor = 0;
	unsigned mig, mig_after_reset;
	void *device;

	if (nvml.nvmlDeviceGetHandleByIndex_v2(index, &device) || nvml.nvmlDeviceGetPciInfo_v3(device, &pci))
		return NULL;
	cJSON *gpu = cJSON_CreateObject();

	json_set_str(gpu, "vendor", "nvidia");
	json_set_int(gpu, "nvml_index", index);
	nvml.nvmlDeviceGetCudaComputeCapability(device, &major, &minor);
	json_set_str(gpu, "arch", FORMATTED("sm_%d%d", major, minor));
	json_set_str(gpu, "bus", FORMATTED("%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device));
	json_set_str(gpu, "uuid", nvml.nvmlDeviceGetUUID(device, text, sizeof text) ? NULL : text);
	json_set_str(gpu, "name", nvml.nvmlDeviceGetName(device, text, sizeof text) ? NULL : text);
	if (get_mig_mode && get_mig_mode(device, &mig, &mig_after_reset) == 0 && mig == NVML_DEVICE_MIG_ENABLE)
		json_set_bool(gpu, "mig", true);
	return gpu;
}

/* NVML promises no order. The length comes first, because a PCI domain may have more than four digits. */
static int in_bus_order(const void *a, const void *b)
{
	const char *left = json_str(*(cJSON *const *)a, "bus"), *right = json_str(*(cJSON *const *)b, "bus");

	return strlen(left) == strlen(right) ? strcmp(left, right) : (int)strlen(left) - (int)strlen(right);
}

static bool start_library(void)
{
	void *library = symbols_open("libnvidia-ml.so.1", NULL, IGNORE_ERROR);

	if (!library || SYMBOLS_BIND(library, NVML_API, &nvml, IGNORE_ERROR) < 0)
		return false;
	get_mig_mode = dlsym(library, "nvmlDeviceGetMigMode");
	return nvml.nvmlInit_v2() == 0;
}

static void read_gpus(const cJSON *driver, long unused, cJSON *answer)
{
	cJSON *found[MAX_GPUS];
	unsigned listed, count = 0;
	bool any_has_mig = false;

	if (!start_library() || nvml.nvmlDeviceGetCount_v2(&listed))
		return;
	for (unsigned index = 0; index < listed && count < MAX_GPUS; index++) {
		cJSON *gpu = describe(index);

		if (gpu)
			found[count++] = gpu;
		any_has_mig |= json_bool(gpu, "mig");
	}
	qsort(found, count, sizeof(cJSON *), in_bus_order);
	for (unsigned i = 0; i < count; i++) {
		/* CUDA counts MIG instances, not the GPUs that they are part of, so no index can be trusted. */
		if (any_has_mig)
			json_set_str(found[i], "mask", json_str(found[i], "uuid"));
		cJSON_AddItemToArray(json_array_at(answer, "gpus"), found[i]);
	}
}

bool nvml_list(cJSON *gpus)
{
	SCOPED(json) cJSON *driver = cJSON_CreateObject();
	struct survey survey = { 0 };

	/* NVML would find the real GPUs despite a sysroot. Without one we always ask, as NVML may create that file. */
	if (*sysroot() && !fs_exists(SYSTEM_PATH("/dev/nvidiactl")))
		return true;
	survey_start(&survey, driver, "gpus", read_gpus, 0);
	survey_finish(&survey, START_TIMEOUT);
	JSON_EACH(gpu, json_get(driver, "gpus"))
		cJSON_AddItemToArray(gpus, json_copy(gpu));
	return !json_get(driver, "silent");
}
