#include "daemon/gpu/smoke_rocm.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/fs.h"
#include "common/hash.h"
#include "common/json.h"
#include "daemon/gpu/hip_api.h"
#include "daemon/gpu/smoke.h"
#include "daemon/gpu/symbols.h"

static API_TABLE(HIPRTC_API) rtc;
static API_TABLE(HIPRTC_LOG_API) rtc_log;
static API_TABLE(COMGR_API) comgr;

/* No headers are included, so the thread's position comes from the compiler's builtins. */
static const char KERNEL[] =
	"extern \"C\" __global__ void smoke(const unsigned *in, unsigned *out) {\n"
	"  unsigned i = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();\n"
	"  out[i] = in[i] * 3 + i;\n"
	"}\n";
static const char *const RUNTIME_NAMES[] = { "libamdhip64.so",
					     "libamdhip64.so.7",
					     "libamdhip64.so.6",
					     "libamdhip64.so.5",
					     "/opt/rocm/lib/libamdhip64.so",
					     NULL };
static const char *const COMGR_NAMES[] = { "libamd_comgr.so.3", "libamd_comgr.so.2", NULL };
#define CACHED_KERNEL(request, arch) FORMATTED("%s/smoke-%s.hsaco", (request)->cache, arch)
enum { LARGEST_CODE = 16 << 20, DIGEST_LENGTH = 64 };

/* The path of a library in that folder, with or without a version after its name; or NULL. The caller frees it. */
static char *find_in_folder(const char *folder, const char *library)
{
	SCOPED(strv) struct strv names = { 0 };

	fs_list(folder, &names);
	STRV_EACH(name, &names)
		if (str_starts(name, library))
			return xasprintf("%s/%s", folder, name);
	return NULL;
}

static char *find_beside(const char *path, const char *library)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash ? find_in_folder(FORMATTED("%.*s", (int)(slash - path), path), library) : NULL;
}

/* The path of the runtime that the tests or the environment choose, or NULL to leave the choice to the system. */
static char *find_runtime(const struct rocm_request *request)
{
	const char *rocm = str_or(getenv("ROCM_PATH"), NULL);
	SCOPED(str) char *folders = xstrdup(str_or(getenv("LD_LIBRARY_PATH"), ""));
	char *found = xstrdup(request->library);

	for (char *rest = folders; rest && !found;)
		found = find_in_folder(strsep(&rest, ":"), "libamdhip64.so");
	for (int i = 0; rocm && !found && i < 2; i++)
		found = find_in_folder(FORMATTED("%s/%s", rocm, i ? "lib64" : "lib"), "libamdhip64.so");
	return found;
}

void *rocm_open_runtime(const struct rocm_request *request, struct err *e)
{
	SCOPED(str) char *runtime = find_runtime(request);
	SCOPED(str) char *comgr_path = find_beside(runtime, "libamd_comgr.so");

	/*
	 * ROCm 7 opens comgr as libamd_comgr.so.3, but PyTorch's wheels ship it as libamd_comgr.so. That works in torch
	 * because its other libraries have loaded the file already, so the check loads it first too.
	 */
	if (comgr_path && !symbols_open(comgr_path, NULL, e)) {
		err_format(e, ERR_SYSTEM, SMOKE_BAD_INSTALLATION "cannot load comgr: %s", e->msg);
		return NULL;
	}
	void *library = symbols_open(runtime, RUNTIME_NAMES, e);

	if (!library)
		err_format(e, ERR_SYSTEM, SMOKE_BAD_INSTALLATION "cannot load the HIP runtime: %s", e->msg);
	return library;
}

static const char *path_of_runtime(void *runtime)
{
	Dl_info info;

	return dladdr(dlsym(runtime, "hipInit"), &info) ? info.dli_fname : NULL;
}

/* Only the copy that is loaded counts, because another one on this host may be of another version. */
static bool bind_comgr(void)
{
	void *library = RTLD_DEFAULT;

	for (size_t i = 0; COMGR_NAMES[i] && library == RTLD_DEFAULT; i++)
		library = dlopen(COMGR_NAMES[i], RTLD_NOW | RTLD_NOLOAD);
	return SYMBOLS_BIND(library, COMGR_API, &comgr, IGNORE_ERROR) == 0;
}

/* Whether comgr, the compiler behind both the runtime and hiprtc, is loaded and lists no such architecture. */
static bool comgr_lacks_architecture(const char *arch)
{
	const char *name;
	size_t count;

	if (!bind_comgr() || comgr.amd_comgr_get_isa_count(&count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (comgr.amd_comgr_get_isa_name(i, &name) || str_ends(name, FORMATTED("-%s", arch)))
			return false;
	return true;
}

/* hiprtc is part of the runtime up to HIP 6, and a library beside it from then on. */
static void *open_compiler(const struct rocm_request *request, struct err *e)
{
	void *library = rocm_open_runtime(request, e);

	if (!library || dlsym(library, "hiprtcCompileProgram"))
		return library;
	SCOPED(str) char *beside = find_beside(path_of_runtime(library), "libhiprtc.so");

	library = symbols_open(beside, (const char *[]){ "libhiprtc.so", "libhiprtc.so.7", "libhiprtc.so.6", NULL }, e);
	if (!library)
		err_format(e, ERR_SYSTEM, "cannot load it: %s", e->msg);
	return library;
}

/* The line of the compiler's log that has the first error, or else the first line. The caller frees it. */
static char *first_error(void *library, void *program)
{
	size_t size;

	if (SYMBOLS_BIND(library, HIPRTC_LOG_API, &rtc_log, IGNORE_ERROR) < 0 ||
	    rtc_log.hiprtcGetProgramLogSize(program, &size))
		return xstrdup("");
	SCOPED(str) char *log = xcalloc(size + 1, 1);

	rtc_log.hiprtcGetProgramLog(program, log);
	return text_first_line(str_or(strcasestr(log, "error:"), log));
}

static int compile_here(const struct rocm_request *request, struct err *e)
{
	SCOPED(str) char *target = xasprintf("--offload-arch=%s", request->arch);
	void *library = open_compiler(request, e), *program;
	size_t size;

	if (!library || SYMBOLS_BIND(library, HIPRTC_API, &rtc, e) < 0)
		return -1;
	int status = rtc.hiprtcCreateProgram(&program, KERNEL, "smoke.hip", 0, NULL, NULL);

	if (status)
		return err_system(e, "hiprtcCreateProgram failed (%d)", status);
	status = rtc.hiprtcCompileProgram(program, 1, (const char *[]){ target });
	if (status) {
		SCOPED(str) char *line = first_error(library, program);

		return err_system(e, "%s (%d)", str_or(line, "hiprtcCompileProgram failed"), status);
	}
	SCOPED(str) char *code = rtc.hiprtcGetCodeSize(program, &size) || !size ? NULL : xcalloc(size, 1);

	if (!code || rtc.hiprtcGetCode(program, code) || !fd_write_all(request->answer_fd, code, size))
		return err_system(e, "it gave no code");
	return 0;
}

/* HIP logs why it rejects a device only at a log level that would clutter every other failure. */
static void log_start(const struct rocm_request *request)
{
	setenv("AMD_LOG_LEVEL", "1", true);
	unsetenv("AMD_LOG_LEVEL_FILE");
	dup2(request->answer_fd, STDERR_FILENO);
	void *library = rocm_open_runtime(request, IGNORE_ERROR);
	int (*init)(unsigned) = library ? dlsym(library, "hipInit") : NULL;

	if (init)
		init(0);
}

void rocm_child_main(const struct rocm_request *request)
{
	struct err e;

	if (!request->arch) {
		log_start(request);
	} else if (compile_here(request, &e) < 0) {
		fd_write_all(request->answer_fd, e.msg, strlen(e.msg));
		_exit(1);
	}
	_exit(0);
}

/*
 * Runs rocm_child_main in a child, so that a compiler's crash or hang is not taken for the GPU's. The child starts the
 * program afresh, because a process that has initialised HIP has threads and mappings that a fork does not copy.
 */
static int ask_child(const struct rocm_request *request, const char *arch, struct buf *answer, struct err *e)
{
	unsigned seconds = (unsigned)fmax(1, request->child_deadline - mono_now());
	SCOPED(json) cJSON *spec = cJSON_CreateObject();
	int ends[2], status;

	if (pipe(ends) < 0)
		return err_system(e, "cannot start it: %s", strerror(errno));
	json_set_str(spec, "library", request->library);
	json_set_str(spec, "arch", arch);
	json_set_int(spec, "answer_into", ends[1]);
	SCOPED(str) char *argument = json_text(spec);
	SCOPED(fd) int reader = ends[0];
	pid_t child = fork();

	if (child == 0) {
		alarm(seconds);
		execl("/proc/self/exe", "campaignd", "smoke", argument, NULL);
		_exit(1);
	}
	close(ends[1]);
	if (child < 0 || !fd_read_all(reader, LARGEST_CODE, answer) || waitpid(child, &status, 0) < 0)
		return err_system(e, "cannot run it: %s", strerror(errno));
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
		return err_system(e, "it did not finish within %u s; raise --smoke-timeout if it is only slow",
				  seconds);
	if (WIFSIGNALED(status))
		return err_system(e, "it crashed (%s)", strsignal(WTERMSIG(status)));
	if (status || !answer->len)
		return err_system(e, "%s", str_or(buf_str(answer), "it exited without an answer"));
	return 0;
}

/* Spells a version like 9.0.10 as an architecture, gfx90a. Text that is no version gives an unknown architecture. */
static char *architecture_of_version(const char *version)
{
	char *end;
	unsigned long major = strtoul(version, &end, 10);
	unsigned long minor = *end == '.' ? strtoul(end + 1, &end, 10) : ULONG_MAX;
	unsigned long stepping = *end == '.' ? strtoul(end + 1, &end, 10) : ULONG_MAX;

	return xasprintf("gfx%lu%lx%lx%s", major, minor, stepping, end);
}

/* HIP's own table can lack an architecture that comgr has, as that of 6.3 lacks gfx1152. */
static bool runtime_lacks_architecture(const struct rocm_request *request, const char *arch)
{
	SCOPED(buf) struct buf log = { 0 };

	return comgr_lacks_architecture(arch) || (ask_child(request, NULL, &log, IGNORE_ERROR) == 0 &&
						  strstr(buf_str(&log), FORMATTED("Unsupported HSA device %s ", arch)));
}

void rocm_explain_failed_start(const struct rocm_request *request, void *runtime, const char *arch, struct err *e)
{
	const char *override = getenv("HSA_OVERRIDE_GFX_VERSION");
	SCOPED(str) char *overridden = override ? architecture_of_version(override) : NULL;
	SCOPED(str) char *beside = find_beside(path_of_runtime(runtime), "libamd_comgr.so");
	struct err why;

	/* A runtime that finds no GPU may not have loaded comgr yet. */
	if (!bind_comgr() && !symbols_open(beside, COMGR_NAMES, &why))
		err_format(e, ERR_SYSTEM, SMOKE_BAD_INSTALLATION "cannot load comgr: %s; %s", why.msg, e->msg);
	else if (override && runtime_lacks_architecture(request, overridden))
		err_format(e, ERR_SYSTEM,
			   SMOKE_BAD_INSTALLATION
			   "HSA_OVERRIDE_GFX_VERSION=%s names no architecture that this ROCm knows: "
			   "correct it or unset it; %s",
			   override, e->msg);
	else if (!override && arch && runtime_lacks_architecture(request, arch))
		err_format(e, ERR_SYSTEM,
			   SMOKE_BAD_INSTALLATION "the HIP runtime is older than the GPU, and does not know %s: "
						  "use a newer ROCm, or a torch built with one; %s",
			   arch, e->msg);
}

/* The file ends with a digest of the code, because damaged code could crash the runtime or fault a healthy GPU. */
static bool read_cached(const char *path, struct buf *code)
{
	SCOPED(buf) struct buf file = { 0 };

	if (fs_read(path, LARGEST_CODE, &file, IGNORE_ERROR) < 0 || file.len <= DIGEST_LENGTH)
		return false;
	size_t length = file.len - DIGEST_LENGTH;

	if (memcmp(sha256_of(file.data, length).hex, file.data + length, DIGEST_LENGTH) != 0)
		return false;
	buf_add(code, file.data, length);
	return true;
}

/* The check runs after every batch, so compiled code is kept for the run. A failure is never kept. */
int rocm_get_kernel(const struct rocm_request *request, const char *arch, struct buf *code, struct err *e)
{
	/* comgr is asked first, because hiprtc crashes on an architecture that it does not know. */
	if ((request->cache && read_cached(CACHED_KERNEL(request, arch), code)) || comgr_lacks_architecture(arch))
		return 0;
	if (ask_child(request, arch, code, e) < 0) {
		buf_drop(code);
		/* These are clang's words, where it is older than the comgr that lists the architecture. */
		if (strstr(e->msg, "invalid target ID") || strstr(e->msg, "unsupported HIP gpu architecture"))
			return 0;
		return err_system(e, SMOKE_BAD_INSTALLATION "hiprtc did not compile the kernel for %s: %s", arch,
				  e->msg);
	}
	size_t length = code->len;

	buf_puts(code, sha256_of(code->data, length).hex);
	if (request->cache)
		fs_write(CACHED_KERNEL(request, arch), code->data, code->len, 0600, IGNORE_ERROR);
	buf_truncate(code, length);
	return 0;
}

void rocm_forget_kernel(const struct rocm_request *request, const char *arch)
{
	if (request->cache)
		unlink(CACHED_KERNEL(request, arch));
}
