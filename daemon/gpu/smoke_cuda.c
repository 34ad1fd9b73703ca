#include <stdio.h>

#include "daemon/gpu/smoke.h"
#include "daemon/gpu/symbols.h"

typedef unsigned long long device_pointer;

#define CUDA_API(X)                                                                                                    \
	X(cuInit, int, unsigned)                                                                                       \
	X(cuGetErrorName, int, int, const char **)                                                                     \
	X(cuDeviceGet, int, int *, int)                                                                                \
	X(cuDevicePrimaryCtxRetain, int, void **, int)                                                                 \
	X(cuCtxSetCurrent, int, void *)                                                                                \
	X(cuCtxSynchronize, int, void)                                                                                 \
	X(cuMemAlloc_v2, int, device_pointer *, size_t)                                                                \
	X(cuMemsetD32_v2, int, device_pointer, unsigned, size_t)                                                       \
	X(cuMemcpyHtoD_v2, int, device_pointer, const void *, size_t)                                                  \
	X(cuMemcpyDtoD_v2, int, device_pointer, device_pointer, size_t)                                                \
	X(cuMemcpyDtoH_v2, int, void *, device_pointer, size_t)                                                        \
	X(cuModuleLoadData, int, void **, const void *)                                                                \
	X(cuModuleGetFunction, int, void **, void *, const char *)                                                     \
	X(cuLaunchKernel, int, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,   \
	  void **, void **)

struct cuda {
	CUDA_API(API_MEMBER)
};

/* out[i] = in[i] * 3 + i. The driver compiles it for whatever GPU there is. */
static const char KERNEL_PTX[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
				 ".visible .entry smoke(.param .u64 source, .param .u64 sink) {\n"
				 ".reg .b32 %r<6>;\n.reg .b64 %rd<4>;\n"
				 "ld.param.u64 %rd1, [source];\nld.param.u64 %rd2, [sink];\n"
				 "mov.u32 %r1, %ctaid.x;\nmov.u32 %r2, %ntid.x;\nmov.u32 %r3, %tid.x;\n"
				 "mad.lo.u32 %r4, %r1, %r2, %r3;\nmul.wide.u32 %rd3, %r4, 4;\n"
				 "add.u64 %rd1, %rd1, %rd3;\nadd.u64 %rd2, %rd2, %rd3;\n"
				 "ld.u32 %r5, [%rd1];\nmad.lo.u32 %r5, %r5, 3, %r4;\nst.u32 [%rd2], %r5;\n"
				 "ret;\n}\n";

/* The values of CUresult that a reset cannot cure. */
enum {
	CUDA_STUB_LIBRARY = 34,
	CUDA_JIT_COMPILER_NOT_FOUND = 221,
	CUDA_UNSUPPORTED_PTX_VERSION = 222,
	CUDA_SYSTEM_DRIVER_MISMATCH = 803,
	CUDA_COMPAT_NOT_SUPPORTED_ON_DEVICE = 804
};

static int failed(const struct cuda *cuda, const char *function, int status, struct err *e)
{
	bool is_installation = status == CUDA_STUB_LIBRARY || status == CUDA_JIT_COMPILER_NOT_FOUND ||
			       status == CUDA_UNSUPPORTED_PTX_VERSION || status == CUDA_SYSTEM_DRIVER_MISMATCH ||
			       status == CUDA_COMPAT_NOT_SUPPORTED_ON_DEVICE;
	const char *name = NULL;

	cuda->cuGetErrorName(status, &name);
	return err_system(e, "%s%s failed: %s (%d)", is_installation ? SMOKE_BAD_INSTALLATION : "", function,
			  name ? name : "unknown error", status);
}

#define TRY(function, ...)                                                                                             \
	do {                                                                                                           \
		int status_ = cuda->function(__VA_ARGS__);                                                             \
		if (status_)                                                                                           \
			return failed(cuda, #function, status_, e);                                                    \
	} while (0)

static int exercise(const struct cuda *cuda, struct smoke *smoke, struct err *e)
{
	void *context, *module, *kernel;
	device_pointer in, out;
	int device;

	TRY(cuInit, 0);
	TRY(cuDeviceGet, &device, 0);
	TRY(cuDevicePrimaryCtxRetain, &context, device);
	TRY(cuCtxSetCurrent, context);
	TRY(cuMemAlloc_v2, &in, sizeof smoke->input);
	TRY(cuMemAlloc_v2, &out, sizeof smoke->output);
	TRY(cuMemcpyHtoD_v2, in, smoke->input, sizeof smoke->input);
	TRY(cuMemcpyDtoD_v2, out, in, sizeof smoke->input);
	TRY(cuMemsetD32_v2, out, SMOKE_FILL, SMOKE_WORDS / 2);
	TRY(cuCtxSynchronize);
	TRY(cuMemcpyDtoH_v2, smoke->output, out, sizeof smoke->output);
	if (smoke_verify_fill_and_copy(smoke, e) < 0)
		return -1;
	TRY(cuModuleLoadData, &module, KERNEL_PTX);
	TRY(cuModuleGetFunction, &kernel, module, "smoke");
	TRY(cuLaunchKernel, kernel, SMOKE_WORDS / SMOKE_BLOCK, 1, 1, SMOKE_BLOCK, 1, 1, 0, NULL,
	    (void *[]){ &in, &out }, NULL);
	TRY(cuCtxSynchronize);
	TRY(cuMemcpyDtoH_v2, smoke->output, out, sizeof smoke->output);
	snprintf(smoke->summary, sizeof smoke->summary, "CUDA: fill, copy and kernel verified");
	return smoke_verify_kernel(smoke, e);
}

int smoke_cuda(struct smoke *smoke, struct err *e)
{
	/* A campaign may set this to prove that its own kernels are precompiled, but the check's kernel is PTX. */
	unsetenv("CUDA_DISABLE_PTX_JIT");
	void *library = symbols_open((const char *[]){ "libcuda.so.1", NULL }, e);
	struct cuda cuda;

	if (!library)
		return err_system(e, SMOKE_BAD_INSTALLATION "cannot load the CUDA driver: %s", e->msg);
	if (symbols_bind(library, (const char *[]){ CUDA_API(API_NAME) NULL }, &cuda, e) < 0)
		return -1;
	return exercise(&cuda, smoke, e);
}
