#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/hash.h"
#include "common/text.h"
#include "daemon/gpu/hip_api.h"
#include "daemon/gpu/kfd.h"
#include "daemon/gpu/smoke.h"
#include "daemon/gpu/symbols.h"

struct hip {
	HIP_API(API_MEMBER)
};
struct hiprtc {
	HIPRTC_API(API_MEMBER)
};

/* No headers are included, so the thread's position comes from the compiler's builtins. */
static const char KERNEL[] =
	"extern \"C\" __global__ void smoke(const unsigned *in, unsigned *out) {\n"
	"  unsigned i = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();\n"
	"  out[i] = in[i] * 3 + i;\n"
	"}\n";
enum { COMPILE_SECONDS = 30, LARGEST_CODE = 16 << 20 };

#define TRY(function, ...)                                                                                             \
	do {                                                                                                           \
		int status_ = hip->function(__VA_ARGS__);                                                              \
		if (status_)                                                                                           \
			return err_system(e, #function " failed: %s (%d)", hip->hipGetErrorName(status_), status_);    \
	} while (0)

static void *open_runtime(const char *chosen, struct err *e)
{
	SCOPED(str) char *in_rocm = xasprintf("%s/lib/libamdhip64.so", str_or(getenv("ROCM_PATH"), "/opt/rocm"));
	void *library = chosen ? symbols_open((const char *[]){ chosen, NULL }, e)
			       : symbols_open((const char *[]){ "libamdhip64.so", "libamdhip64.so.7",
								"libamdhip64.so.6", "libamdhip64.so.5", in_rocm, NULL },
					      e);

	if (!library)
		err_format(e, ERR_SYSTEM, "cannot load the HIP runtime: %s", e->msg);
	return library;
}

/* hiprtc is part of the runtime up to HIP 6, and a library beside it from then on. */
static bool bind_compiler(const char *runtime, struct hiprtc *rtc)
{
	const char *const names[] = { HIPRTC_API(API_NAME) NULL };
	const char *const sonames[] = { "libhiprtc.so", "libhiprtc.so.7", "libhiprtc.so.6" };
	struct err ignored;
	void *library = open_runtime(runtime, &ignored);
	int folder_length = runtime && strrchr(runtime, '/') ? (int)(strrchr(runtime, '/') + 1 - runtime) : 0;

	for (size_t i = 0; !library || symbols_bind(library, names, rtc, &ignored) < 0; i++) {
		if (i == ARRAY_LEN(sonames))
			return false;
		SCOPED(str) char *beside = xasprintf("%.*s%s", folder_length, str_or(runtime, ""), sonames[i]);

		library = symbols_open((const char *[]){ beside, sonames[i], NULL }, &ignored);
	}
	return true;
}

static _Noreturn void compile_into(int out, const char *runtime, const char *arch)
{
	SCOPED(str) char *target = xasprintf("--offload-arch=%s", arch);
	struct hiprtc rtc;
	void *program;
	size_t size;

	alarm(COMPILE_SECONDS);
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	if (!bind_compiler(runtime, &rtc) || rtc.hiprtcCreateProgram(&program, KERNEL, "smoke.hip", 0, NULL, NULL) ||
	    rtc.hiprtcCompileProgram(program, 1, (const char *[]){ target }) || rtc.hiprtcGetCodeSize(program, &size))
		_exit(1);
	char *code = xcalloc(size, 1);

	_exit(rtc.hiprtcGetCode(program, code) || !fd_write_all(out, code, size));
}

/* In a child, since an architecture that hiprtc does not know crashes it. Leaves `code` empty if it fails. */
static void compile(const char *runtime, const char *arch, struct buf *code)
{
	int ends[2], status = 1;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	pid_t child = fork();

	if (child == 0)
		compile_into(ends[1], runtime, arch);
	close(ends[1]);
	fd_read_all(ends[0], LARGEST_CODE, code);
	close(ends[0]);
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		buf_drop(code);
}

/* The check runs after every batch, so the compiler's answer, even a no, is kept for the run. */
static void get_kernel(const cJSON *spec, const char *arch, struct buf *code)
{
	const char *folder = json_str(spec, "cache"), *runtime = json_str(spec, "library");
	SCOPED(str) char *path = folder ? xasprintf("%s/smoke-%s.hsaco", folder, arch) : NULL;
	struct err ignored;

	if (path && fs_read(path, LARGEST_CODE, code, &ignored) == 0)
		return;
	compile(runtime, arch, code);
	if (path)
		fs_write(path, buf_str(code), code->len, 0600, &ignored);
}

static int run_kernel(const struct hip *hip, void *module, void *in, void *out, struct err *e)
{
	void *kernel;

	TRY(hipModuleGetFunction, &kernel, module, "smoke");
	TRY(hipModuleLaunchKernel, kernel, SMOKE_WORDS / SMOKE_BLOCK, 1, 1, SMOKE_BLOCK, 1, 1, 0, NULL,
	    (void *[]){ &in, &out }, NULL);
	return 0;
}

static int exercise(const struct hip *hip, struct smoke *smoke, const struct buf *code, bool *ran_kernel, struct err *e)
{
	void *in, *out, *module;
	int count = 0;

	TRY(hipInit, 0);
	TRY(hipGetDeviceCount, &count);
	if (count < 1)
		return err_system(e, "the HIP runtime sees no device");
	TRY(hipSetDevice, 0);
	TRY(hipMalloc, &in, sizeof smoke->input);
	TRY(hipMalloc, &out, sizeof smoke->output);
	TRY(hipMemcpy, in, smoke->input, sizeof smoke->input, HIP_TO_DEVICE);
	TRY(hipMemcpy, out, in, sizeof smoke->input, HIP_ON_DEVICE);
	TRY(hipMemsetD32, out, SMOKE_FILL, SMOKE_WORDS / 2);
	TRY(hipDeviceSynchronize);
	TRY(hipMemcpy, smoke->output, out, sizeof smoke->output, HIP_TO_HOST);
	if (smoke_verify_fill_and_copy(smoke, e) < 0)
		return -1;
	/* Code that does not load was built for another variant of the architecture; that is no fault of the GPU. */
	*ran_kernel = code->len && hip->hipModuleLoadData(&module, code->data) == 0;
	if (*ran_kernel && run_kernel(hip, module, in, out, e) < 0)
		return -1;
	TRY(hipDeviceSynchronize);
	TRY(hipMemcpy, smoke->output, out, sizeof smoke->output, HIP_TO_HOST);
	TRY(hipFree, in);
	TRY(hipFree, out);
	return *ran_kernel ? smoke_verify_kernel(smoke, e) : 0;
}

int smoke_hip(struct smoke *smoke, const cJSON *spec, struct err *e)
{
	SCOPED(json) cJSON *gpus = cJSON_CreateArray();
	SCOPED(buf) struct buf code = { 0 };
	struct hip hip;
	bool ran_kernel;
	int version = 0;

	if (!json_str(spec, "arch"))
		kfd_list(gpus, &(struct survey){ 0 });
	const char *arch = str_or(json_str(spec, "arch"), json_str(json_first(gpus), "arch"));

	if (arch)
		get_kernel(spec, arch, &code);
	void *library = open_runtime(json_str(spec, "library"), e);

	if (!library || symbols_bind(library, (const char *[]){ HIP_API(API_NAME) NULL }, &hip, e) < 0 ||
	    exercise(&hip, smoke, &code, &ran_kernel, e) < 0)
		return -1;
	hip.hipRuntimeGetVersion(&version);
	snprintf(smoke->summary, sizeof smoke->summary, "HIP %d.%d: %s %s", version / 10000000, version / 100000 % 100,
		 ran_kernel ? "fill, copy and kernel verified on" : "fill and copy verified; hiprtc cannot target",
		 str_or(arch, "this GPU"));
	return 0;
}
