/*
 * Stands in for libnvidia-ml. Each line of the file $FAKE_NVIDIA_GPUS is a GPU, as five numbers: its bus, its compute
 * capability, its MIG mode, the pid of a client or 0, and whether its temperature blocks.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_SUPPORTED = 3, MOST_GPUS = 8 };

static struct gpu {
	unsigned bus, capability, mig, client, blocks;
} gpus[MOST_GPUS];
static unsigned gpu_count;

int nvmlInit_v2(void)
{
	const char *path = getenv("FAKE_NVIDIA_GPUS");
	FILE *file = path ? fopen(path, "r") : NULL;
	char line[128];

	while (file && gpu_count < MOST_GPUS && fgets(line, sizeof line, file)) {
		struct gpu *gpu = &gpus[gpu_count++];
		unsigned *const fields[] = { &gpu->bus, &gpu->capability, &gpu->mig, &gpu->client, &gpu->blocks };
		char *at = line;

		for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
			*fields[i] = (unsigned)strtoul(at, &at, 10);
	}
	return file ? fclose(file) : NOT_SUPPORTED;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
	*count = gpu_count;
	return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **gpu)
{
	*gpu = &gpus[index];
	return 0;
}

int nvmlDeviceGetName(void)
{
	return NOT_SUPPORTED;
}

int nvmlDeviceGetMemoryInfo(void)
{
	return NOT_SUPPORTED;
}

int nvmlDeviceGetUUID(const struct gpu *gpu, char *text, unsigned size)
{
	return snprintf(text, size, "GPU-double-%u", gpu->bus) < 0;
}

int nvmlDeviceGetPciInfo_v3(const struct gpu *gpu, unsigned words[17])
{
	memset(words, 0, 17 * sizeof *words);
	words[5] = gpu->bus; /* after 16 bytes of text, and the domain */
	return 0;
}

int nvmlDeviceGetCudaComputeCapability(const struct gpu *gpu, unsigned *major, unsigned *minor)
{
	*major = gpu->capability / 10;
	*minor = gpu->capability % 10;
	return 0;
}

int nvmlDeviceGetMigMode(const struct gpu *gpu, unsigned *current, unsigned *pending)
{
	*current = *pending = gpu->mig;
	return 0;
}

/* A thread that joins the frozen cgroup $FAKE_NVIDIA_FREEZER cannot even be killed. */
static void block(void)
{
	const char *path = getenv("FAKE_NVIDIA_FREEZER");
	FILE *tasks = path ? fopen(path, "w") : NULL;

	if (tasks) {
		fputs("0", tasks);
		fclose(tasks);
	}
	for (;;)
		pause();
}

int nvmlDeviceGetTemperature(const struct gpu *gpu, int sensor, unsigned *degrees)
{
	if (gpu->blocks)
		block();
	*degrees = 50;
	return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v2(const struct gpu *gpu, unsigned *count, unsigned *first_pid)
{
	*count = gpu->client != 0;
	*first_pid = gpu->client;
	return 0;
}
