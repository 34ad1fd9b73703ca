/*
 * Stands in for libcuda, with host memory for a GPU. The file $FAKE_GPU_MODE says how it behaves: healthy, corrupt,
 * fail or hang.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SUCCEEDS(name)                                                                                                 \
	int name(void)                                                                                                 \
	{                                                                                                              \
		return 0;                                                                                              \
	}
#define COPIES(name)                                                                                                   \
	int name(void *to, const void *from, size_t size)                                                              \
	{                                                                                                              \
		memcpy(to, from, size);                                                                                \
		return 0;                                                                                              \
	}

enum { LAUNCH_FAILED = 719 };

static bool mode_is(const char *wanted)
{
	const char *path = getenv("FAKE_GPU_MODE");
	FILE *file = path ? fopen(path, "r") : NULL;
	char mode[32] = "";

	if (!file)
		return false;
	bool matches = fgets(mode, sizeof mode, file) && !strcmp(mode, wanted);

	fclose(file);
	return matches;
}

SUCCEEDS(cuInit)
SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuModuleLoadData)
SUCCEEDS(cuModuleGetFunction)
COPIES(cuMemcpyHtoD_v2)
COPIES(cuMemcpyDtoD_v2)
COPIES(cuMemcpyDtoH_v2)

int cuGetErrorName(int code, const char **name)
{
	*name = code == LAUNCH_FAILED ? "CUDA_ERROR_LAUNCH_FAILED" : "CUDA_ERROR_UNKNOWN";
	return 0;
}

int cuMemAlloc_v2(void **memory, size_t size)
{
	static uint32_t pool[2][1 << 18];
	static size_t used;

	*memory = pool[used++ % 2];
	return size > sizeof pool[0];
}

int cuMemsetD32_v2(uint32_t *to, uint32_t word, size_t count)
{
	while (count--)
		to[count] = word;
	return 0;
}

int cuCtxSynchronize(void)
{
	while (mode_is("hang"))
		pause();
	return mode_is("fail") ? LAUNCH_FAILED : 0;
}

int cuLaunchKernel(void *kernel, unsigned blocks, unsigned y, unsigned z, unsigned threads, unsigned ty, unsigned tz,
		   unsigned shared, void *stream, uint32_t ***arguments)
{
	for (uint32_t i = 0; i < blocks * threads; i++)
		(*arguments[1])[i] = (*arguments[0])[i] * 3 + i;
	(*arguments[1])[blocks * threads - 1] ^= mode_is("corrupt");
	return 0;
}
