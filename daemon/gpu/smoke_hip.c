#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"
#include "daemon/gpu/hip_api.h"
#include "daemon/gpu/kfd.h"
#include "daemon/gpu/smoke_rocm.h"
#include "daemon/gpu/symbols.h"

struct hip {
	HIP_API(API_MEMBER)
};

#define TRY(function, ...)                                                                                             \
	do {                                                                                                           \
		int status_ = hip->function(__VA_ARGS__);                                                              \
		if (status_)                                                                                           \
			return err_system(e, #function " failed: %s (%d)", hip->hipGetErrorName(status_), status_);    \
	} while (0)

static int choose_device(const struct hip *hip, struct err *e)
{
	int count = 0;

	TRY(hipGetDeviceCount, &count);
	if (count < 1)
		return err_system(e, "the HIP runtime sees no device");
	TRY(hipSetDevice, 0);
	return 0;
}

/*
 * The architecture that the runtime loads code for, which HSA_OVERRIDE_GFX_VERSION can make differ from the driver's.
 * Features like ":xnack-" are cut off, since code compiled without them loads on every variant. Returns NULL if the
 * runtime does not say. The caller frees it.
 */
static char *ask_architecture(void *library)
{
	bool is_hip_5 = !dlsym(library, "hipGetDevicePropertiesR0600");
	const char *function = is_hip_5 ? "hipGetDeviceProperties" : "hipGetDevicePropertiesR0600";
	_Alignas(max_align_t) char properties[HIP_PROPERTIES_ROOM] = "";
	const char *name = properties + (is_hip_5 ? HIP_5_ARCH_OFFSET : HIP_6_ARCH_OFFSET);
	int (*get_properties)(void *, int);
	struct err ignored;

	if (symbols_bind(library, (const char *[]){ function, NULL }, (void *)&get_properties, &ignored) < 0 ||
	    get_properties(properties, 0) || !str_starts(name, "gfx"))
		return NULL;
	return xstrndup(name, strcspn(name, ":"));
}

static int run_kernel(const struct hip *hip, struct smoke *smoke, const struct buf *code, void *in, void *out,
		      struct err *e)
{
	void *module, *kernel;

	TRY(hipModuleLoadData, &module, code->data);
	TRY(hipModuleGetFunction, &kernel, module, "smoke");
	TRY(hipModuleLaunchKernel, kernel, SMOKE_WORDS / SMOKE_BLOCK, 1, 1, SMOKE_BLOCK, 1, 1, 0, NULL,
	    (void *[]){ &in, &out }, NULL);
	TRY(hipDeviceSynchronize);
	TRY(hipMemcpy, smoke->output, out, sizeof smoke->output, HIP_TO_HOST);
	return smoke_verify_kernel(smoke, e);
}

static int exercise(const struct hip *hip, struct smoke *smoke, const struct buf *code, struct err *e)
{
	void *in, *out;

	TRY(hipMalloc, &in, sizeof smoke->input);
	TRY(hipMalloc, &out, sizeof smoke->output);
	TRY(hipMemcpy, in, smoke->input, sizeof smoke->input, HIP_TO_DEVICE);
	TRY(hipMemcpy, out, in, sizeof smoke->input, HIP_ON_DEVICE);
	TRY(hipMemsetD32, out, SMOKE_FILL, SMOKE_WORDS / 2);
	TRY(hipDeviceSynchronize);
	TRY(hipMemcpy, smoke->output, out, sizeof smoke->output, HIP_TO_HOST);
	if (smoke_verify_fill_and_copy(smoke, e) < 0 || (code->len && run_kernel(hip, smoke, code, in, out, e) < 0))
		return -1;
	TRY(hipFree, in);
	TRY(hipFree, out);
	return 0;
}

int smoke_hip(struct smoke *smoke, const struct smoke_request *request, struct err *e)
{
	SCOPED(json) cJSON *gpus = cJSON_CreateArray();
	SCOPED(buf) struct buf code = { 0 };
	struct hip hip;
	int version = 0;

	if (!request->arch)
		kfd_list(gpus, &(struct survey){ 0 });
	const char *of_driver = str_or(request->arch, json_str(json_first(gpus), "arch"));
	void *library = rocm_open_runtime(request, e);

	if (!library)
		return -1;
	if (symbols_bind(library, (const char *[]){ HIP_API(API_NAME) NULL }, &hip, e) < 0)
		return err_system(e, SMOKE_BAD_INSTALLATION "%s", e->msg);
	int status = hip.hipInit(0);

	if (status) {
		err_format(e, ERR_SYSTEM, "hipInit failed: %s (%d)", hip.hipGetErrorName(status), status);
		rocm_explain_failed_start(request, library, of_driver, e);
		return -1;
	}
	if (choose_device(&hip, e) < 0)
		return -1;
	SCOPED(str) char *of_runtime = ask_architecture(library);
	const char *arch = str_or(of_runtime, of_driver);

	if (!arch)
		return err_system(e, "neither the HIP runtime nor the driver names the GPU's architecture");
	if (rocm_get_kernel(request, arch, &code, e) < 0)
		return -1;
	if (exercise(&hip, smoke, &code, e) < 0) {
		/* The code may be from a ROCm that has since been replaced. */
		if (str_starts(e->msg, "hipModule"))
			rocm_forget_kernel(request, arch);
		return -1;
	}
	hip.hipRuntimeGetVersion(&version);
	snprintf(smoke->summary, sizeof smoke->summary, "HIP %d.%d: %s %s", version / 10000000, version / 100000 % 100,
		 code.len ? "fill, copy and kernel verified on" : SMOKE_WITHOUT_KERNEL, arch);
	return 0;
}
