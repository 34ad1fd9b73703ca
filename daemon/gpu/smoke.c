#include "daemon/gpu/smoke.h"

#include <dlfcn.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/embed.h"
#include "daemon/gpu/hip_api.h"
#include "daemon/gpu/smoke_rocm.h"
#include "daemon/gpu/survey.h"
#include "daemon/gpu/symbols.h"
#include "daemon/gpu/sysroot.h"

/* The compiler gets only a share of the timeout, so that the check can still report that the compiler was slow. */
static const double DEFAULT_TIMEOUT = 60, CHILD_SHARE = 0.9;
enum { WORDS = 1 << 18, BLOCK = 256, FILL = 0x5a17c0de };

EMBED_FILE(TENSOR_SCRIPT, "daemon/gpu/add_tensors.py");

static uint32_t input[WORDS], output[WORDS];

/* Calls a function of `hip` or `cuda`. If that fails, the caller returns the error. */
#define TRY(api, function, ...)                                                                                        \
	do {                                                                                                           \
		int status_ = api.function(__VA_ARGS__);                                                               \
		if (status_)                                                                                           \
			return api##_failed(#function, status_, e);                                                    \
	} while (0)

/* The first stage fills one half of `output` and copies the other. The kernel then overwrites all of it. */
enum stage { AFTER_FILL_AND_COPY, AFTER_KERNEL };

static int verify(enum stage stage, struct err *e)
{
	for (uint32_t i = 0; i < WORDS; i++) {
		uint32_t copied = i < WORDS / 2 ? FILL : input[i];
		uint32_t expected = stage == AFTER_KERNEL ? input[i] * 3 + i : copied;

		if (output[i] != expected)
			return err_system(e, "the GPU returned wrong data: word %u is %#x, not %#x", i, output[i],
					  expected);
	}
	return 0;
}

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

static API_TABLE(CUDA_API) cuda;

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

static int cuda_failed(const char *function, int status, struct err *e)
{
	bool is_installation = status == CUDA_STUB_LIBRARY || status == CUDA_JIT_COMPILER_NOT_FOUND ||
			       status == CUDA_UNSUPPORTED_PTX_VERSION || status == CUDA_SYSTEM_DRIVER_MISMATCH ||
			       status == CUDA_COMPAT_NOT_SUPPORTED_ON_DEVICE;
	const char *name = NULL;

	cuda.cuGetErrorName(status, &name);
	return err_system(e, "%s%s failed: %s (%d)", is_installation ? SMOKE_BAD_INSTALLATION : "", function,
			  name ? name : "unknown error", status);
}

static int check_cuda(int ordinal, struct err *e)
{
	void *context, *module, *kernel;
	device_pointer in, out;
	int device;

	/* A campaign may set this to prove that its own kernels are precompiled, but the check's kernel is PTX. */
	unsetenv("CUDA_DISABLE_PTX_JIT");
	void *library = symbols_open("libcuda.so.1", NULL, e);

	if (!library)
		return err_system(e, SMOKE_BAD_INSTALLATION "cannot load the CUDA driver: %s", e->msg);
	if (SYMBOLS_BIND(library, CUDA_API, &cuda, e) < 0)
		return -1;
	TRY(cuda, cuInit, 0);
	TRY(cuda, cuDeviceGet, &device, ordinal);
	TRY(cuda, cuDevicePrimaryCtxRetain, &context, device);
	TRY(cuda, cuCtxSetCurrent, context);
	TRY(cuda, cuMemAlloc_v2, &in, sizeof input);
	TRY(cuda, cuMemAlloc_v2, &out, sizeof output);
	TRY(cuda, cuMemcpyHtoD_v2, in, input, sizeof input);
	TRY(cuda, cuMemcpyDtoD_v2, out, in, sizeof input);
	TRY(cuda, cuMemsetD32_v2, out, FILL, WORDS / 2);
	TRY(cuda, cuCtxSynchronize);
	TRY(cuda, cuMemcpyDtoH_v2, output, out, sizeof output);
	if (verify(AFTER_FILL_AND_COPY, e) < 0)
		return -1;
	TRY(cuda, cuModuleLoadData, &module, KERNEL_PTX);
	TRY(cuda, cuModuleGetFunction, &kernel, module, "smoke");
	TRY(cuda, cuLaunchKernel, kernel, WORDS / BLOCK, 1, 1, BLOCK, 1, 1, 0, NULL, (void *[]){ &in, &out }, NULL);
	TRY(cuda, cuCtxSynchronize);
	TRY(cuda, cuMemcpyDtoH_v2, output, out, sizeof output);
	if (verify(AFTER_KERNEL, e) < 0)
		return -1;
	puts("CUDA: fill, copy and kernel verified");
	return 0;
}

static API_TABLE(HIP_API) hip;

static int hip_failed(const char *function, int status, struct err *e)
{
	return err_system(e, "%s failed: %s (%d)", function, hip.hipGetErrorName(status), status);
}

/*
 * The architecture that the runtime loads code for, which HSA_OVERRIDE_GFX_VERSION can make differ from the driver's.
 * Features like ":xnack-" are cut off, since code compiled without them loads on every variant. Returns NULL if the
 * runtime does not say. The caller frees it.
 */
static char *ask_architecture(void *library, int ordinal)
{
	bool is_hip_5 = !dlsym(library, "hipGetDevicePropertiesR0600");
	const char *function = is_hip_5 ? "hipGetDeviceProperties" : "hipGetDevicePropertiesR0600";
	_Alignas(max_align_t) char properties[HIP_PROPERTIES_ROOM] = "";
	const char *name = properties + (is_hip_5 ? HIP_5_ARCH_OFFSET : HIP_6_ARCH_OFFSET);
	int (*get_properties)(void *, int) = dlsym(library, function);

	if (!get_properties || get_properties(properties, ordinal) || !str_starts(name, "gfx"))
		return NULL;
	return xstrndup(name, strcspn(name, ":"));
}

static int exercise_hip(const struct buf *code, struct err *e)
{
	void *in, *out, *module, *kernel;

	TRY(hip, hipMalloc, &in, sizeof input);
	TRY(hip, hipMalloc, &out, sizeof output);
	TRY(hip, hipMemcpy, in, input, sizeof input, HIP_TO_DEVICE);
	TRY(hip, hipMemcpy, out, in, sizeof input, HIP_ON_DEVICE);
	TRY(hip, hipMemsetD32, out, FILL, WORDS / 2);
	TRY(hip, hipDeviceSynchronize);
	TRY(hip, hipMemcpy, output, out, sizeof output, HIP_TO_HOST);
	if (verify(AFTER_FILL_AND_COPY, e) < 0)
		return -1;
	if (code->len) {
		TRY(hip, hipModuleLoadData, &module, code->data);
		TRY(hip, hipModuleGetFunction, &kernel, module, "smoke");
		TRY(hip, hipModuleLaunchKernel, kernel, WORDS / BLOCK, 1, 1, BLOCK, 1, 1, 0, NULL,
		    (void *[]){ &in, &out }, NULL);
		TRY(hip, hipDeviceSynchronize);
		TRY(hip, hipMemcpy, output, out, sizeof output, HIP_TO_HOST);
		if (verify(AFTER_KERNEL, e) < 0)
			return -1;
	}
	TRY(hip, hipFree, in);
	TRY(hip, hipFree, out);
	return 0;
}

static int check_hip(const struct rocm_request *request, int ordinal, struct err *e)
{
	SCOPED(json) cJSON *gpus = cJSON_CreateArray();
	SCOPED(buf) struct buf code = { 0 };
	int version = 0, count = 0;

	if (!request->arch)
		kfd_list(gpus, &(struct survey){ 0 });
	const char *driver_arch = str_or(request->arch, json_str(json_first(gpus), "arch"));
	void *library = rocm_open_runtime(request, e);

	if (!library)
		return -1;
	if (SYMBOLS_BIND(library, HIP_API, &hip, e) < 0)
		return err_system(e, SMOKE_BAD_INSTALLATION "%s", e->msg);
	int status = hip.hipInit(0);

	if (status) {
		hip_failed("hipInit", status, e);
		rocm_explain_failed_start(request, library, driver_arch, e);
		return -1;
	}
	TRY(hip, hipGetDeviceCount, &count);
	if (count < 1)
		return err_system(e, "the HIP runtime sees no device");
	TRY(hip, hipSetDevice, ordinal);
	SCOPED(str) char *runtime_arch = ask_architecture(library, ordinal);
	const char *arch = str_or(runtime_arch, driver_arch);

	if (!arch)
		return err_system(e, "neither the HIP runtime nor the driver names the GPU's architecture");
	if (rocm_get_kernel(request, arch, &code, e) < 0)
		return -1;
	if (exercise_hip(&code, e) < 0) {
		/* The cached code may be from a ROCm that has since been replaced. */
		if (str_starts(e->msg, "hipModule"))
			rocm_forget_kernel(request, arch);
		return -1;
	}
	hip.hipRuntimeGetVersion(&version);
	printf("HIP %d.%d: %s %s\n", version / 10000000, version / 100000 % 100,
	       code.len ? "fill, copy and kernel verified on" : SMOKE_WITHOUT_KERNEL, arch);
	return 0;
}

int smoke_main(const char *spec_text)
{
	SCOPED(json) cJSON *spec = json_parse(spec_text);
	const char *vendor = json_str(spec, "vendor");
	bool has_only_nvidia = !fs_exists(SYSTEM_PATH("/dev/kfd")) && fs_exists(SYSTEM_PATH("/dev/nvidiactl"));
	bool is_cuda = vendor ? str_equal(vendor, "nvidia") : has_only_nvidia;
	int ordinal = (int)json_int(spec, "device", 0);
	/* The data differs each time, so that what an earlier check left in GPU memory cannot pass this one. */
	uint32_t state = (uint32_t)getpid();
	struct rocm_request request = {
		.arch = json_str(spec, "arch"),
		.library = json_str(spec, "library"),
		.cache = json_str(spec, "cache"),
		.child_deadline = mono_now() + CHILD_SHARE * json_num(spec, "timeout", DEFAULT_TIMEOUT),
		.answer_fd = (int)json_int(spec, "answer_into", -1),
	};
	struct err e;

	if (request.answer_fd >= 0)
		rocm_child_main(&request);
	for (size_t i = 0; i < WORDS; i++) {
		state = state * 1664525 + 1013904223;
		input[i] = state;
	}
	if ((is_cuda ? check_cuda(ordinal, &e) : check_hip(&request, ordinal, &e)) < 0) {
		fprintf(stderr, "%s\n", e.msg);
		/* The last line is taken as the reason, and ROCm 7's exit handlers would print warnings after it. */
		_exit(1);
	}
	return 0;
}

const char *smoke_tensor_script(void)
{
	return TENSOR_SCRIPT;
}
