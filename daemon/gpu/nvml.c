/* NVIDIA's GPUs, through the driver's management library. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "daemon/gpu/scan.h"
#include "daemon/gpu/symbols.h"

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

struct nvml {
	NVML_API(API_MEMBER)
};

static void add_clients(const struct nvml *nvml, void *device, cJSON *gpu)
{
	struct nvml_process processes[1024];
	unsigned count = ARRAY_LEN(processes);
	cJSON *clients = json_array_at(gpu, "clients");

	if (nvml->nvmlDeviceGetComputeRunningProcesses_v2(device, &count, processes) == 0)
		for (unsigned i = 0; i < count; i++)
			json_push_num(clients, processes[i].pid);
}

static void describe(const struct nvml *nvml, void *device, cJSON *gpus)
{
	struct nvml_pci pci;
	struct nvml_memory memory;
	char text[96];
	int major = 0, minor = 0;
	unsigned degrees;

	if (nvml->nvmlDeviceGetPciInfo_v3(device, &pci))
		return;
	cJSON *gpu = json_push_object(gpus);

	json_set_str(gpu, "vendor", "nvidia");
	nvml->nvmlDeviceGetCudaComputeCapability(device, &major, &minor);
	snprintf(text, sizeof text, "sm_%d%d", major, minor);
	json_set_str(gpu, "arch", text);
	snprintf(text, sizeof text, "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
	json_set_str(gpu, "bus", text);
	json_set_str(gpu, "uuid", nvml->nvmlDeviceGetUUID(device, text, sizeof text) ? NULL : text);
	json_set_str(gpu, "name", nvml->nvmlDeviceGetName(device, text, sizeof text) ? NULL : text);
	if (nvml->nvmlDeviceGetMemoryInfo(device, &memory) == 0) {
		json_set_num(gpu, "memory", (double)memory.total);
		json_set_num(gpu, "memory_used", (double)memory.used);
	}
	if (nvml->nvmlDeviceGetTemperature(device, 0, &degrees) == 0)
		json_set_num(gpu, "temperature", degrees);
	add_clients(nvml, device, gpu);
}

void scan_nvidia(cJSON *gpus)
{
	struct err ignored; /* most hosts have no such driver */
	void *library = symbols_open((const char *[]){ "libnvidia-ml.so.1", NULL }, &ignored), *device;
	struct nvml nvml;
	unsigned count;

	if (!library || symbols_bind(library, (const char *[]){ NVML_API(API_NAME) NULL }, &nvml, &ignored) < 0 ||
	    nvml.nvmlInit_v2() || nvml.nvmlDeviceGetCount_v2(&count))
		return;
	for (unsigned i = 0; i < count; i++)
		if (nvml.nvmlDeviceGetHandleByIndex_v2(i, &device) == 0)
			describe(&nvml, device, gpus);
}
