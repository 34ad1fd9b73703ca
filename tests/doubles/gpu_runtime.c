/*
 * Stands in for libamdhip64 and libcuda, with host memory for a GPU. The file $FAKE_GPU_MODE says how it
 * behaves: healthy, corrupt, fail, hang, absent or compiler-crash.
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
#define SAME_AS(name, target) int name(void) __attribute__((alias(#target)))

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

SUCCEEDS(hipInit)
SUCCEEDS(hipSetDevice)
SUCCEEDS(hipRuntimeGetVersion)
SUCCEEDS(hipFree)
SUCCEEDS(hipModuleLoadData)
SUCCEEDS(hipModuleGetFunction)
SUCCEEDS(hiprtcCreateProgram)
SUCCEEDS(cuInit)
SUCCEEDS(cuGetErrorName)
SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuModuleLoadData)
SUCCEEDS(cuModuleGetFunction)

int hipGetDeviceCount(int *count)
{
	*count = !mode_is("absent");
	return 0;
}

const char *hipGetErrorName(int code)
{
	return "hipErrorLaunchFailure";
}

int hipMalloc(void **memory, size_t size)
{
	static uint32_t pool[2][1 << 18];
	static size_t used;

	*memory = pool[used++ % 2];
	return size > sizeof pool[0];
}

int hipMemcpy(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
	return 0;
}

int hipMemsetD32(uint32_t *to, uint32_t word, size_t count)
{
	while (count--)
		to[count] = word;
	return 0;
}

int hipDeviceSynchronize(void)
{
	while (mode_is("hang"))
		pause();
	return mode_is("fail") ? 719 : 0;
}

int hipModuleLaunchKernel(void *kernel, unsigned blocks, unsigned y, unsigned z, unsigned threads, unsigned ty,
			  unsigned tz, unsigned shared, void *stream, uint32_t ***arguments)
{
	for (uint32_t i = 0; i < blocks * threads; i++)
		(*arguments[1])[i] = (*arguments[0])[i] * 3 + i;
	(*arguments[1])[blocks * threads - 1] ^= mode_is("corrupt");
	return 0;
}

int hiprtcCompileProgram(void)
{
	if (mode_is("compiler-crash"))
		abort();
	return 0;
}

int hiprtcGetCodeSize(void *program, size_t *size)
{
	*size = 1;
	return 0;
}

SUCCEEDS(hiprtcGetCode)
SAME_AS(cuCtxSynchronize, hipDeviceSynchronize);
SAME_AS(cuMemAlloc_v2, hipMalloc);
SAME_AS(cuMemsetD32_v2, hipMemsetD32);
SAME_AS(cuMemcpyHtoD_v2, hipMemcpy);
SAME_AS(cuMemcpyDtoD_v2, hipMemcpy);
SAME_AS(cuMemcpyDtoH_v2, hipMemcpy);
SAME_AS(cuLaunchKernel, hipModuleLaunchKernel);
